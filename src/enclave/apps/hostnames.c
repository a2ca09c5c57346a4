#include "enclave/apps/hostnames.h"

#include "enclave/attest/names.h"
#include "wire/url.h"

struct spelling {
    uint8_t bytes[URL_HOST_MAX_BYTES];
};

// Lower case, with no port and no final dot. Empty if it is too long.
static struct slice spell(struct slice host, struct spelling *room) {
    host = slice_take_field(&host, ':');
    slice_skip_suffix(&host, ".");
    size_t len = host.len <= sizeof room->bytes ? host.len : 0;
    for (size_t i = 0; i < len; i++) {
        room->bytes[i] = host.data[i] >= 'A' && host.data[i] <= 'Z' ? host.data[i] - 'A' + 'a' : host.data[i];
    }
    return slice_new(room->bytes, len);
}

struct app *app_at_host(struct slice host) {
    struct spelling room;
    struct app *app = app_with_name(names_app_of(spell(host, &room)));
    return app && app->release ? app : NULL;
}
