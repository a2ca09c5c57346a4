# Each tests/fuzz/NAME_fuzz.c is a libFuzzer program. They run in build/fuzz, where run.py has clang instrument all of
# our code. Any other build only compiles them, for the warnings and the linter.
option(CLOISTER_FUZZ "Link the fuzz targets; needs CLOISTER_SANITIZE, and -fsanitize=fuzzer-no-link in CMAKE_C_FLAGS" OFF)
set(fuzz_folder ${CMAKE_CURRENT_LIST_DIR})
set(fuzz_guest ${CMAKE_BINARY_DIR}/tests/fuzz-guest.wasm)
file(GLOB fuzz_support CONFIGURE_DEPENDS ${fuzz_folder}/*.c)
list(FILTER fuzz_support EXCLUDE REGEX "_fuzz\\.c$")
add_library(fuzz-support STATIC EXCLUDE_FROM_ALL ${fuzz_support})
target_link_libraries(fuzz-support PUBLIC enclave)
target_compile_definitions(fuzz-support PRIVATE GUEST_PATH="${fuzz_guest}")
add_custom_command(OUTPUT ${fuzz_guest} DEPENDS ${fuzz_folder}/guest.wat VERBATIM
  COMMAND ${CLOISTER_DEPS}/wasm-tools/bin/wasm-tools parse ${fuzz_folder}/guest.wat -o ${fuzz_guest})
set_source_files_properties(${fuzz_folder}/guest.c PROPERTIES OBJECT_DEPENDS ${fuzz_guest})

file(GLOB fuzz_sources CONFIGURE_DEPENDS ${fuzz_folder}/*_fuzz.c)
if(NOT CLOISTER_FUZZ)
  add_library(fuzz-objects OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
  target_link_libraries(fuzz-objects fuzz-support)
  add_dependencies(test-programs fuzz-objects fuzz-support)
  return()
endif()

foreach(source ${fuzz_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} fuzz-support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

target_sources(urls_fuzz PRIVATE src/host/proxy_header.c src/host/address.c src/cli/kit/settings_file.c)

# See FUZZ_REPLACE.
function(fuzz_replace target)
  foreach(name ${ARGN})
    target_link_options(${target}_fuzz PRIVATE LINKER:--wrap=${name})
  endforeach()
endfunction()
set(body exchange_read exchange_read_all exchange_begin_bulk exchange_end_bulk)
fuzz_replace(http ${body})
fuzz_replace(quotes EVP_DigestVerify X509_verify X509_CRL_verify)
fuzz_replace(records ${body} platform_map_region store_open)
fuzz_replace(ring platform_map_region)
