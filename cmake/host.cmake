# The untrusted side: the host, the client library and the command line around both.
folder_library(local local)
target_link_libraries(local PUBLIC attest PkgConfig::openssl PkgConfig::json_c)
# For src/local/wiping.c.
target_link_options(local INTERFACE LINKER:--wrap=free,--wrap=realloc,--undefined=__wrap_free)

folder_library(host host)
target_link_libraries(host PUBLIC local PkgConfig::uv PkgConfig::cares PkgConfig::sqlite)
set(manifest_template ${CMAKE_SOURCE_DIR}/packaging/gramine/cloister.manifest.template)
set_source_files_properties(src/host/gramine_manifest.S PROPERTIES
  COMPILE_DEFINITIONS MANIFEST_TEMPLATE="${manifest_template}" OBJECT_DEPENDS ${manifest_template})

folder_library(client client)
target_include_directories(client PUBLIC ${CMAKE_SOURCE_DIR}/include)
target_link_libraries(client PUBLIC local)

# libcloister.so, which shows only what include/cloister.h declares.
file(GLOB library_sources CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/src/library/*.c)
add_library(library SHARED ${library_sources})
set_target_properties(library PROPERTIES OUTPUT_NAME cloister SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY lib)
target_include_directories(library INTERFACE ${CMAKE_SOURCE_DIR}/include)
target_link_libraries(library PRIVATE client)
target_link_options(library PRIVATE -Wl,--exclude-libs,ALL -Wl,-z,defs)

folder_library(cli cli)
target_link_libraries(cli PUBLIC host client)
include(cmake/projects.cmake)

add_executable(cloister src/cli/main.c)
target_link_libraries(cloister cli)
