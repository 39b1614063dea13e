"""The export as a Zephyr module and an ESP-IDF component. CMake stubs reproduce the behaviour of
the framework functions that the library calls."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soxr

from sayso.toolchain.export import export
from support.random_models import create_itakura_model, make_vowel

PREAMBLE = "cmake_minimum_required(VERSION 3.16)\nproject(app C)\n"
ZEPHYR = """
add_library(zephyr_interface INTERFACE)
target_compile_options(zephyr_interface INTERFACE -Os -DFRAMEWORK_FLAG)
function(zephyr_append_cmake_library library)
    set_property(GLOBAL APPEND PROPERTY ZEPHYR_LIBS ${library})
endfunction()
function(zephyr_include_directories directory)
    target_include_directories(zephyr_interface INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/${directory})
endfunction()
set(CONFIG_SAYSO y)
add_subdirectory(Sayso/zephyr modules/sayso)
add_executable(app Sayso/examples/minimal/minimal.c)
get_property(libraries GLOBAL PROPERTY ZEPHYR_LIBS)
target_link_libraries(app PRIVATE zephyr_interface ${libraries})
"""
ESP_IDF = """
add_compile_options(-Og -DFRAMEWORK_FLAG -Wall -Wextra -Wno-unused-parameter -Werror)
function(idf_component_register)
    cmake_parse_arguments(_ "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
    add_library(component STATIC ${__SRCS})
    target_include_directories(component PUBLIC ${__INCLUDE_DIRS})
endfunction()
set(ESP_PLATFORM 1)
set(COMPONENT_DIR ${CMAKE_SOURCE_DIR}/Sayso)
add_subdirectory(Sayso)
add_executable(app Sayso/examples/esp-idf/main/main.c)
target_include_directories(app PRIVATE ${STUBS})
target_link_libraries(app PRIVATE component)
"""

SPEECH = np.concatenate([make_vowel(2), make_vowel(0), make_vowel(0)[:2400]])
LEFT = soxr.resample(SPEECH, 8000, 16000).astype(np.int32) << 12


@pytest.mark.parametrize(
    ("framework", "audio"),
    [(ZEPHYR, SPEECH), (ESP_IDF, np.column_stack([LEFT, 0 * LEFT]))],
    ids=["zephyr", "esp-idf"],
)
def test_engine_inherits_framework_flags_keeps_o2_and_detects_keywords(framework, audio, tmp_path):
    export(create_itakura_model(), tmp_path / "Sayso")
    (tmp_path / "CMakeLists.txt").write_text(PREAMBLE + framework)
    stubs = Path(__file__).parents[1] / "support/esp_idf"
    options = [f"-DSTUBS={stubs}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(["cmake", "-B", "build", *options], cwd=tmp_path, check=True)
    subprocess.run(["cmake", "--build", "build"], cwd=tmp_path, check=True)

    commands = json.loads((tmp_path / "build/compile_commands.json").read_text())
    (flags,) = (entry["command"].split() for entry in commands if entry["file"].endswith("/lpc.c"))
    assert "-DFRAMEWORK_FLAG" in flags
    assert [flag for flag in flags if flag.startswith("-O")][-1] == "-O2"
    output = subprocess.check_output(tmp_path / "build/app", input=audio.tobytes())
    assert output.split() == [b"up", b"on"]


def test_arduino_manifest_excludes_8_bit_architectures(tmp_path):
    export(create_itakura_model(), tmp_path)
    lines = (tmp_path / "library.properties").read_text().splitlines()
    architectures = set(dict(line.split("=", 1) for line in lines)["architectures"].split(","))
    assert {"esp32", "mbed_nano", "rp2040"} < architectures
    assert not {"*", "avr", "megaavr"} & architectures


def test_zephyr_module_raises_the_default_main_stack_size(tmp_path):
    export(create_itakura_model(), tmp_path)
    kconfig = (tmp_path / "zephyr/Kconfig").read_text()
    default = re.search(r"(?m)^config MAIN_STACK_SIZE\n\tint\n\tdefault (\d+) if SAYSO$", kconfig)
    assert int(default[1]) >= 2048
