add_library(wrong-clock MODULE EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/wrong_clock.c)
set_target_properties(wrong-clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(wrong-clock own_code)
add_dependencies(test-programs wrong-clock)

add_library(stopped-clock MODULE EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/stopped_clock.c)
set_target_properties(stopped-clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(stopped-clock own_code)
add_dependencies(test-programs stopped-clock)
