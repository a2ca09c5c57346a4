# The enclave's own objects, main.c included. The linker hands what they ask of the outside to seams.c and faults.c.
file(GLOB simulation_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
get_target_property(enclave_sources cloister-enclave SOURCES)
add_executable(simulation EXCLUDE_FROM_ALL ${simulation_sources} ${enclave_sources})
set_target_properties(simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_compile_definitions(simulation PRIVATE GUESTS_FOLDER="${CMAKE_SOURCE_DIR}/build")
# malloc goes through these before the sanitizer has started.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/faults.c ${CMAKE_CURRENT_LIST_DIR}/outside_heap.c PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=address)
target_link_libraries(simulation enclave)
foreach(function
    main _exit ppoll write clock_gettime gettimeofday time RAND_bytes RAND_bytes_ex RAND_priv_bytes RAND_priv_bytes_ex
    platform_map_region platform_lock_down scheduler_run_slice shared_copy_in shared_copy_out gcm_open
    heap_alloc heap_alloc_reserved heap_extend heap_size_of heap_free arena_alloc arena_alloc_plain arena_add_cache
    charge_begin account_charge guest_output_add task_wait task_step)
  target_link_options(simulation PRIVATE LINKER:--wrap=${function})
endforeach()
add_dependencies(test-programs simulation)
