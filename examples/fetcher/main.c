// Fetches a page. `fetch` looks like a blocking call, but only this call waits: the enclave goes on serving others.
#include "fetcher.h"

#define PREVIEW_BYTES 200

// A WIT string must be UTF-8, and a body may hold anything.
static void preview_of(const uint8_t *body, size_t size, fetcher_string_t *preview) {
    char text[PREVIEW_BYTES];
    size_t len = size < PREVIEW_BYTES ? size : PREVIEW_BYTES;
    for (size_t i = 0; i < len; i++) {
        text[i] = (char)(body[i] < 0x80 ? body[i] : '?');
    }
    fetcher_string_dup_n(preview, text, len);
}

// For a WIT `result`, the bindings take true and `ret`, or false and `err`.
bool exports_fetcher_get(fetcher_string_t *url, fetcher_page_t *ret, fetcher_string_t *err) {
    privasys_enclave_os_https_request_t request = {.method = PRIVASYS_ENCLAVE_OS_HTTPS_METHOD_GET, .url = *url};
    privasys_enclave_os_https_response_t response;
    bool is_ok = privasys_enclave_os_https_fetch(&request, &response, err);
    if (is_ok) {
        ret->status = response.status;
        ret->size = response.body.len;
        preview_of(response.body.ptr, response.body.len, &ret->preview);
        privasys_enclave_os_https_response_free(&response);
    }
    fetcher_string_free(url);
    return is_ok;
}
