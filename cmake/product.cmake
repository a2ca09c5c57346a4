folder_library(common base abi wire)
target_link_libraries(common PUBLIC llhttp)

folder_library(enclave enclave)
target_link_libraries(enclave PUBLIC common wasmtime ${static_ssl} ${static_crypto} ${static_json-c} ${static_seccomp})

add_executable(cloister-enclave src/enclave/main.c src/enclave/memory/malloc.c)
target_link_libraries(cloister-enclave enclave)

include(cmake/host.cmake)
