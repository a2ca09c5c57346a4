// Prometheus's text format, version 0.0.4. All samples of a metric must stand together, so each metric takes a pass of
// its own over the tenants or the apps.

#include "enclave/monitor/formats.h"
#include "enclave/monitor/readings.h"
#include "enclave/platform/platform.h"

#include <inttypes.h>
#include <stdio.h>

#define SAMPLE_COST_NS 400
#define US_PER_S 1000000

struct family {
    const struct level *level;
    const char *metric;
    const char *type;
    const char *help;
    size_t index;  // of its measure
    // Returns how many samples it has written.
    size_t (*put)(struct buf *out, const struct family *family, const struct reading *reading);
};

static bool ends_with(const char *text, const char *end) {
    struct slice rest = slice_from_text(text);
    return slice_skip_suffix(&rest, end);
}

// All of a sample but its value. `label` is one more, or NULL.
static void put_series(struct buf *out, const struct family *family, const char *suffix, const struct reading *reading,
                       const char *label, const char *label_value) {
    const char *const labels[][2] = {
        {"tenant", reading->tenant.text}, {"app", reading->app.text}, {label, label_value}};
    buf_printf(out, "%s%s%s", family->level->prefix, family->metric, suffix);
    char separator = '{';
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (labels[i][0] && *labels[i][1]) {
            buf_printf(out, "%c%s=\"%s\"", separator, labels[i][0], labels[i][1]);
            separator = ',';
        }
    }
    buf_put_text(out, separator == ',' ? "} " : " ");
}

static void put_count(struct buf *out, uint64_t count) {
    buf_put_decimal(out, count);
    buf_put_u8(out, '\n');
}

struct seconds {
    char text[sizeof "18446744073709.551615"];
};

// Without zeros at the end, as queries spell a bucket's bound.
static struct seconds seconds_of(uint64_t us) {
    struct seconds seconds;
    size_t len =
        (size_t)snprintf(seconds.text, sizeof seconds.text, "%" PRIu64 ".%06" PRIu64, us / US_PER_S, us % US_PER_S);
    while (seconds.text[len - 1] == '0') {
        len--;
    }
    seconds.text[len - (seconds.text[len - 1] == '.')] = '\0';
    return seconds;
}

static size_t put_measure(struct buf *out, const struct family *family, const struct reading *reading) {
    put_series(out, family, "", reading, NULL, NULL);
    if (ends_with(family->level->measures[family->index].key, "_microseconds")) {
        buf_printf(out, "%s\n", seconds_of(reading->values[family->index]).text);
    } else {
        put_count(out, reading->values[family->index]);
    }
    return 1;
}

static size_t put_waiting(struct buf *out, const struct family *family, const struct reading *reading) {
    for (enum wait_cause cause = 0; cause < WAIT_CAUSE_COUNT; cause++) {
        put_series(out, family, "", reading, "cause", wait_cause_name(cause));
        put_count(out, reading->waiting[cause]);
    }
    return WAIT_CAUSE_COUNT;
}

static size_t put_latencies(struct buf *out, const struct family *family, const struct reading *reading) {
    uint64_t count = 0;
    for (size_t i = 0; i <= LATENCY_BOUND_COUNT; i++) {
        struct seconds bound = i < LATENCY_BOUND_COUNT ? seconds_of(latency_bounds_us[i]) : (struct seconds){"+Inf"};
        count += reading->latencies.counts[i];
        put_series(out, family, "_bucket", reading, "le", bound.text);
        put_count(out, count);
    }
    put_series(out, family, "_sum", reading, NULL, NULL);
    buf_printf(out, "%s\n", seconds_of(reading->latencies.sum_ns / NS_PER_US).text);
    put_series(out, family, "_count", reading, NULL, NULL);
    put_count(out, count);
    return LATENCY_BOUND_COUNT + 3;
}

static result write_family(const struct tenant *viewer, const struct family *family,
                           const struct monitor_output *output, struct err *err) {
    const char *prefix = family->level->prefix;
    struct reading reading = {0};
    for (bool is_first = true; family->level->next(viewer, &reading); is_first = false) {
        if (is_first) {
            buf_printf(output->text, "# HELP %s%s %s\n# TYPE %s%s %s\n", prefix, family->metric, family->help, prefix,
                       family->metric, family->type);
        }
        TRY(output->step(output->context, family->put(output->text, family, &reading) * SAMPLE_COST_NS, err));
    }
    return OK;
}

static result write_level(const struct tenant *viewer, const struct level *level, const struct monitor_output *output,
                          struct err *err) {
    for (size_t i = 0; i < level->measure_count; i++) {
        const struct measure *measure = &level->measures[i];
        const char *type = ends_with(measure->metric, "_total") ? "counter" : "gauge";
        TRY(write_family(viewer, &(struct family){level, measure->metric, type, measure->help, i, put_measure}, output,
                         err));
    }
    const struct family waiting = {level, "tasks_waiting", "gauge",
                                   "Tasks that are not running, by what they wait for.", .put = put_waiting};
    const struct family latencies = {level, "call_duration_seconds", "histogram",
                                     "From a call's place in the queue to its end.", .put = put_latencies};
    TRY(write_family(viewer, &waiting, output, err));
    return level->has_latencies ? write_family(viewer, &latencies, output, err) : OK;
}

result monitor_write_prometheus(const struct tenant *viewer, const struct monitor_output *output, struct err *err) {
    buf_printf(output->text,
               "# HELP cloister_info What runs. Only sgx protects anything from the machine's owner.\n"
               "# TYPE cloister_info gauge\n"
               "cloister_info{version=\"" CLOISTER_VERSION "\",wasmtime=\"" CLOISTER_WASMTIME_VERSION
               "\",platform=\"%s\"} 1\n",
               platform_name());
    TRY(write_level(viewer, &readings_of_server, output, err));
    TRY(write_level(viewer, &readings_of_tenants, output, err));
    return write_level(viewer, &readings_of_apps, output, err);
}
