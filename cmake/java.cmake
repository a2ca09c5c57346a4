# The native half of bindings/java. `make java` has Maven put what this leaves in build/java/native into the jar.
find_program(javac javac HINTS ENV JAVA_HOME PATH_SUFFIXES bin)
if(NOT javac)
  return()
endif()
file(REAL_PATH ${javac} jdk)
cmake_path(SET jdk NORMALIZE ${jdk}/../../include)

add_library(cloister_jni MODULE EXCLUDE_FROM_ALL bindings/java/src/main/c/native.c)
target_include_directories(cloister_jni SYSTEM PRIVATE ${jdk} ${jdk}/linux)
target_link_libraries(cloister_jni PRIVATE own_code library)
# Java loads libcloister first, so there is no path to search for it.
set_target_properties(cloister_jni PROPERTIES LIBRARY_OUTPUT_DIRECTORY java/native SKIP_BUILD_RPATH ON)

add_custom_target(java-native
  COMMAND ${CMAKE_STRIP} --strip-unneeded -o java/native/libcloister.so $<TARGET_FILE:library>
  DEPENDS cloister_jni library)
