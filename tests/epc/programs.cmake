# The EPC emulator, for tests and benchmarks alone. No part of it is in the enclave's image.
add_executable(epc-pager EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/pager.c)
target_link_libraries(epc-pager own_code PkgConfig::openssl)
add_library(epc-hook MODULE EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/hook.c)
target_link_libraries(epc-hook own_code)
set_target_properties(epc-pager epc-hook PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
add_dependencies(test-programs epc-pager epc-hook)
