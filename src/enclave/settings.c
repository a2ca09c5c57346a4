#include "enclave/settings.h"

#include "enclave/edge/edge.h"

#define DURATION_MAX_MS ((uint64_t)24 * 3600 * 1000)

result settings_receive(struct settings *out, struct err *err) {
    for (size_t i = 0; i < ABI_SETTING_COUNT; i++) {
        out->values[i] = buf_with_limit(ABI_SETTING_MAX_BYTES);
    }
    struct abi_message message;
    struct slice payload;
    for (;;) {
        TRY(edge_await(&message, &payload, err));
        if (message.kind != ABI_SETTING) {
            break;
        }
        REQUIRE(message.a < ABI_SETTING_COUNT, err, ERR_HOST, "the host sent an unknown setting");
        buf_put(&out->values[message.a], payload);
        TRY(buf_finish(&out->values[message.a], "a setting", err));
    }
    REQUIRE(message.kind == ABI_START && (message.a == ABI_ROLE_SERVER || message.a == ABI_ROLE_COMPILER), err,
            ERR_HOST, "the host did not start the enclave in a known role");
    out->role = (enum abi_role)message.a;
    out->job = buf_with_limit(ABI_PAYLOAD_MAX);
    buf_put(&out->job, payload);
    return buf_finish(&out->job, "the job", err);
}

void settings_free(struct settings *settings) {
    for (size_t i = 0; i < ABI_SETTING_COUNT; i++) {
        buf_free(&settings->values[i]);
    }
    buf_free(&settings->job);
}

struct slice settings_bytes(const struct settings *settings, enum abi_setting setting) {
    return buf_slice(&settings->values[setting]);
}

result settings_duration_ns(const struct settings *settings, enum abi_setting setting, const char *name, uint64_t *out,
                            struct err *err) {
    struct slice bytes = settings_bytes(settings, setting);
    uint64_t ms = 0;
    REQUIRE(slice_take_u64(&bytes, &ms) && !bytes.len && ms >= 1 && ms <= DURATION_MAX_MS, err, ERR_MALFORMED,
            "%s must be from 1 ms to 24 hours", name);
    *out = ms * NS_PER_MS;
    return OK;
}
