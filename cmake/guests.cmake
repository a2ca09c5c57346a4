# Guests. A folder with a world.wit and C files becomes FOLDER.wasm, and so does each tests/guests/NAME.wat.
# Generated bindings stay in build/guests/NAME/, where editors and the linter find them.
file(GLOB_RECURSE shared_wit CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/wit/*.wit)

function(add_c_guest folder output)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${folder}/*.[ch] ${folder}/*.wit)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E env CLOISTER_DEPS=${CLOISTER_DEPS} BINDINGS_DIR=${CMAKE_BINARY_DIR}/guests/${name}
            "CFLAGS=-Wall -Wextra -Werror" ${CMAKE_SOURCE_DIR}/sdk/build-c-app ${folder} ${output}
    DEPENDS ${inputs} ${shared_wit} ${CMAKE_SOURCE_DIR}/sdk/build-c-app ${CMAKE_SOURCE_DIR}/sdk/common.sh
    COMMENT "Building guest ${name}" VERBATIM)
endfunction()

function(add_wat_guest source output)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CLOISTER_DEPS}/wasm-tools/bin/wasm-tools parse ${source} -o ${output}
    DEPENDS ${source} VERBATIM)
endfunction()

# A target that builds every guest in `folder` into the folder of the same name under build/.
function(add_guests target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/${folder}/*/world.wit ${CMAKE_SOURCE_DIR}/${folder}/*.wat)
  set(outputs)
  foreach(source ${sources})
    string(REGEX REPLACE "(/world\\.wit|\\.wat)$" "" guest ${source})
    cmake_path(GET guest FILENAME name)
    set(output ${CMAKE_BINARY_DIR}/${folder}/${name}.wasm)
    if(source MATCHES "\\.wat$")
      add_wat_guest(${source} ${output})
    elseif(EXISTS ${guest}/main.c)
      add_c_guest(${guest} ${output})
    else()
      continue()  # Other languages need toolchains of their own: see sdk/build-app.
    endif()
    list(APPEND outputs ${output})
  endforeach()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()

add_guests(examples examples)
add_guests(test-guests tests/guests)
# The template of `cloister new` meets the same warnings and linter as the examples.
add_c_guest(${CMAKE_SOURCE_DIR}/sdk/templates/c ${CMAKE_BINARY_DIR}/guests/template.wasm)
add_custom_target(c-template DEPENDS ${CMAKE_BINARY_DIR}/guests/template.wasm)
add_dependencies(test-programs examples test-guests c-template)
