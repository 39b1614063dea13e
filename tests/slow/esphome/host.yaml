esphome:
  name: host
  on_boot:
    - sayso.start:
host:
external_components:
  - source: components
microphone:
  - platform: file_microphone
sayso:
  auto_start: false
  on_command:
    - then:
        - lambda: |-
            printf("%s|%s|%d|%d\n", command.c_str(), slots.get_text("colour").c_str(),
                   slots.get_number("level", 99), confidence);
    - command: set
      then:
        - delay: 1ms
        - lambda: 'printf("delayed %s %d\n", command.c_str(), slots.has("level"));'
  on_not_understood:
    - sayso.open_window:
    - sayso.stop:
  on_window:
    - lambda: 'printf("window %d\n", open);'
