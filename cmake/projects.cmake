# The files that `cloister new` writes, built into the program so that it needs no checkout.
# A project gets its template, and under .cloister/ the part of this repository that builds it.
set(rows "")
set(embedded "")

# Each of `files`, given relative to `folder`, goes into projects of `language` under `prefix`.
macro(embed language folder prefix)
  foreach(file ${ARGN})
    string(APPEND rows "    .asciz \"${language}\", \"${prefix}${file}\"\n")
    string(APPEND rows "    .incbin \"${folder}/${file}\"\n    .byte 0\n")
    list(APPEND embedded ${folder}/${file})
  endforeach()
endmacro()

foreach(language common c rust js python)
  set(folder ${CMAKE_SOURCE_DIR}/sdk/templates/${language})
  file(GLOB files CONFIGURE_DEPENDS LIST_DIRECTORIES false RELATIVE ${folder} ${folder}/* ${folder}/src/*)
  embed(${language} ${folder} "" ${files})
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}
    ${CMAKE_SOURCE_DIR}/sdk/build-${language}-app ${CMAKE_SOURCE_DIR}/sdk/${language}/*.*)
  embed(${language} ${CMAKE_SOURCE_DIR} .cloister/ ${files})
endforeach()
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR} ${CMAKE_SOURCE_DIR}/wit/*.wit)
embed(common ${CMAKE_SOURCE_DIR} .cloister/ scripts/deps sdk/build-app sdk/common.sh ${files})

file(CONFIGURE OUTPUT project_files.S CONTENT [[
    .section .rodata
    .globl project_files
    .hidden project_files
project_files:
@rows@    .byte 0

    .section .note.GNU-stack, "", @progbits
]] @ONLY)
set_source_files_properties(${CMAKE_BINARY_DIR}/project_files.S PROPERTIES OBJECT_DEPENDS "${embedded}")
target_sources(cli PRIVATE ${CMAKE_BINARY_DIR}/project_files.S)
