#include "cli/commands.h"
#include "cli/kit/output.h"
#include "cli/kit/screen.h"
#include "cli/kit/session.h"
#include "cli/top_frame.h"

// So that a live display does not start with a long blank.
#define FIRST_INTERVAL_MAX_MS 250

static result take_reading(struct session *session, struct err *err) {
    TRY(client_is_reusable(session->client) ? OK : session_reconnect(session, err));
    struct client_request request = {.method = "GET", .target = SLICE("/v1/activity")};
    struct slice reply = {0};
    TRY(session_check(session, client_request(session->client, &request, &reply, err), err));
    return session_keep_reply(session, reply, err);
}

static result show(struct session *session, bool is_live, bool is_first, struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    if (args_text(session->args, "json")) {
        const char *json = json_object_to_json_string_ext(session->reply, JSON_C_TO_STRING_PLAIN);
        REQUIRE_MEMORY(json, err);
        return output_printf(stdout, err, "%s\n", json);
    }
    // Sorting is for show: the next rates need the server's order.
    DEFER(json_object_putp) struct json_object *frame = NULL;
    REQUIRE_MEMORY(json_object_deep_copy(session->reply, &frame, NULL) == 0, err);
    TRY(top_frame_put(&text, frame, is_live ? screen_rows() : SIZE_MAX, err));
    if (is_live) {
        return screen_draw(&text, err);
    }
    TRY(is_first ? OK : output_printf(stdout, err, "\n"));
    return output_write(stdout, &text, err);
}

// `frames` is 0 for no end.
static result watch(struct session *session, uint64_t frames, bool is_live, struct err *err) {
    uint64_t interval_ms = args_number(session->args, "interval");
    for (uint64_t shown = 0; !frames || shown < frames; shown++) {
        if (!screen_wait(is_live && !shown ? min_u64(interval_ms, FIRST_INTERVAL_MAX_MS) : interval_ms)) {
            break;
        }
        DEFER(json_object_putp) struct json_object *before = TAKE(session->reply);
        TRY(take_reading(session, err));
        top_frame_add_rates(session->reply, before);
        TRY(show(session, is_live, !shown, err));
    }
    return OK;
}

result command_top(const struct args *args, struct err *err) {
    DEFER(session_close) struct session session = {0};
    TRY(session_open(&session, args, SESSION_MANAGES, err));
    TRY(take_reading(&session, err));
    bool has_screen = screen_is_available() && !args_text(args, "json");
    uint64_t frames = args_text(args, "frames") ? args_number(args, "frames") : !has_screen;
    bool is_live = has_screen && !frames;
    if (is_live) {
        screen_open();
    }
    result watched = watch(&session, frames, is_live, err);
    screen_close();
    return watched;
}
