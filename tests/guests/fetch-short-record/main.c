#include "fetch_short_record.h"

bool exports_fetch_short_record_fetch(fetch_short_record_request_t *request, fetch_short_record_response_t *ret,
                                      fetch_short_record_string_t *err) {
    return privasys_enclave_os_https_fetch(request, ret, err);
}
