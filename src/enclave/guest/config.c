#include "enclave/guest/config.h"

#include "enclave/apps/secrets.h"
#include "enclave/guest/call.h"
#include "enclave/guest/wasi_table.h"
#include "enclave/store/record.h"

#define ERROR "variant{upstream: string, io: string}"
#define KEY_SPARE_MAX_BYTES (16 * KIB)

static bool find(struct slice fields, struct slice key, struct slice *value) {
    for (struct slice name; record_take(&fields, &name, value);) {
        if (slice_equal(name, key)) {
            return true;
        }
    }
    return false;
}

// Takes the next of `fields` whose name is not among `hidden`.
static bool take_visible(struct slice *fields, struct slice hidden, struct slice *name, struct slice *value) {
    while (record_take(fields, name, value)) {
        if (!find(hidden, *name, &(struct slice){0})) {
            return true;
        }
    }
    return false;
}

static result place_pairs(struct place_list list, uint32_t index, struct slice fields, struct slice hidden,
                          struct err *err) {
    for (struct slice name, value; take_visible(&fields, hidden, &name, &value); index++) {
        TRY(place_string(place_field(place_element(list, index), 0), name, err));
        TRY(place_string(place_field(place_element(list, index), 1), value, err));
    }
    return OK;
}

result config_place_all(const struct guest_call *guest, struct place place, struct err *err) {
    DEFER(secrets_free) struct secrets secrets = {0};
    TRY_CTX(guest->has_secrets ? secrets_read(guest->data, &secrets, err) : OK, err, "cannot read the app's secrets");
    struct slice secret_fields = buf_slice(&secrets.fields);
    size_t count = secrets.count;
    for (struct slice rest = guest->config, name, value; take_visible(&rest, secret_fields, &name, &value);) {
        count++;
    }
    struct place_list list;
    TRY(place_list(place, count, &list, err));
    TRY(place_pairs(list, 0, secret_fields, SLICE(""), err));
    return place_pairs(list, (uint32_t)secrets.count, guest->config, secret_fields, err);
}

static result get_all(const struct host_call *call, struct err *err) {
    return config_place_all(call->context, place_case(call->result, CASE_OK), err);
}

static result get(const struct host_call *call, struct err *err) {
    const struct guest_call *guest = call->context;
    DEFER(buf_free) struct buf spare = buf_with_limit(KEY_SPARE_MAX_BYTES);
    DEFER(buf_free) struct buf secret = {0};
    struct slice key;
    TRY(value_string(host_argument(call, 0), &spare, &key, err));
    TRY_CTX(guest->has_secrets ? secrets_read_one(guest->data, key, &secret, err) : OK, err,
            "cannot read the app's secrets");
    struct slice value = buf_slice(&secret);
    bool is_set = value.len || find(guest->config, key, &value);
    struct place payload = place_case(place_case(call->result, CASE_OK), is_set ? CASE_SOME : CASE_NONE);
    return is_set ? place_string(payload, value, err) : OK;
}

static const struct host_function functions[] = {
    {"get", "(string) -> result<option<string>, " ERROR ">", get, .may_wait = true},
    {"get-all", "() -> result<list<tuple<string, string>>, " ERROR ">", get_all, .may_wait = true},
};

const struct host_interface wasi_config_store = {"wasi:config/store@0.2.0-rc.1", functions, COUNT_OF(functions)};
const struct host_interface wasi_config_store_draft = {"wasi:config/store@0.2.0-draft", functions, COUNT_OF(functions)};
