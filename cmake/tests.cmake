# Each tests/unit/SIDE/NAME_test.c is a program of its own, linked with the library SIDE. `make test` runs them all.
add_custom_target(unit-tests)
file(GLOB unit_sources CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/tests/unit/*/*_test.c)
foreach(source ${unit_sources})
  cmake_path(GET source STEM name)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME side)
  add_executable(${name} EXCLUDE_FROM_ALL ${source} tests/unit/unit.c)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/unit)
  target_include_directories(${name} PRIVATE ${CMAKE_SOURCE_DIR}/tests/unit)
  target_link_libraries(${name} ${side} cmocka)
  add_dependencies(unit-tests ${name})
endforeach()

# Programs that tests drive.
add_custom_target(test-programs DEPENDS unit-tests)
file(GLOB program_lists CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/tests/*/programs.cmake)
foreach(list ${program_lists})
  include(${list})
endforeach()

# A peer in the search benchmark.
add_executable(byte-loop EXCLUDE_FROM_ALL bench/byte_loop.c)
set_target_properties(byte-loop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
target_link_libraries(byte-loop own_code PkgConfig::openssl)

# The load generator of the comparison with peers.
add_executable(peers-load EXCLUDE_FROM_ALL bench/peers/load.c)
set_target_properties(peers-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
target_link_libraries(peers-load own_code llhttp PkgConfig::openssl)
add_dependencies(test-programs peers-load)
