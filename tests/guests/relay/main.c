#include "relay.h"

#include <stdlib.h>

bool exports_relay_fetch(relay_request_t *request, relay_response_t *ret, relay_string_t *err) {
    return privasys_enclave_os_https_fetch(request, ret, err);
}

void exports_relay_fetch_all(relay_list_request_t *requests, relay_list_result_u16_string_t *ret) {
    ret->len = requests->len;
    ret->ptr = calloc(requests->len + 1, sizeof *ret->ptr);
    if (!ret->ptr) {
        abort();
    }
    for (size_t i = 0; i < requests->len; i++) {
        relay_result_u16_string_t *outcome = &ret->ptr[i];
        relay_response_t response;
        outcome->is_err = !privasys_enclave_os_https_fetch(&requests->ptr[i], &response, &outcome->val.err);
        if (!outcome->is_err) {
            outcome->val.ok = response.status;
            privasys_enclave_os_https_response_free(&response);
        }
    }
}
