add_executable(wast-runner EXCLUDE_FROM_ALL
  ${CMAKE_CURRENT_LIST_DIR}/runner.c ${CMAKE_CURRENT_LIST_DIR}/values.c ${CMAKE_CURRENT_LIST_DIR}/host.c)
set_target_properties(wast-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(wast-runner enclave)
add_dependencies(test-programs wast-runner)
