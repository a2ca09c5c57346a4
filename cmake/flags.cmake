include(CheckPIESupported)
check_pie_supported()

add_compile_definitions(_GNU_SOURCE)
# These make bugs harmless, so they would hide them from the sanitizers.
if(NOT CLOISTER_SANITIZE AND NOT CMAKE_C_FLAGS MATCHES -fsanitize)
  add_compile_options(-ftrivial-auto-var-init=zero -fno-strict-overflow -fno-delete-null-pointer-checks
    # The linker claims CET only if every object does. switch.S must not: it has no shadow stack for each task.
    $<$<COMPILE_LANGUAGE:C>:-fcf-protection=full>
    "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=3>")
endif()
add_compile_options(
  -fstack-protector-strong -fstack-clash-protection -fvisibility=hidden -fno-strict-aliasing
  -fno-omit-frame-pointer -ffunction-sections -fdata-sections
  # This machine's paths stay out of the image. The last that matches counts.
  -ffile-prefix-map=${CMAKE_SOURCE_DIR}/= -ffile-prefix-map=${CMAKE_BINARY_DIR}=build)
add_link_options(-Wl,-z,relro,-z,now,-z,noexecstack -Wl,--gc-sections)

set(cargo_lock ${CMAKE_SOURCE_DIR}/src/enclave/engine/wasmtime/Cargo.lock)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cargo_lock})
file(READ ${cargo_lock} locked_crates)
if(NOT locked_crates MATCHES "\nname = \"wasmtime\"\nversion = \"([^\"]+)\"")
  message(FATAL_ERROR "${cargo_lock} gives no version of Wasmtime")
endif()
set(wasmtime_version ${CMAKE_MATCH_1})

# What all of our own C is built with.
add_library(own_code INTERFACE)
target_include_directories(own_code INTERFACE ${CMAKE_SOURCE_DIR}/src)
target_compile_definitions(own_code INTERFACE
  CLOISTER_VERSION="${PROJECT_VERSION}" CLOISTER_WASMTIME_VERSION="${wasmtime_version}")
target_compile_options(own_code INTERFACE $<$<COMPILE_LANGUAGE:C>:
  -Wall -Wextra -Werror -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla
  -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers>)

# A static library of every source file in the given folders of src/, except the programs' main.c.
function(folder_library name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_SOURCE_DIR}/src/)
  list(TRANSFORM ARGN APPEND /*.[cS])
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/(main|malloc)\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC own_code)
endfunction()

include(cmake/sanitizers.cmake)
