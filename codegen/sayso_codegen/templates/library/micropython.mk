# The MicroPython module `sayso`, for ports that build with Make. See README.md.
SAYSO_DIR := $(USERMOD_DIR)
SRC_USERMOD_C += $(SAYSO_DIR)/micropython/modsayso.c
{% for source in sources %}
SRC_USERMOD_LIB_C += $(SAYSO_DIR)/{{ source }}
{% endfor %}
CFLAGS_USERMOD += -I$(SAYSO_DIR)/src
