cmake_minimum_required(VERSION 3.21)
project(shaders NONE)

find_program(SPVBUILD spvbuild REQUIRED)

# The usual way: one command for all shaders. It runs in every build, and returns at once when nothing changed.
add_custom_target(shaders ALL
    COMMAND "${SPVBUILD}" build --config "${CMAKE_CURRENT_SOURCE_DIR}/spvbuild.toml"
        --output "${CMAKE_CURRENT_BINARY_DIR}/shaders"
    VERBATIM)

# For a file that other rules depend on: one command an output, with a depfile for its includes.
add_custom_command(OUTPUT splash.spv
    COMMAND "${SPVBUILD}" optimize "${CMAKE_CURRENT_SOURCE_DIR}/shaders/splash.frag" -o splash.spv
        --target desktop --depfile splash.d
    DEPENDS shaders/splash.frag "${SPVBUILD}"
    DEPFILE splash.d
    VERBATIM)
add_custom_target(splash ALL DEPENDS splash.spv)
