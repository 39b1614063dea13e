"""An ESPHome microphone for the host platform, which reads 16 kHz samples from standard input."""

import esphome.codegen as cg
import esphome.config_validation as cv
from esphome.components import audio, microphone

# The audio component configures codecs for an ESP32 only. A microphone needs just its C++ types.
audio.CONFIG_SCHEMA, audio.AUTO_LOAD, audio.to_code = cv.Schema({}), [], None

FileMicrophone = cg.esphome_ns.class_("FileMicrophone", microphone.Microphone, cg.Component)


def set_limits(config):
    audio.set_stream_limits(min_channels=1, max_channels=1)(config)
    return config


CONFIG_SCHEMA = cv.All(
    microphone.MICROPHONE_SCHEMA.extend({cv.GenerateID(): cv.declare_id(FileMicrophone)}),
    set_limits,
)


async def to_code(config):
    component = cg.new_Pvariable(config["id"])
    await cg.register_component(component, config)
    await microphone.register_microphone(component, config)
