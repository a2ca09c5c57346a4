# The untrusted side: the host, the client library and the command line around both.
folder_library(local local)
target_link_libraries(local PUBLIC attest PkgConfig::openssl PkgConfig::json_c)

folder_library(host host)
target_link_libraries(host PUBLIC local PkgConfig::uv PkgConfig::cares PkgConfig::sqlite)
set(manifest_template ${CMAKE_SOURCE_DIR}/packaging/gramine/cloister.manifest.template)
set_source_files_properties(src/host/gramine_manifest.S PROPERTIES
  COMPILE_DEFINITIONS MANIFEST_TEMPLATE="${manifest_template}" OBJECT_DEPENDS ${manifest_template})

folder_library(client client)
set_target_properties(client PROPERTIES OUTPUT_NAME cloister)
target_link_libraries(client PUBLIC local)

folder_library(cli cli)
target_link_libraries(cli PUBLIC host client)

add_executable(cloister src/cli/main.c)
target_link_libraries(cloister cli)
