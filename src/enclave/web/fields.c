#include "enclave/web/fields.h"

#include "enclave/guest/wasi_table.h"
#include "enclave/memory/heap.h"
#include "enclave/task/task.h"
#include "enclave/web/interfaces.h"
#include "wire/http_parser.h"

#include <stdlib.h>

#define HEADER_ERROR "variant{invalid-syntax, forbidden, immutable}"
#define ENTRIES "list<tuple<string, list<u8>>>"
#define BYTE_COST_NS 3
// Every header is compared with each of them, in one step.
#define CONNECTION_OPTIONS_MAX 16

enum verdict {
    INVALID_SYNTAX,
    FORBIDDEN,
    IMMUTABLE,
    ACCEPTED,
};

struct fields fields_empty(void) {
    return (struct fields){.lines = buf_with_limit(HTTP_HEAD_MAX_BYTES)};
}

void fields_free(struct fields *fields) {
    buf_free(&fields->lines);
    charge_end(&fields->charge);
}

// We frame messages and manage connections. The list is Wasmtime's, so that guests meet the same here and there.
static bool is_forbidden(struct slice name) {
    const struct slice names[] = {
        SLICE("connection"),
        SLICE("keep-alive"),
        SLICE("proxy-authenticate"),
        SLICE("proxy-authorization"),
        SLICE("proxy-connection"),
        SLICE("transfer-encoding"),
        SLICE("upgrade"),
        SLICE("host"),
        SLICE("http2-settings"),
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (name.len == names[i].len && slice_equal_nocase(name, names[i])) {
            return true;
        }
    }
    return false;
}

static void add(struct fields *fields, struct slice name, struct slice value) {
    buf_put(&fields->lines, name);
    buf_put_u8(&fields->lines, ':');
    buf_put(&fields->lines, value);
    buf_put_u8(&fields->lines, '\n');
    fields->count++;
    task_spend(BYTE_COST_NS * (name.len + value.len));
}

void fields_add_received(struct fields *fields, struct slice name, struct slice value) {
    if (is_forbidden(name)) {
        return;
    }
    size_t start = fields->lines.len;
    add(fields, name, value);
    for (size_t i = start; i < start + name.len && !fields->lines.failure; i++) {
        uint8_t letter = fields->lines.data[i];
        fields->lines.data[i] = letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
    }
}

static size_t find_connection_options(struct slice headers, struct slice options[CONNECTION_OPTIONS_MAX]) {
    size_t count = 0;
    for (struct slice name, value; http_headers_take(&headers, &name, &value);) {
        while (slice_is_nocase(name, "connection") && value.len && count < CONNECTION_OPTIONS_MAX) {
            options[count++] = slice_trim(slice_take_field(&value, ','));
        }
    }
    return count;
}

void fields_add_head(struct fields *fields, const struct http_head *head, const char *const *hidden) {
    // A guest that passes the message on never sees Connection, so it could not remove these (RFC 9110, 7.6.1).
    struct slice options[CONNECTION_OPTIONS_MAX];
    size_t option_count = find_connection_options(head->headers, options);
    for (struct slice rest = head->headers, name, value; http_headers_take(&rest, &name, &value);) {
        bool is_left_out = false;
        for (size_t i = 0; i < option_count && !is_left_out; i++) {
            is_left_out = slice_equal_nocase(name, options[i]);
        }
        for (const char *const *each = hidden; each && *each && !is_left_out; each++) {
            is_left_out = slice_is_nocase(name, *each);
        }
        if (!is_left_out) {
            fields_add_received(fields, name, value);
        }
    }
}

result fields_finish(struct fields *fields, struct err *err) {
    TRY(buf_finish(&fields->lines, "a list of headers", err));
    charge_end(&fields->charge);
    return charge_begin(&fields->charge, heap_account(), heap_shared_bytes(fields->lines.capacity), err);
}

result fields_length(const struct fields *fields, bool *has_length, uint64_t *length, struct err *err) {
    struct slice value;
    size_t count = http_head_find(&(struct http_head){.headers = buf_slice(&fields->lines)}, "content-length", &value);
    task_spend(BYTE_COST_NS * fields->lines.len);
    *has_length = count;
    REQUIRE(!count || (count == 1 && slice_to_u64(value, length)), err, ERR_MALFORMED,
            "Content-Length must be one whole number");
    return OK;
}

static void drop_fields(void *context, void *object) {
    (void)context;
    fields_free(object);
    free(object);
}

static const struct host_resource fields_resource = {"fields", drop_fields};

// It takes `fields` even if it fails.
static result place_fields(struct place place, struct fields *fields, struct err *err) {
    TRY(fields_finish(fields, err));
    struct fields *moved = malloc(sizeof *moved);
    REQUIRE_MEMORY(moved, err);
    *moved = *fields;
    *fields = fields_empty();
    return place_resource(place, &fields_resource, moved, err);
}

static result place_copy(struct place place, const struct fields *fields, bool is_immutable, struct err *err) {
    DEFER(fields_free) struct fields copy = fields_empty();
    buf_put(&copy.lines, buf_slice(&fields->lines));
    copy.count = fields->count;
    copy.is_immutable = is_immutable;
    task_spend(fields->lines.len);
    return place_fields(place, &copy, err);
}

result fields_place_copy(struct place place, const struct fields *fields, struct err *err) {
    return place_copy(place, fields, true, err);
}

static result fields_of(struct value handle, struct fields **out, struct err *err) {
    void *object = NULL;
    TRY(value_resource(handle, &fields_resource, &object, err));
    *out = object;
    return OK;
}

result fields_take(struct value handle, struct fields *out, struct err *err) {
    DEFER(freep) struct fields *taken = NULL;
    TRY(fields_of(handle, &taken, err));
    fields_free(out);
    *out = *taken;
    return OK;
}

// A method's receiver and its first argument.
struct named {
    struct fields *fields;
    struct slice name;
    struct buf spare;
};

static void named_free(struct named *named) {
    buf_free(&named->spare);
}

static result read_name(struct value value, struct named *named, struct err *err) {
    named->spare.limit = HTTP_HEAD_MAX_BYTES;
    TRY(value_string(value, &named->spare, &named->name, err));
    REQUIRE(named->name.len <= HTTP_HEAD_MAX_BYTES, err, ERR_TRAP, "a header is larger than the limit of %zu bytes",
            HTTP_HEAD_MAX_BYTES);
    return task_step(BYTE_COST_NS * (named->name.len + named->fields->lines.len), err);
}

static result read_named(const struct host_call *call, struct named *named, struct err *err) {
    TRY(fields_of(host_argument(call, 0), &named->fields, err));
    return read_name(host_argument(call, 1), named, err);
}

static enum verdict judge_name(const struct named *named) {
    if (named->fields->is_immutable) {
        return IMMUTABLE;
    }
    if (!http_is_token(named->name)) {
        return INVALID_SYNTAX;
    }
    return is_forbidden(named->name) ? FORBIDDEN : ACCEPTED;
}

// header-error has no case for a limit, so that ends the call.
static result add_value(struct fields *fields, struct slice name, struct value bytes, enum verdict *verdict,
                        struct err *err) {
    struct slice value;
    TRY(value_bytes(bytes, &value, err));
    REQUIRE(fields->count < HTTP_HEADERS_MAX && fields->lines.len + name.len + value.len + 2 <= HTTP_HEAD_MAX_BYTES,
            err, ERR_TRAP, "the guest made a list of headers beyond the limits of %d headers and %zu bytes",
            HTTP_HEADERS_MAX, HTTP_HEAD_MAX_BYTES);
    if (http_is_field_value(value)) {
        add(fields, name, value);
    } else {
        *verdict = INVALID_SYNTAX;
    }
    return task_step(0, err);
}

static struct place place_verdict(struct place place, enum verdict verdict) {
    return verdict == ACCEPTED ? place_case(place, CASE_OK) : place_case(place_case(place, CASE_ERROR), verdict);
}

static result fields_construct(const struct host_call *call, struct err *err) {
    struct fields fields = fields_empty();
    return place_fields(call->result, &fields, err);
}

static result fields_from_list(const struct host_call *call, struct err *err) {
    DEFER(fields_free) struct fields fields = fields_empty();
    DEFER(named_free) struct named named = {&fields};
    struct value_list entries;
    TRY(value_list(host_argument(call, 0), &entries, err));
    enum verdict verdict = ACCEPTED;
    for (uint32_t i = 0; i < entries.count && verdict == ACCEPTED; i++) {
        struct value entry = value_element(entries, i);
        TRY(read_name(value_field(entry, 0), &named, err));
        verdict = judge_name(&named);
        TRY(verdict == ACCEPTED ? add_value(&fields, named.name, value_field(entry, 1), &verdict, err) : OK);
    }
    struct place ok = place_verdict(call->result, verdict);
    return verdict == ACCEPTED ? place_fields(ok, &fields, err) : OK;
}

// Copies the entries that have this name, or those that have not.
static struct fields filter(const struct named *named, bool keeps_named) {
    struct fields kept = fields_empty();
    for (struct slice rest = buf_slice(&named->fields->lines), name, value; http_headers_take(&rest, &name, &value);) {
        if (slice_equal_nocase(name, named->name) == keeps_named) {
            add(&kept, name, value);
        }
    }
    return kept;
}

static result fields_get(const struct host_call *call, struct err *err) {
    DEFER(named_free) struct named named = {0};
    TRY(read_named(call, &named, err));
    // The name lies in guest memory, which making room for the answer may move.
    DEFER(fields_free) struct fields found = filter(&named, true);
    TRY(buf_finish(&found.lines, "a list of headers", err));
    struct place_list list;
    TRY(place_list(call->result, found.count, &list, err));
    uint32_t index = 0;
    for (struct slice rest = buf_slice(&found.lines), name, value; http_headers_take(&rest, &name, &value);) {
        TRY(place_bytes(place_element(list, index++), value, err));
    }
    return OK;
}

static result fields_has(const struct host_call *call, struct err *err) {
    DEFER(named_free) struct named named = {0};
    TRY(read_named(call, &named, err));
    DEFER(fields_free) struct fields found = filter(&named, true);
    place_bool(call->result, found.count);
    return OK;
}

// `values` is empty for `delete`. A refusal changes nothing.
static result replace(const struct host_call *call, struct value_list values, struct err *err) {
    DEFER(named_free) struct named named = {0};
    TRY(read_named(call, &named, err));
    enum verdict verdict = judge_name(&named);
    DEFER(fields_free) struct fields changed = filter(&named, false);
    for (uint32_t i = 0; i < values.count && verdict == ACCEPTED; i++) {
        TRY(add_value(&changed, named.name, value_element(values, i), &verdict, err));
    }
    place_verdict(call->result, verdict);
    if (verdict == ACCEPTED) {
        TRY(fields_finish(&changed, err));
        struct fields old = *named.fields;
        *named.fields = changed;
        changed = old;
    }
    return OK;
}

static result fields_set(const struct host_call *call, struct err *err) {
    struct value_list values;
    TRY(value_list(host_argument(call, 2), &values, err));
    return replace(call, values, err);
}

static result fields_delete(const struct host_call *call, struct err *err) {
    return replace(call, (struct value_list){0}, err);
}

static result fields_append(const struct host_call *call, struct err *err) {
    DEFER(named_free) struct named named = {0};
    TRY(read_named(call, &named, err));
    enum verdict verdict = judge_name(&named);
    TRY(verdict == ACCEPTED ? add_value(named.fields, named.name, host_argument(call, 2), &verdict, err) : OK);
    place_verdict(call->result, verdict);
    return fields_finish(named.fields, err);
}

static result fields_entries(const struct host_call *call, struct err *err) {
    struct fields *fields = NULL;
    TRY(fields_of(host_argument(call, 0), &fields, err));
    struct place_list list;
    TRY(place_list(call->result, fields->count, &list, err));
    uint32_t index = 0;
    for (struct slice rest = buf_slice(&fields->lines), name, value; http_headers_take(&rest, &name, &value);) {
        struct place entry = place_element(list, index++);
        TRY(place_string(place_field(entry, 0), name, err));
        TRY(place_bytes(place_field(entry, 1), value, err));
    }
    return OK;
}

static result fields_clone(const struct host_call *call, struct err *err) {
    struct fields *fields = NULL;
    TRY(fields_of(host_argument(call, 0), &fields, err));
    return place_copy(call->result, fields, false, err);
}

#define CHANGES(parameters) "(borrow<fields>, string" parameters ") -> result<_, " HEADER_ERROR ">"

const struct host_interface web_fields = {
    WEB_TYPES,
    WASI_FUNCTIONS({"[constructor]fields", "() -> own<fields>", fields_construct},
                   {"[static]fields.from-list", "(" ENTRIES ") -> result<own<fields>, " HEADER_ERROR ">",
                    fields_from_list, .may_wait = true},
                   {"[method]fields.get", "(borrow<fields>, string) -> list<list<u8>>", fields_get, .may_wait = true},
                   {"[method]fields.has", "(borrow<fields>, string) -> bool", fields_has, .may_wait = true},
                   {"[method]fields.set", CHANGES(", list<list<u8>>"), fields_set, .may_wait = true},
                   {"[method]fields.delete", CHANGES(""), fields_delete, .may_wait = true},
                   {"[method]fields.append", CHANGES(", list<u8>"), fields_append, .may_wait = true},
                   {"[method]fields.entries", "(borrow<fields>) -> " ENTRIES, fields_entries, .may_wait = true},
                   {"[method]fields.clone", "(borrow<fields>) -> own<fields>", fields_clone}),
    WASI_RESOURCES(&fields_resource),
};
