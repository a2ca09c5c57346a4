#include "cli/top_frame.h"

#include "cli/kit/table.h"
#include "cli/kit/units.h"

#include <inttypes.h>
#include <stdio.h>

// The server's two lines, and for each table a blank line, its heading and the note of what was left out.
#define FIXED_ROWS 9
#define US_PER_S 1e6

struct cell {
    char text[32];
};

// A counter that has gone down was started again, with its app or with the enclave.
static double growth(struct json_object *now, struct json_object *before, const char *key) {
    uint64_t count = document_number(now, key);
    uint64_t earlier = document_number(before, key);
    return (double)(count >= earlier ? count - earlier : count);
}

static struct cell rounded(double number) {
    struct cell cell;
    (void)snprintf(cell.text, sizeof cell.text, "%.*f", number > 0 && number < 1 ? 2 : 1, number);
    return cell;
}

static void add_ratio(struct json_object *row, const char *key, double amount, double base) {
    struct json_object *value = base > 0 ? json_object_new_double_s(amount / base, rounded(amount / base).text) : NULL;
    if (json_object_object_add(row, key, value) != 0) {
        json_object_put(value);
    }
}

static void add_rates(struct json_object *now, struct json_object *before, double seconds) {
    if (!json_object_is_type(now, json_type_object)) {
        return;
    }
    add_ratio(now, "cpu_percent", 100 * growth(now, before, "cpu_microseconds") / US_PER_S, seconds);
    add_ratio(now, "calls_per_second", growth(now, before, "calls"), seconds);
    if (document_member(now, "errors")) {
        add_ratio(now, "errors_per_second", growth(now, before, "errors"), seconds);
        add_ratio(now, "mean_call_milliseconds", growth(now, before, "call_microseconds") / 1000,
                  growth(now, before, "calls"));
    }
}

// Both lists are in the order of their names.
static void add_rates_to_list(struct json_object *now, struct json_object *before, double seconds) {
    for (size_t i = 0, earlier = 0; i < document_count(now); i++) {
        const char *name = document_text(document_item(now, i), "name");
        int order = 1;
        while (earlier < document_count(before) &&
               (order = strcmp(document_text(document_item(before, earlier), "name"), name)) < 0) {
            earlier++;
        }
        add_rates(document_item(now, i), order ? NULL : document_item(before, earlier), seconds);
    }
}

void top_frame_add_rates(struct json_object *now, struct json_object *before) {
    double seconds = growth(now, before, "at_microseconds") / US_PER_S;
    bool has_restarted = document_number(now, "at_microseconds") < document_number(before, "at_microseconds");
    before = has_restarted ? NULL : before;
    add_rates(document_member(now, "server"), document_member(before, "server"), seconds);
    add_rates_to_list(document_member(now, "tenants"), document_member(before, "tenants"), seconds);
    add_rates_to_list(document_member(now, "apps"), document_member(before, "apps"), seconds);
}

static struct cell rate_of(struct json_object *row, const char *key) {
    struct json_object *value = document_member(row, key);
    return value ? rounded(json_object_get_double(value)) : (struct cell){"-"};
}

static struct quantity_text number_of(struct json_object *row, const char *key, enum quantity quantity) {
    return quantity_format(quantity, document_number(row, key));
}

static int compare_rows(const void *left_item, const void *right_item) {
    static const char *const keys[] = {"cpu_percent", "calls_running", "memory_used_bytes"};
    struct json_object *left = *(struct json_object *const *)left_item;
    struct json_object *right = *(struct json_object *const *)right_item;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        double difference = json_object_get_double(document_member(right, keys[i])) -
                            json_object_get_double(document_member(left, keys[i]));
        if (difference < 0 || difference > 0) {
            return difference < 0 ? -1 : 1;
        }
    }
    return strcmp(document_text(left, "name"), document_text(right, "name"));
}

// Tasks that only wait for other tasks say nothing about what holds them all up.
static result add_waiting(struct table *table, struct json_object *row, struct err *err) {
    static const char *const causes[] = {"room", "cpu", "upstream", "disk", "compiler", "client", "poll"};
    DEFER(buf_free) struct buf text = buf_with_limit(KIB);
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        uint64_t count = document_number(document_member(row, "waiting"), causes[i]);
        if (count) {
            buf_printf(&text, "%s%s %" PRIu64, text.len ? ", " : "", causes[i], count);
        }
    }
    buf_put_text(&text, text.len ? "" : "-");
    buf_put_text(&text, document_number(row, "locked") ? " (locked)" : "");
    buf_put_text(&text, document_number(row, "suspended") ? " (suspended)" : "");
    buf_put_u8(&text, '\0');
    TRY(buf_finish(&text, "the output", err));
    table_add(table, (const char *)text.data);
    return OK;
}

static result put_list(struct buf *out, struct json_object *list, bool is_of_apps, size_t rows, struct err *err) {
    size_t count = document_count(list);
    if (!count) {
        return OK;
    }
    json_object_array_sort(list, compare_rows);
    DEFER(table_free) struct table table =
        table_new(is_of_apps ? "APP\tCPU%\tMEMORY\tCALLS/S\tERRORS/S\tMEAN MS\tRUNNING\tWAITING ON"
                             : "TENANT\tCPU%\tMEMORY\tCALLS/S\tRUNNING\tWAITING ON");
    for (size_t i = 0; i < min_u64(count, rows); i++) {
        struct json_object *row = document_item(list, i);
        table_add(&table, document_text(row, "name"));
        table_add(&table, rate_of(row, "cpu_percent").text);
        table_add(&table, number_of(row, "memory_used_bytes", QUANTITY_SIZE).text);
        table_add(&table, rate_of(row, "calls_per_second").text);
        if (is_of_apps) {
            table_add(&table, rate_of(row, "errors_per_second").text);
            table_add(&table, rate_of(row, "mean_call_milliseconds").text);
        }
        table_add(&table, number_of(row, "calls_running", QUANTITY_COUNT).text);
        TRY(add_waiting(&table, row, err));
        table_end_row(&table);
    }
    buf_put_text(out, out->len ? "\n" : "");
    TRY(table_put(out, &table, err));
    if (count > rows) {
        buf_printf(out, "and %zu more\n", count - rows);
    }
    return OK;
}

static void put_server(struct buf *out, struct json_object *server) {
    buf_printf(out, "CPU %s%%   memory %s of %s (peak %s)   longest stall %s ms\n", rate_of(server, "cpu_percent").text,
               number_of(server, "memory_used_bytes", QUANTITY_SIZE).text,
               number_of(server, "memory_budget_bytes", QUANTITY_SIZE).text,
               number_of(server, "memory_peak_bytes", QUANTITY_SIZE).text,
               rounded((double)document_number(server, "longest_stall_microseconds") / 1000).text);
    buf_printf(out,
               "Calls %s/s, %" PRIu64 " running, %" PRIu64 " queued   connections %" PRIu64 " in, %" PRIu64 " out\n",
               rate_of(server, "calls_per_second").text, document_number(server, "calls_running"),
               document_number(server, "calls_queued"), document_number(server, "inbound_connections"),
               document_number(server, "outbound_connections"));
}

result top_frame_put(struct buf *out, struct json_object *frame, size_t rows, struct err *err) {
    struct json_object *tenants = document_member(frame, "tenants");
    struct json_object *apps = document_member(frame, "apps");
    size_t room = max_u64(rows, FIXED_ROWS + 2) - FIXED_ROWS;
    size_t for_apps = min_u64(document_count(apps), room - min_u64(document_count(tenants), room / 2));
    if (document_member(frame, "server")) {
        put_server(out, document_member(frame, "server"));
    }
    TRY(put_list(out, tenants, false, room - for_apps, err));
    return put_list(out, apps, true, for_apps, err);
}
