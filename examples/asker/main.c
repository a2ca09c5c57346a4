// Asks another enclave for a verdict. The amount leaves this enclave only once the other has met the policy.
#include "asker.h"

#include <inttypes.h>
#include <stdio.h>

#define STATUS_OK 200

bool exports_asker_ask(asker_string_t *url, asker_ratls_policy_t *policy, uint64_t amount, asker_string_t *ret,
                       asker_string_t *err) {
    char question[64];
    int len = snprintf(question, sizeof question, "{\"amount\":%" PRIu64 "}", amount);
    privasys_enclave_os_https_request_t request = {
        .method = PRIVASYS_ENCLAVE_OS_HTTPS_METHOD_POST,
        .url = *url,
        .body = {true, {(uint8_t *)question, (size_t)len}},
        .ratls = {true, *policy},
    };
    privasys_enclave_os_https_response_t response;
    bool is_ok = privasys_enclave_os_https_fetch(&request, &response, err);
    if (is_ok) {
        is_ok = response.status == STATUS_OK;
        asker_string_dup_n(is_ok ? ret : err, (const char *)response.body.ptr, response.body.len);
        privasys_enclave_os_https_response_free(&response);
    }
    asker_string_free(url);
    asker_ratls_policy_free(policy);
    return is_ok;
}
