find_package(PkgConfig REQUIRED)
pkg_check_modules(openssl REQUIRED IMPORTED_TARGET openssl>=3)
pkg_check_modules(json_c REQUIRED IMPORTED_TARGET json-c)
pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares)

# The enclave links all but the C runtime statically, so that one file is what gets measured.
foreach(library ssl crypto json-c seccomp hs utf8proc)
  find_library(static_${library} lib${library}.a REQUIRED)
endforeach()

# Vectorscan's compiler is C++.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libstdc++.a
  OUTPUT_VARIABLE static_stdcxx OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

add_library(wasmtime STATIC IMPORTED)
file(REAL_PATH ${CLOISTER_DEPS}/wasmtime wasmtime_dir)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CLOISTER_DEPS}/wasmtime/.complete)
set_target_properties(wasmtime PROPERTIES
  IMPORTED_LOCATION ${wasmtime_dir}/libcloister_wasmtime.a
  INTERFACE_INCLUDE_DIRECTORIES ${wasmtime_dir}/include
  INTERFACE_COMPILE_OPTIONS -ffile-prefix-map=${wasmtime_dir}=wasmtime
  INTERFACE_LINK_LIBRARIES m)

# Debian 12 ships llhttp as C sources, in node-llhttp.
find_path(llhttp_sources llhttp.c PATHS /usr/share/llhttp REQUIRED)
find_path(llhttp_headers llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
add_library(llhttp STATIC ${llhttp_sources}/api.c ${llhttp_sources}/http.c ${llhttp_sources}/llhttp.c)
target_include_directories(llhttp SYSTEM PUBLIC ${llhttp_headers})
target_compile_definitions(llhttp PUBLIC LLHTTP_STRICT_MODE=1)
