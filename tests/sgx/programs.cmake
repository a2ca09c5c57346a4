add_library(quote-library-stand-in MODULE EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/quote_library_stand_in.c)
set_target_properties(quote-library-stand-in PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(quote-library-stand-in own_code)
add_dependencies(quote_library_test quote-library-stand-in)
