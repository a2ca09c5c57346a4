#include "enclave/guest/keyvalue.h"

#include "enclave/guest/call.h"
#include "enclave/guest/wasi_table.h"
#include "enclave/store/bucket.h"
#include "enclave/task/task.h"

#define ERROR "variant{no-such-store, access-denied, other: string}"
#define ERROR_OTHER 2
#define PAIR "tuple<string, list<u8>>"
// How much of a string in another encoding is converted, so that one that is a little too long is told its length.
#define SPARE_MAX_BYTES (4 * BUCKET_KEY_MAX_BYTES)

struct operation {
    const struct host_call *call;
    struct bucket *bucket;
    struct place ok;
    struct buf spare;
    bool has_guest_failed;
};

struct handler {
    result (*run)(struct operation *operation, struct err *err);
};

static void drop_bucket(void *context, void *object) {
    (void)context;
    bucket_free(object);
}

static const struct host_resource bucket_resource = {"bucket", drop_bucket};

// For whatever runs the guest. Once that has failed, the guest cannot be told anything.
static result in_guest(struct operation *operation, result outcome) {
    operation->has_guest_failed = failed(outcome);
    return outcome;
}

static result read_text(struct operation *operation, struct value value, struct slice *text, struct err *err) {
    return value_string(value, &operation->spare, text, err);
}

static result find(struct operation *operation, struct value key_value, struct bucket_value *value, struct err *err) {
    struct slice key;
    TRY(read_text(operation, key_value, &key, err));
    return bucket_find(operation->bucket, key, value, err);
}

static result place_value(struct operation *operation, struct place place, const struct bucket_value *value,
                          struct err *err) {
    struct place_list bytes;
    TRY(in_guest(operation, place_list(place, value->len, &bytes, err)));
    return bucket_value_read(value, place_list_bytes(bytes), err);
}

static result open_bucket(struct operation *operation, struct err *err) {
    const struct guest_call *guest = operation->call->context;
    struct slice name;
    struct bucket *bucket = NULL;
    TRY(read_text(operation, host_argument(operation->call, 0), &name, err));
    TRY(bucket_open(guest->data, name, &bucket, err));
    return in_guest(operation, place_resource(operation->ok, &bucket_resource, bucket, err));
}

static result get(struct operation *operation, struct err *err) {
    DEFER(bucket_value_end) struct bucket_value value = {0};
    TRY(find(operation, host_argument(operation->call, 1), &value, err));
    struct place payload = place_case(operation->ok, value.exists ? CASE_SOME : CASE_NONE);
    return value.exists ? place_value(operation, payload, &value, err) : OK;
}

static result exists(struct operation *operation, struct err *err) {
    DEFER(bucket_value_end) struct bucket_value value = {0};
    TRY(find(operation, host_argument(operation->call, 1), &value, err));
    place_bool(operation->ok, value.exists);
    return OK;
}

static result get_pair(struct operation *operation, struct value key_value, struct place place, struct err *err) {
    DEFER(bucket_value_end) struct bucket_value value = {0};
    struct slice key;
    TRY(read_text(operation, key_value, &key, err));
    TRY(bucket_find(operation->bucket, key, &value, err));
    struct place pair = place_case(place, value.exists ? CASE_SOME : CASE_NONE);
    if (!value.exists) {
        return OK;
    }
    // The guest's own copy of the key may move while the answer is written.
    struct store_key room;
    TRY(in_guest(operation, place_string(place_field(pair, 0), store_key_join(&room, key, SLICE("")), err)));
    return place_value(operation, place_field(pair, 1), &value, err);
}

static result get_many(struct operation *operation, struct err *err) {
    struct value_list keys;
    struct place_list answers;
    TRY(value_list(host_argument(operation->call, 1), &keys, err));
    TRY(in_guest(operation, place_list(operation->ok, keys.count, &answers, err)));
    for (uint32_t i = 0; i < keys.count; i++) {
        TRY(get_pair(operation, value_element(keys, i), place_element(answers, i), err));
    }
    return OK;
}

static result list_keys(struct operation *operation, struct err *err) {
    uint32_t has_cursor = 0;
    struct value cursor;
    TRY(value_case(host_argument(operation->call, 1), &has_cursor, &cursor, err));
    uint64_t position = has_cursor ? value_unsigned(cursor) : 0;
    DEFER(bucket_keys_free) struct bucket_keys listed = {0};
    TRY(bucket_list(operation->bucket, position, &listed, err));

    struct place next = place_case(place_field(operation->ok, 1), listed.has_more ? CASE_SOME : CASE_NONE);
    if (listed.has_more) {
        place_unsigned(next, position + listed.count);
    }
    struct place_list keys;
    TRY(in_guest(operation, place_list(place_field(operation->ok, 0), listed.count, &keys, err)));
    struct slice rest = buf_slice(&listed.keys);
    struct slice key;
    for (uint32_t i = 0; slice_take_prefixed(&rest, &key); i++) {
        TRY(in_guest(operation, place_string(place_element(keys, i), key, err)));
    }
    return OK;
}

// Keys and values stay in guest memory, which does not move until an error is written.
static result put(struct operation *operation, struct bucket_changes *changes, struct value key_value,
                  struct value bytes_value, struct err *err) {
    struct slice key;
    struct slice bytes;
    TRY(read_text(operation, key_value, &key, err));
    TRY(value_bytes(bytes_value, &bytes, err));
    return bucket_put(changes, key, bytes, err);
}

static result remove_key(struct operation *operation, struct bucket_changes *changes, struct value key_value,
                         struct err *err) {
    struct slice key;
    TRY(read_text(operation, key_value, &key, err));
    return bucket_delete(changes, key, err);
}

static result set(struct operation *operation, struct err *err) {
    DEFER(bucket_changes_free) struct bucket_changes changes = {.bucket = operation->bucket};
    TRY(put(operation, &changes, host_argument(operation->call, 1), host_argument(operation->call, 2), err));
    return bucket_commit(&changes, err);
}

static result delete_one(struct operation *operation, struct err *err) {
    DEFER(bucket_changes_free) struct bucket_changes changes = {.bucket = operation->bucket};
    TRY(remove_key(operation, &changes, host_argument(operation->call, 1), err));
    return bucket_commit(&changes, err);
}

static result read_batch(const struct operation *operation, struct value_list *list, struct err *err) {
    TRY(value_list(host_argument(operation->call, 1), list, err));
    REQUIRE(list->count <= STORE_BATCH_CHANGES_MAX, err, ERR_LIMIT, "the batch has %u keys, and the limit is %d",
            list->count, STORE_BATCH_CHANGES_MAX);
    return OK;
}

static result set_many(struct operation *operation, struct err *err) {
    DEFER(bucket_changes_free) struct bucket_changes changes = {.bucket = operation->bucket};
    struct value_list pairs;
    TRY(read_batch(operation, &pairs, err));
    for (uint32_t i = 0; i < pairs.count; i++) {
        struct value pair = value_element(pairs, i);
        TRY(put(operation, &changes, value_field(pair, 0), value_field(pair, 1), err));
    }
    return bucket_commit(&changes, err);
}

static result delete_many(struct operation *operation, struct err *err) {
    DEFER(bucket_changes_free) struct bucket_changes changes = {.bucket = operation->bucket};
    struct value_list keys;
    TRY(read_batch(operation, &keys, err));
    for (uint32_t i = 0; i < keys.count; i++) {
        TRY(remove_key(operation, &changes, value_element(keys, i), err));
    }
    return bucket_commit(&changes, err);
}

static result increment(struct operation *operation, struct err *err) {
    struct slice key;
    uint64_t sum = 0;
    TRY(read_text(operation, host_argument(operation->call, 1), &key, err));
    TRY(bucket_increment(operation->bucket, key, value_unsigned(host_argument(operation->call, 2)), &sum, err));
    place_unsigned(operation->ok, sum);
    return OK;
}

static result serve(const struct host_call *call, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_STORE);
    const struct handler *handler = call->data;
    void *bucket = NULL;
    TRY(handler->run == open_bucket ? OK : value_resource(host_argument(call, 0), &bucket_resource, &bucket, err));
    struct operation operation = {call, bucket, place_case(call->result, CASE_OK), buf_with_limit(SPARE_MAX_BYTES)};
    result outcome = handler->run(&operation, err);
    buf_free(&operation.spare);
    // Tampering ends the call, so that no guest can overlook it.
    if (!failed(outcome) || operation.has_guest_failed || outcome.code == ERR_TRAP || outcome.code == ERR_HOST) {
        return outcome;
    }
    struct err refusal = *err;
    // A guest is not told that its own call is over.
    TRY(task_step(0, err));
    return place_string(place_case(place_case(call->result, CASE_ERROR), ERROR_OTHER), slice_from_text(refusal.message),
                        err);
}

#define FUNCTION(name, parameters, ok, run)                                                                            \
    {                                                                                                                  \
        name, "(" parameters ") -> result<" ok ", " ERROR ">", serve, .may_wait = true, &(const struct handler) {      \
            run                                                                                                        \
        }                                                                                                              \
    }

const struct host_interface wasi_keyvalue_store = {
    "wasi:keyvalue/store@0.2.0-draft",
    WASI_FUNCTIONS(FUNCTION("open", "string", "own<bucket>", open_bucket),
                   FUNCTION("[method]bucket.get", "borrow<bucket>, string", "option<list<u8>>", get),
                   FUNCTION("[method]bucket.set", "borrow<bucket>, string, list<u8>", "_", set),
                   FUNCTION("[method]bucket.delete", "borrow<bucket>, string", "_", delete_one),
                   FUNCTION("[method]bucket.exists", "borrow<bucket>, string", "bool", exists),
                   FUNCTION("[method]bucket.list-keys", "borrow<bucket>, option<u64>",
                            "record{keys: list<string>, cursor: option<u64>}", list_keys)),
    WASI_RESOURCES(&bucket_resource),
};

const struct host_interface wasi_keyvalue_atomics = {
    "wasi:keyvalue/atomics@0.2.0-draft",
    WASI_FUNCTIONS(FUNCTION("increment", "borrow<bucket>, string, u64", "u64", increment)),
};

const struct host_interface wasi_keyvalue_batch = {
    "wasi:keyvalue/batch@0.2.0-draft",
    WASI_FUNCTIONS(FUNCTION("get-many", "borrow<bucket>, list<string>", "list<option<" PAIR ">>", get_many),
                   FUNCTION("set-many", "borrow<bucket>, list<" PAIR ">", "_", set_many),
                   FUNCTION("delete-many", "borrow<bucket>, list<string>", "_", delete_many)),
};
