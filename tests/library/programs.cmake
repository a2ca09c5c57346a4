add_executable(library-user EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/user.c)
set_target_properties(library-user PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(library-user library own_code pthread)
add_dependencies(test-programs library-user)
