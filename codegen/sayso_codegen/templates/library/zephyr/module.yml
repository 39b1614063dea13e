name: sayso
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
