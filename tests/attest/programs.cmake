add_executable(quote-checker EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/checker.c)
set_target_properties(quote-checker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(quote-checker local)
add_dependencies(test-programs quote-checker)

add_executable(attesting-client EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/client.c)
set_target_properties(attesting-client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(attesting-client client)
add_dependencies(test-programs attesting-client)
