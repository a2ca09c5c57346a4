folder_library(common base abi wire)
target_link_libraries(common PUBLIC llhttp)

# Each side brings its own OpenSSL and json-c: the enclave's are static.
folder_library(attest attest)
target_link_libraries(attest PUBLIC common)

folder_library(enclave enclave)
target_link_libraries(enclave PUBLIC attest wasmtime ${static_ssl} ${static_crypto} ${static_json-c} ${static_seccomp}
  ${static_hs} ${static_stdcxx} ${static_utf8proc} m)

option(CLOISTER_OWN_GCM "Decrypt blobs with our vector code where the CPU allows, and not with OpenSSL alone" ON)
set_source_files_properties(src/enclave/edge/opener.c PROPERTIES
  COMPILE_DEFINITIONS CLOISTER_OWN_GCM=$<BOOL:${CLOISTER_OWN_GCM}>)

add_executable(cloister-enclave src/enclave/main.c src/enclave/memory/malloc.c)
target_link_libraries(cloister-enclave enclave)
# Gramine brings the C library, and no other.
target_link_options(cloister-enclave PRIVATE -static-libgcc)
# For src/enclave/trust/algorithm_cache.c.
foreach(kind MD MAC KDF CIPHER)
  target_link_options(enclave INTERFACE LINKER:--wrap=EVP_${kind}_fetch,--undefined=__wrap_EVP_${kind}_fetch)
endforeach()
# For src/enclave/json/tokener.c.
target_link_options(enclave INTERFACE LINKER:--wrap=json_tokener_parse_ex,--undefined=__wrap_json_tokener_parse_ex)

include(cmake/host.cmake)
