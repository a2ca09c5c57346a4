#include "attest/fields.h"
#include "attest/ratls.h"
#include "wire/base64.h"
#include "wire/json_write.h"

#include <string.h>

#define VERSION 2

static const char *const mode_names[] = {
    [RATLS_DETERMINISTIC] = "deterministic",
    [RATLS_CHALLENGE] = "challenge",
    [RATLS_PRESENT] = "present",
};

static void put_binary(struct buf *out, const char *key, struct slice bytes) {
    json_key(out, key);
    buf_put_u8(out, '"');
    base64_encode(BASE64_URL, bytes, out);
    buf_put_u8(out, '"');
}

static result read_binary(struct json_object *object, const char *key, struct buf *out, struct err *err) {
    REQUIRE(base64_decode(BASE64_URL, fields_text(object, key), out), err, ERR_MALFORMED,
            "`%s` is not in base64url without padding", key);
    return buf_finish(out, key, err);
}

static result read_exactly(struct json_object *object, const char *key, uint8_t *out, size_t len, struct err *err) {
    DEFER(buf_free) struct buf bytes = buf_with_limit(RATLS_MESSAGE_MAX_BYTES);
    TRY(read_binary(object, key, &bytes, err));
    REQUIRE(bytes.len == len, err, ERR_MALFORMED, "`%s` must hold %zu bytes in base64url", key, len);
    memcpy(out, bytes.data, len);
    return OK;
}

void ratls_message_free(struct ratls_message *message) {
    buf_free(&message->quote);
}

static void put_start(struct buf *out, enum ratls_mode mode) {
    json_open(out, '{');
    json_member_u64(out, "v", VERSION);
    json_member_text(out, "mode", mode_names[mode]);
}

static void put_evidence(struct buf *out, const struct ratls_message *message) {
    json_member_text(out, "tee", tee_name(message->tee));
    put_binary(out, "quote", buf_slice(&message->quote));
    json_key(out, "gpu_evidence");
    json_null(out);
    json_member_text(out, "quote_time", message->quote_time);
}

void ratls_put_request(struct buf *out, const struct ratls_message *request) {
    put_start(out, request->mode);
    if (request->mode == RATLS_PRESENT) {
        put_evidence(out, request);
    } else {
        put_binary(out, "leaf", SLICE_OF(request->leaf));
    }
    if (request->mode != RATLS_DETERMINISTIC) {
        put_binary(out, "context", SLICE_OF(request->context));
    }
    json_close(out, '}');
}

void ratls_put_reply(struct buf *out, const struct ratls_message *reply) {
    put_start(out, reply->mode);
    put_evidence(out, reply);
    json_member_text(out, "client_evidence", reply->wants_client_evidence ? "required" : "none");
    if (reply->wants_client_evidence) {
        put_binary(out, "client_context", SLICE_OF(reply->client_context));
    } else {
        json_key(out, "client_context");
        json_null(out);
    }
    json_close(out, '}');
}

static result read_start(struct slice json, struct json_object **object, enum ratls_mode *mode, struct err *err) {
    TRY(fields_parse(json, RATLS_MESSAGE_MAX_BYTES, "the attestation message", object, err));
    uint64_t version = 0;
    REQUIRE(fields_number(*object, "v", &version) && version == VERSION, err, ERR_MALFORMED, "`v` must be %d", VERSION);
    for (size_t i = 0; i < COUNT_OF(mode_names); i++) {
        if (slice_is(fields_text(*object, "mode"), mode_names[i])) {
            *mode = (enum ratls_mode)i;
            return OK;
        }
    }
    return FAIL(err, ERR_MALFORMED, "`mode` must be deterministic, challenge or present");
}

static result read_evidence(struct json_object *object, struct ratls_message *out, struct err *err) {
    struct slice tee = fields_text(object, "tee");
    out->tee = slice_is(tee, tee_name(TEE_TDX)) ? TEE_TDX : TEE_SGX;
    REQUIRE(slice_is(tee, tee_name(out->tee)), err, ERR_MALFORMED, "`tee` must be sgx or tdx");
    struct slice time = fields_text(object, "quote_time");
    uint64_t time_s = 0;
    REQUIRE(utc_parse(time, &time_s) && slice_to_text(time, out->quote_time, sizeof out->quote_time), err,
            ERR_MALFORMED, "`quote_time` must look like 2027-01-02T03:04Z");
    out->quote.limit = QUOTE_MAX_BYTES;
    return read_binary(object, "quote", &out->quote, err);
}

result ratls_parse_request(struct slice json, struct ratls_message *out, struct err *err) {
    DEFER(fields_free) struct json_object *object = NULL;
    TRY(read_start(json, &object, &out->mode, err));
    if (out->mode != RATLS_DETERMINISTIC) {
        TRY(read_exactly(object, "context", out->context, sizeof out->context, err));
    }
    return out->mode == RATLS_PRESENT ? read_evidence(object, out, err)
                                      : read_exactly(object, "leaf", out->leaf, sizeof out->leaf, err);
}

result ratls_parse_reply(struct slice json, struct ratls_message *out, struct err *err) {
    DEFER(fields_free) struct json_object *object = NULL;
    TRY(read_start(json, &object, &out->mode, err));
    out->wants_client_evidence = slice_is(fields_text(object, "client_evidence"), "required");
    if (out->wants_client_evidence) {
        TRY(read_exactly(object, "client_context", out->client_context, sizeof out->client_context, err));
    }
    return read_evidence(object, out, err);
}
