add_executable(quote-checker EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/checker.c)
set_target_properties(quote-checker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(quote-checker local)
add_dependencies(test-programs quote-checker)
