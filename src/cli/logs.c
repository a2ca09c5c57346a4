#include "cli/commands.h"
#include "cli/kit/session.h"
#include "client/transport.h"
#include "local/text.h"

#include <inttypes.h>

// Far above a line with every byte escaped.
#define RECORD_MAX_BYTES MIB

// A guest's tabs and CRLF are ordinary. Any other control character is shown as an escape.
static void put_guest_text(struct buf *out, struct json_object *value) {
    struct slice text = slice_new(json_object_get_string(value), (size_t)json_object_get_string_len(value));
    slice_skip_suffix(&text, "\r");
    for (struct slice part; slice_split(text, '\t', &part, &text);) {
        text_put_safe(out, part);
        buf_put_text(out, "    ");
    }
    text_put_safe(out, text);
}

static void describe_record(struct buf *out, struct json_object *record) {
    uint64_t dropped = document_number(record, "dropped");
    if (dropped) {
        buf_printf(out, "(%" PRIu64 " line%s dropped)\n", dropped, dropped == 1 ? " was" : "s were");
    } else if (document_member(record, "text")) {
        buf_printf(out, "%s %-6s ", PRINTABLE(slice_from_text(document_text(record, "time"))),
                   PRINTABLE(slice_from_text(document_text(record, "stream"))));
        put_guest_text(out, document_member(record, "text"));
        buf_put_u8(out, '\n');
    } else if (slice_is(slice_from_text(document_text(record, "end")), "removed")) {
        buf_put_text(out, "(the app has been removed)\n");
    }
}

static result take_record(struct session *session, struct slice line, struct err *err) {
    DEFER(json_object_putp) struct json_object *record = NULL;
    TRY(document_parse(line, &record, err));
    REQUIRE(!document_member(record, "error"), err, client_code_for_status(document_number(record, "status")), "%s",
            document_text(record, "error"));
    describe_record(&session->text, record);
    buf_put(&session->json, line);
    buf_put_u8(&session->json, '\n');
    return OK;
}

static result print_records(struct session *session, struct buf *received, struct err *err) {
    struct slice rest = buf_slice(received);
    for (struct slice line; slice_split(rest, '\n', &line, &rest);) {
        TRY(line.len ? take_record(session, line, err) : OK);
        TRY(session_print(session, err));
        buf_clear(&session->text);
        buf_clear(&session->json);
    }
    buf_drop(received, received->len - rest.len);
    return OK;
}

result command_logs(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target =
        session_target("/v1/apps/", args->operands[0], args_text(args, "follow") ? "/logs?follow=1" : "/logs");
    TRY(buf_finish(&target, "the app's name", err));
    DEFER(session_close) struct session session = {0};
    TRY(session_open(&session, args, SESSION_MANAGES, err));
    struct client_request request = {.method = "GET", .target = buf_slice(&target)};
    TRY(session_check(&session, client_start(session.client, &request, err), err));
    DEFER(buf_free) struct buf received = buf_with_limit(RECORD_MAX_BYTES);
    while (!client_has_reply(session.client)) {
        struct slice piece;
        TRY(client_read(session.client, TRANSPORT_WAIT_FOREVER, &piece, err));
        buf_put(&received, piece);
        TRY(buf_finish(&received, "a line of the log", err));
        TRY(print_records(&session, &received, err));
    }
    return OK;
}
