cmake_minimum_required(VERSION 3.16)

# In a project of your own, put the library in components/ instead.
get_filename_component(sayso_library ../.. ABSOLUTE)
set(EXTRA_COMPONENT_DIRS "${sayso_library}")

include($ENV{IDF_PATH}/tools/cmake/project.cmake)
project(sayso_microphone)
