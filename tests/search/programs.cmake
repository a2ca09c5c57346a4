add_executable(search-driver EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/driver.c)
set_target_properties(search-driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(search-driver enclave)
add_dependencies(test-programs search-driver)
