# The MicroPython module `sayso`, for ports that build with CMake. See README.md.
add_library(usermod_sayso INTERFACE)
target_sources(usermod_sayso INTERFACE
    ${CMAKE_CURRENT_LIST_DIR}/micropython/modsayso.c
{% for source in sources %}
    ${CMAKE_CURRENT_LIST_DIR}/{{ source }}
{% endfor %}
)
target_include_directories(usermod_sayso INTERFACE ${CMAKE_CURRENT_LIST_DIR}/src)
target_link_libraries(usermod INTERFACE usermod_sayso)
