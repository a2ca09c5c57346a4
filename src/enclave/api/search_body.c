#include "enclave/api/search_body.h"

#include "enclave/api/outflow.h"
#include "enclave/task/sliced.h"

// With the options, and a kind for each pattern.
#define FRAMED_MAX_BYTES (SEARCH_QUERY_MAX_BYTES + CONTROL_MAX_BYTES + 2 * SEARCH_PATTERNS_MAX)
#define BATCH_MAX_BYTES GIB

void search_body_free(struct search_body *body) {
    control_free(&body->options);
    buf_free(&body->patterns);
}

static result add_pattern(struct search_body *body, struct slice pattern, struct err *err) {
    buf_put_prefixed(&body->patterns, pattern);
    TRY(buf_finish(&body->patterns, "the list of patterns", err));
    return task_step(sliced_copy_cost_ns(pattern.len), err);
}

static result take_patterns(struct search_body *body, struct json_object *list, struct err *err) {
    REQUIRE(json_object_is_type(list, json_type_array), err, ERR_MALFORMED, "patterns must be a list of strings");
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        struct slice pattern;
        REQUIRE(control_text(json_object_array_get_idx(list, i), &pattern), err, ERR_MALFORMED,
                "patterns must be a list of strings");
        TRY(add_pattern(body, pattern, err));
    }
    return OK;
}

static result take_report(struct json_object *value, enum search_mode *mode, struct err *err) {
    static const char *const names[] = {[SEARCH_LINES] = "lines",
                                        [SEARCH_COUNT] = "counts",
                                        [SEARCH_ANY] = "names",
                                        [SEARCH_OCCURRENCES] = "occurrences"};
    struct slice text;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (control_text(value, &text) && slice_is(text, names[i])) {
            *mode = (enum search_mode)i;
            return OK;
        }
    }
    return FAIL(err, ERR_MALFORMED, "report must be 'lines', 'counts', 'names' or 'occurrences'");
}

static bool *flag_named(struct search_query *query, struct slice name) {
    const struct {
        const char *name;
        bool *flag;
    } flags[] = {{"fixed", &query->is_fixed},
                 {"ignore_case", &query->ignores_case},
                 {"words", &query->is_word},
                 {"line_numbers", &query->wants_line_numbers}};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (slice_is(name, flags[i].name)) {
            return flags[i].flag;
        }
    }
    return NULL;
}

static result take_option(struct search_body *body, struct slice name, struct json_object *value, struct err *err) {
    struct search_query *query = &body->order.query;
    bool *flag = flag_named(query, name);
    if (flag) {
        REQUIRE(json_object_is_type(value, json_type_boolean), err, ERR_MALFORMED, "%s must be true or false",
                PRINTABLE(name));
        *flag = json_object_get_boolean(value);
    } else if (slice_is(name, "max_count")) {
        REQUIRE(control_u64(value, &query->max_count), err, ERR_MALFORMED, "max_count must be a whole number");
    } else if (slice_is(name, "batch_bytes")) {
        REQUIRE(control_u64(value, &body->order.batch_bytes) && body->order.batch_bytes <= BATCH_MAX_BYTES, err,
                ERR_MALFORMED, "batch_bytes must be a whole number up to %zu", BATCH_MAX_BYTES);
    } else if (slice_is(name, "prefix")) {
        REQUIRE(control_text(value, &body->order.prefix), err, ERR_MALFORMED, "prefix must be a string");
    } else if (slice_is(name, "report")) {
        return take_report(value, &query->mode, err);
    } else {
        REQUIRE(slice_is(name, "patterns"), err, ERR_MALFORMED, "a search has no option '%s'", PRINTABLE(name));
        return take_patterns(body, value, err);
    }
    return OK;
}

static result take_options(struct search_body *body, struct err *err) {
    CONTROL_EACH(member, body->options) {
        TRY(take_option(body, slice_from_text(member.key), member.val, err));
    }
    return OK;
}

static bool take_frame(struct slice *frames, enum frame_kind expected, struct slice *contents) {
    uint8_t kind = 0;
    return slice_take_u8(frames, &kind) && kind == expected && slice_take_prefixed(frames, contents);
}

static result read_frames(struct api_request *request, struct search_body *body, struct err *err) {
    DEFER(buf_free) struct buf whole = buf_with_limit(FRAMED_MAX_BYTES);
    TRY(exchange_read_all(request->exchange, &whole, err));
    struct slice frames = buf_slice(&whole);
    struct slice contents;
    REQUIRE(take_frame(&frames, FRAME_OPTIONS, &contents), err, ERR_MALFORMED, "the body must start with an O frame");
    REQUIRE(contents.len <= CONTROL_MAX_BYTES, err, ERR_LIMIT, "the O frame is larger than the limit of %zu bytes",
            CONTROL_MAX_BYTES);
    TRY(control_parse(contents, &body->options, err));
    TRY(take_options(body, err));
    while (frames.len) {
        REQUIRE(take_frame(&frames, FRAME_PATTERN, &contents), err, ERR_MALFORMED,
                "only whole P frames may follow the O frame");
        TRY(add_pattern(body, contents, err));
    }
    return OK;
}

static result read_json(struct api_request *request, struct search_body *body, struct err *err) {
    TRY(api_read_control(request, &body->options, err));
    TRY(take_options(body, err));
    REQUIRE(json_object_object_get(body->options, "patterns"), err, ERR_MALFORMED,
            "a search needs a body such as {\"patterns\":[\"word\"]}");
    return OK;
}

result search_body_read(struct api_request *request, struct search_body *out, struct err *err) {
    out->patterns = buf_with_limit(SEARCH_QUERY_MAX_BYTES);
    struct slice type = {0};
    bool is_framed =
        http_head_find(exchange_head(request->exchange), "content-type", &type) && slice_is_nocase(type, FRAMES_TYPE);
    TRY(is_framed ? read_frames(request, out, err) : read_json(request, out, err));
    out->order.query.patterns = buf_slice(&out->patterns);
    return OK;
}
