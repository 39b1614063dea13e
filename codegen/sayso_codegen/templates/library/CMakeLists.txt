# Usage: add_subdirectory(<this directory>), then target_link_libraries(<target> PRIVATE sayso)
# ESP-IDF and Zephyr need neither: see README.md.
set(sayso_sources
{% for source in sources %}
    {{ source }}
{% endfor %}
)

if(ESP_PLATFORM AND COMPONENT_DIR STREQUAL CMAKE_CURRENT_LIST_DIR)
    idf_component_register(SRCS ${sayso_sources} INCLUDE_DIRS src)
else()
    cmake_minimum_required(VERSION 3.13)
    project(sayso LANGUAGES C)
    add_library(sayso STATIC ${sayso_sources})
    target_include_directories(sayso PUBLIC src)
    # Zephyr keeps the flags that name the processor and the language in a target.
    if(TARGET zephyr_interface)
        target_link_libraries(sayso PRIVATE zephyr_interface)
    else()
        target_compile_features(sayso PUBLIC c_std_99)
    endif()
endif()

# Unoptimised, the engine can fall behind the microphone, so a debug build optimises it too. A
# source's own options come last, after the project's -Os or -Og.
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    set_source_files_properties(${sayso_sources} PROPERTIES
        COMPILE_OPTIONS "-O2;-ffunction-sections;-fdata-sections")
endif()
