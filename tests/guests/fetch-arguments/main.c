#include "fetch_arguments.h"

bool exports_fetch_arguments_fetch(uint32_t method, fetch_arguments_string_t *url,
                                   fetch_arguments_list_tuple2_string_string_t *headers,
                                   fetch_arguments_list_u8_t *maybe_body,
                                   fetch_arguments_tuple3_u16_list_tuple2_string_string_list_u8_t *ret,
                                   fetch_arguments_string_t *err) {
    return privasys_enclave_os_https_fetch(method, url, headers, maybe_body, ret, err);
}
