# Each tests/fuzz/NAME_fuzz.c is a libFuzzer program. They run in build/fuzz, where run.py has clang instrument all of
# our code. Any other build only compiles them, for the warnings and the linter.
option(CLOISTER_FUZZ "Link the fuzz targets; needs CLOISTER_SANITIZE, and -fsanitize=fuzzer-no-link in CMAKE_C_FLAGS" OFF)
set(fuzz_folder ${CMAKE_CURRENT_LIST_DIR})
set(fuzz_guest ${CMAKE_BINARY_DIR}/tests/fuzz-guest.wasm)
add_library(fuzz-support STATIC EXCLUDE_FROM_ALL
  ${fuzz_folder}/fuzz.c ${fuzz_folder}/guest.c ${fuzz_folder}/host.c ${fuzz_folder}/stored.c ${fuzz_folder}/types.c)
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

target_link_options(ring_fuzz PRIVATE LINKER:--wrap=platform_map_region)
target_link_options(records_fuzz PRIVATE LINKER:--wrap=platform_map_region)
target_link_options(quotes_fuzz PRIVATE LINKER:--wrap=EVP_DigestVerify,--wrap=X509_verify,--wrap=X509_CRL_verify)
