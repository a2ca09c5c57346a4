// An owner's route for an app's log, as docs/logs.md gives it.

#include "attest/fields.h"
#include "enclave/api/handlers.h"
#include "enclave/api/outflow.h"
#include "enclave/clock/clock.h"
#include "wire/json_write.h"

#include <inttypes.h>

#define FOLLOWERS_MAX 8
// An empty line now and then keeps routers from forgetting the connection, and finds out that a client has vanished.
#define SILENCE_MAX_NS (30 * NS_PER_S)
#define LINE_COST_NS 500
#define BYTE_COST_NS 20

static const char *const stream_names[] = {
    [OUTPUT_STDOUT] = "stdout",
    [OUTPUT_STDERR] = "stderr",
    [OUTPUT_TRAP] = "trap",
    [OUTPUT_HTTP] = "http",
};

static result parse_query(struct slice query, bool *follows, struct err *err) {
    *follows = slice_is(query, "follow=1");
    REQUIRE(*follows || !query.len, err, ERR_MALFORMED, "the only query is follow=1, not '%s'", PRINTABLE(query));
    return OK;
}

static void put_line(struct buf *out, const struct output_line *line) {
    uint64_t time_ms = line->head.time_ns / NS_PER_MS;
    struct utc_text time = utc_format(time_ms / 1000);
    struct slice to_the_second = slice_from_text(time.text);
    slice_skip_suffix(&to_the_second, "Z");
    buf_printf(out, "{\"time\":\"%.*s.%03" PRIu64 "Z\"", (int)to_the_second.len, to_the_second.data, time_ms % 1000);
    json_member_text(out, "stream", stream_names[line->head.stream]);
    json_key(out, "text");
    json_string(out, slice_new(line->text, line->head.len));
    buf_put_text(out, "}\n");
}

// Only as far as the log goes now, since a guest can print faster than a client reads.
static result send_lines(const struct guest_output *output, struct output_position *position, struct outflow *outflow,
                         struct err *err) {
    for (uint64_t end = output->end.lines; position->lines < end;) {
        struct output_line line = {0};
        uint64_t dropped = guest_output_skip_dropped(output, position);
        if (dropped) {
            buf_printf(&outflow->pending, "{\"dropped\":%" PRIu64 "}\n", dropped);
        }
        if (guest_output_next(output, position, &line)) {
            clock_raise_floor();
            put_line(&outflow->pending, &line);
        }
        TRY(outflow_step(outflow, LINE_COST_NS + BYTE_COST_NS * (uint64_t)line.head.len, err));
    }
    return OK;
}

static result await_change(struct guest_output *output, struct outflow *outflow, struct err *err) {
    result woken = task_wait(&output->changed, task_now_ns() + SILENCE_MAX_NS, err);
    if (woken.code != ERR_TIMEOUT) {
        return woken;
    }
    buf_put_u8(&outflow->pending, '\n');
    return OK;
}

static result follow(struct app *app, struct outflow *outflow, struct err *err) {
    struct guest_output *output = &app->output;
    struct output_position position = {0};
    while (app->release && !exchange_wants_head_only(outflow->request->exchange)) {
        TRY(tenant_check_active(app->tenant, err));
        TRY(send_lines(output, &position, outflow, err));
        TRY(outflow_flush(outflow, err));
        TRY(app->release && position.lines == output->end.lines ? await_change(output, outflow, err) : OK);
    }
    return send_lines(output, &position, outflow, err);
}

result logs_get(struct api_request *request, struct err *err) {
    DEFER(app_dropp) struct app *app = NULL;
    bool follows = false;
    TRY(parse_query(request->exchange->query, &follows, err));
    TRY(api_hold_own_app(request, &app, err));
    struct guest_output *output = &app->output;
    REQUIRE(!follows || output->followers < FOLLOWERS_MAX, err, ERR_BUSY,
            "%d clients follow this app's log already, which is the limit", FOLLOWERS_MAX);
    struct outflow outflow = outflow_new(request, OUTFLOW_NDJSON);
    output->followers += follows;
    request->exchange->is_endless = follows;
    result sent =
        follows ? follow(app, &outflow, err) : send_lines(output, &(struct output_position){0}, &outflow, err);
    request->exchange->is_endless = false;
    output->followers -= follows;
    return outflow_finish(&outflow, sent,
                          app->release ? SLICE("{\"end\":\"complete\"}") : SLICE("{\"end\":\"removed\"}"), err);
}
