# A build for tests alone, under AddressSanitizer and UBSan. What it needs beyond the product's code is in
# tests/sanitizers/, and is put in place by the linker.
option(CLOISTER_SANITIZE "Build for tests, under AddressSanitizer and UBSan and without seccomp" OFF)
option(CLOISTER_COVERAGE "With CLOISTER_SANITIZE, count the lines of trusted code that run" OFF)
if(NOT CLOISTER_SANITIZE)
  return()
endif()

# Modules are loaded into programs that have no sanitizer.
set(is_no_module $<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>>)
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
set(sanitize -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
set(support ${CMAKE_SOURCE_DIR}/tests/sanitizers)
add_compile_options("$<${is_no_module}:${sanitize}>")
add_link_options("$<${is_program}:${sanitize}>")
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # As shared libraries, the two do not agree on where reports go.
  add_link_options("$<${is_program}:-static-libasan;-static-libubsan>")
endif()
# Instrumented code draws false warnings, and the product's build gives the true ones.
target_compile_options(own_code INTERFACE -w)
target_compile_definitions(own_code INTERFACE CLOISTER_SANITIZE)
target_sources(own_code INTERFACE $<${is_program}:${support}/options.c>)

function(wrap target scope source)
  target_sources(${target} PRIVATE ${support}/${source})
  foreach(name ${ARGN})
    target_link_options(${target} ${scope} LINKER:--wrap=${name},--undefined=__wrap_${name})
  endforeach()
endfunction()

function(adapt_product)
  set(heap_functions heap_alloc heap_alloc_reserved heap_extend heap_size_of heap_free)
  wrap(enclave INTERFACE heap.c ${heap_functions})
  foreach(name ${heap_functions})
    target_compile_definitions(heap_test PRIVATE ${name}=__real_${name})
  endforeach()
  wrap(enclave INTERFACE stacks.c wasmtime_call_future_poll wasmtime_call_future_delete)
  wrap(cloister-enclave PRIVATE enclave.c _exit lockdown_apply realloc)
  wrap(cloister PRIVATE host.c execve)
  # It runs before the sanitizer has started.
  set_source_files_properties(src/enclave/memory/malloc.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=address)
  # It takes the sanitizers' functions from the program that loads it.
  target_link_options(library PRIVATE LINKER:-z,undefs)
  if(CLOISTER_COVERAGE)
    foreach(target common attest enclave cloister-enclave)
      target_compile_options(${target} PRIVATE --coverage)
      target_link_options(${target} PUBLIC --coverage)
    endforeach()
    set_source_files_properties(${support}/enclave.c PROPERTIES COMPILE_DEFINITIONS CLOISTER_COVERAGE)
  endif()
endfunction()
cmake_language(DEFER CALL adapt_product)

# The tests' tools are found beside the programs.
file(CREATE_LINK ${CLOISTER_DEPS} ${CMAKE_BINARY_DIR}/deps SYMBOLIC)
# For harness/sanitizers.py.
file(TOUCH ${CMAKE_BINARY_DIR}/sanitized.stamp)
