#include "enclave/monitor/formats.h"
#include "enclave/monitor/readings.h"
#include "enclave/platform/tally.h"
#include "wire/json_write.h"

#include <inttypes.h>

#define READING_COST_NS (2 * NS_PER_US)

static void put_reading(struct buf *out, const struct level *level, const struct reading *reading) {
    const char *name = *reading->app.text ? reading->app.text : reading->tenant.text;
    buf_put_u8(out, '{');
    if (*name) {
        json_member_text(out, "name", name);
    }
    for (size_t i = 0; i < level->measure_count; i++) {
        json_member_u64(out, level->measures[i].key, reading->values[i]);
    }
    if (level->has_latencies) {
        json_member_u64(out, "call_microseconds", reading->latencies.sum_ns / NS_PER_US);
    }
    json_key(out, "waiting");
    json_open(out, '{');
    for (enum wait_cause cause = 0; cause < WAIT_CAUSE_COUNT; cause++) {
        json_member_u64(out, wait_cause_name(cause), reading->waiting[cause]);
    }
    buf_put_text(out, "}}");
}

// Commas are written here, since a step may have taken away the bytes by which json_write.h would judge.
static result write_list(const struct tenant *viewer, const struct level *level, const struct monitor_output *output,
                         struct err *err) {
    buf_printf(output->text, ",\"%s\":[", level->key);
    struct reading reading = {0};
    for (const char *separator = ""; level->next(viewer, &reading); separator = ",") {
        buf_put_text(output->text, separator);
        put_reading(output->text, level, &reading);
        TRY(output->step(output->context, READING_COST_NS, err));
    }
    buf_put_u8(output->text, ']');
    return OK;
}

result monitor_write_json(const struct tenant *viewer, const struct monitor_output *output, struct err *err) {
    buf_printf(output->text, "{\"at_microseconds\":%" PRIu64,
               readings_microseconds(viewer, task_now_ns() - tally.started_ns));
    struct reading server = {0};
    if (readings_of_server.next(viewer, &server)) {
        json_key(output->text, readings_of_server.key);
        put_reading(output->text, &readings_of_server, &server);
    }
    TRY(write_list(viewer, &readings_of_tenants, output, err));
    TRY(write_list(viewer, &readings_of_apps, output, err));
    buf_put_u8(output->text, '}');
    return OK;
}
