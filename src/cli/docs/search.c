#include "cli/docs/ask.h"
#include "cli/docs/commands.h"
#include "cli/docs/patterns.h"
#include "cli/docs/printer.h"
#include "cli/kit/output.h"

#include <inttypes.h>

// How the events are shown.
struct view {
    struct printer printer;
    enum cloister_report report;
    bool shows_names;
    bool shows_numbers;
    bool shows_offsets;
    struct buf name;  // of the current document
    bool is_inside_line;
    bool has_match;
};

static void view_free(struct view *view) {
    printer_free(&view->printer);
    buf_free(&view->name);
}

static result choose_report(const struct args *args, enum cloister_report *out, struct err *err) {
    static const char *const for_lines[] = {"extended-regexp", "ignore-case",        "word-regexp",
                                            "line-number",     "files-with-matches", "byte-offset"};
    if (args_text(args, "hex")) {
        for (size_t i = 0; i < COUNT_OF(for_lines); i++) {
            REQUIRE(!args_text(args, for_lines[i]), err, ERR_MALFORMED, "--hex does not go with --%s", for_lines[i]);
        }
        *out = CLOISTER_REPORT_OCCURRENCES;
    } else if (args_text(args, "files-with-matches")) {
        *out = CLOISTER_REPORT_NAMES;
    } else {
        *out = args_text(args, "count") ? CLOISTER_REPORT_COUNTS : CLOISTER_REPORT_LINES;
    }
    return OK;
}

static result make_query(const struct args *args, const struct patterns *patterns, struct cloister_query *query,
                         struct err *err) {
    REQUIRE(!args_text(args, "fixed-strings") || !args_text(args, "extended-regexp"), err, ERR_MALFORMED,
            "give either -E or -F");
    *query = (struct cloister_query){patterns->items, patterns->count, .max_count = args_number(args, "max-count"),
                                     .prefix = args_text(args, "prefix")};
    TRY(choose_report(args, &query->report, err));
    query->flags |= args_text(args, "fixed-strings") || args_text(args, "hex") ? CLOISTER_FIXED : 0;
    query->flags |= args_text(args, "ignore-case") ? CLOISTER_IGNORE_CASE : 0;
    query->flags |= args_text(args, "word-regexp") ? CLOISTER_WORDS : 0;
    query->flags |=
        args_text(args, "line-number") && query->report == CLOISTER_REPORT_LINES ? CLOISTER_LINE_NUMBERS : 0;
    return OK;
}

static void put_name(struct view *view) {
    struct printer *printer = &view->printer;
    if (printer->is_json || view->shows_names) {
        buf_put_text(&printer->out, printer->is_json ? "{\"document\":\"" : "");
        printer_put(printer, buf_slice(&view->name), true);
        buf_put_text(&printer->out, printer->is_json ? "\"," : ":");
    }
}

static void put_number(struct view *view, const char *key, uint64_t number) {
    struct printer *printer = &view->printer;
    if (printer->is_json) {
        buf_printf(&printer->out, "\"%s\":", key);
    }
    buf_put_decimal(&printer->out, number);
    buf_put_u8(&printer->out, printer->is_json ? ',' : ':');
}

static void end_line(struct view *view) {
    struct printer *printer = &view->printer;
    printer_put(printer, printer->is_json ? SLICE("") : SLICE("\n"), true);
    buf_put_text(&printer->out, printer->is_json ? "\"}\n" : "");
    view->is_inside_line = false;
}

static void put_line(struct view *view, const struct cloister_event *event) {
    if (!view->is_inside_line) {
        put_name(view);
        if (view->shows_numbers) {
            put_number(view, "line", event->number);
        }
        if (view->shows_offsets || view->printer.is_json) {
            put_number(view, "offset", event->offset);
        }
        buf_put_text(&view->printer.out, view->printer.is_json ? "\"text\":\"" : "");
        view->is_inside_line = true;
    }
    printer_put(&view->printer, slice_from_bytes(event->text), false);
    if (event->kind == CLOISTER_EVENT_LINE) {
        end_line(view);
    }
}

static void put_count(struct view *view, uint64_t count) {
    struct printer *printer = &view->printer;
    view->has_match = view->has_match || count;
    if (printer->is_json) {
        put_name(view);
        buf_printf(&printer->out, "\"count\":%" PRIu64 "}\n", count);
    } else if (view->report == CLOISTER_REPORT_NAMES) {
        printer_put(printer, buf_slice(&view->name), true);
        buf_put_u8(&printer->out, '\n');
    } else if (view->report != CLOISTER_REPORT_LINES) {
        put_name(view);
        buf_printf(&printer->out, "%" PRIu64 "\n", count);
    }
}

// Output gathers only while more is at hand, so no line waits for the next.
static result show_events(struct view *view, struct frames *frames, struct slice *statistics, struct err *err) {
    for (struct cloister_event event = {0};;) {
        bool is_idle = event.kind == CLOISTER_EVENT_NONE;
        TRY(printer_flush(&view->printer, is_idle, err));
        TRY(docs_next(frames, is_idle, &event, err));
        switch (event.kind) {
        case CLOISTER_EVENT_DOCUMENT:
            buf_clear(&view->name);
            buf_put(&view->name, slice_from_bytes(event.text));
            TRY(buf_finish(&view->name, "a document's name", err));
            break;
        case CLOISTER_EVENT_LINE_PART:
        case CLOISTER_EVENT_LINE:
            put_line(view, &event);
            break;
        case CLOISTER_EVENT_COUNT:
            put_count(view, event.number);
            break;
        case CLOISTER_EVENT_END:
            *statistics = slice_trim(slice_from_bytes(event.text));
            return OK;
        case CLOISTER_EVENT_NONE:
            break;
        }
    }
}

static double milliseconds(struct json_object *statistics, const char *key) {
    return (double)document_number(statistics, key) / 1000;
}

static result show_statistics(const struct args *args, struct slice json, struct err *err) {
    DEFER(json_object_putp) struct json_object *figures = NULL;
    TRY(document_parse(json, &figures, err));
    if (args_text(args, "json")) {
        TRY(output_printf(stdout, err, "{\"statistics\":%.*s}\n", (int)json.len, (const char *)json.data));
    }
    if (!args_text(args, "stats")) {
        return OK;
    }
    return output_printf(stderr, err,
                         "Matches         %" PRIu64 ", in %" PRIu64 " of %" PRIu64 " documents\n"
                         "Bytes           %" PRIu64 "\nBatches         %" PRIu64 "\nPeak footprint  %s\n"
                         "Load            %.2f ms\nDecrypt         %.2f ms\n"
                         "Search          %.2f ms\nTotal           %.2f ms\n",
                         document_number(figures, "matches"), document_number(figures, "matched_documents"),
                         document_number(figures, "documents"), document_number(figures, "bytes"),
                         document_number(figures, "batches"),
                         quantity_format(QUANTITY_SIZE, document_number(figures, "peak_footprint_bytes")).text,
                         milliseconds(figures, "load_us"), milliseconds(figures, "decrypt_us"),
                         milliseconds(figures, "search_us"), milliseconds(figures, "total_us"));
}

static result search(struct view *view, const struct args *args, const struct cloister_query *query, struct err *err) {
    DEFER(session_close) struct session session = {0};
    TRY(ask_prepare(&session, args, err));
    DEFER(frames_free) struct frames frames = {.client = session.client};
    TRY(session_check(&session, docs_search(&frames, args->operands[0], query, err), err));
    struct slice statistics = {0};
    result outcome = show_events(view, &frames, &statistics, err);
    // What came before a failure was checked, and is shown too.
    if (view->is_inside_line) {
        end_line(view);
    }
    TRY(printer_flush(&view->printer, true, err));
    TRY(outcome);
    return show_statistics(args, statistics, err);
}

result command_docs_search(const struct args *args, struct err *err) {
    DEFER(patterns_free) struct patterns patterns = {0};
    TRY(patterns_gather(args, &patterns, err));
    struct cloister_query query;
    TRY(make_query(args, &patterns, &query, err));
    DEFER(view_free) struct view view = {
        .printer = printer_new(args_text(args, "json")),
        .report = query.report,
        .shows_names = !args_text(args, "no-filename"),
        .shows_numbers = args_text(args, "line-number"),
        .shows_offsets = args_text(args, "byte-offset"),
        .name = buf_with_limit(DOCS_NAME_MAX_BYTES),
    };
    // With -m 0, grep reads nothing.
    if (query.max_count || !args_text(args, "max-count")) {
        TRY(search(&view, args, &query, err));
    }
    REQUIRE(view.has_match, err, ERR_NOT_FOUND, "%s", "");
    return OK;
}
