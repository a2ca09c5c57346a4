#include "cli/commands.h"
#include "cli/evidence.h"
#include "cli/kit/output.h"
#include "cli/kit/prompt.h"
#include "cli/kit/session.h"
#include "client/credentials.h"
#include "local/text.h"
#include "wire/json_write.h"

#include <string.h>

#define BODY_MAX_BYTES MIB

static void put_text(struct buf *out, const char *text) {
    text_put_safe(out, slice_from_text(*text ? text : "(none)"));
}

// `previous` is NULL if the earlier settings are not known. Returns whether this one has changed.
static bool describe_setting(struct buf *out, const char *name, struct json_object *current,
                             struct json_object *previous) {
    bool has_changed = previous && strcmp(document_text(current, name), document_text(previous, name)) != 0;
    buf_put_text(out, has_changed ? "* " : "  ");
    put_text(out, name);
    buf_put_text(out, ": ");
    put_text(out, document_text(current, name));
    if (has_changed) {
        buf_put_text(out, "\n    CHANGED from ");
        put_text(out, document_text(previous, name));
    }
    buf_put_u8(out, '\n');
    return has_changed;
}

// Describes the settings that `names` has and `skipped` has not.
static bool describe_settings(struct buf *out, struct json_object *names, struct json_object *skipped,
                              struct json_object *state) {
    bool has_changed = false;
    if (!json_object_is_type(names, json_type_object)) {
        return false;
    }
    struct json_object_iter member;
    json_object_object_foreachC(names, member) {
        if (!document_member(skipped, member.key)) {
            has_changed |= describe_setting(out, member.key, document_member(state, "settings"),
                                            document_member(state, "previous_settings"));
        }
    }
    return has_changed;
}

static result show_changes(struct json_object *state, struct err *err) {
    DEFER(buf_free) struct buf out = buf_with_limit(OUTPUT_MAX_BYTES);
    struct json_object *current = document_member(state, "settings");
    struct json_object *previous = document_member(state, "previous_settings");
    buf_printf(&out, "The tenant %s is %s: ", PRINTABLE(slice_from_text(document_text(state, "tenant"))),
               PRINTABLE(slice_from_text(document_text(state, "state"))));
    put_text(&out, document_text(state, "reason"));
    buf_put_text(&out, ".\nThe server now runs with:\n");
    bool has_changed = describe_settings(&out, current, NULL, state);
    has_changed |= describe_settings(&out, previous, current, state);
    if (!previous) {
        buf_put_text(&out, "The earlier settings cannot be read, so any of these may have changed.\n");
    } else if (!has_changed) {
        buf_put_text(&out, "These are as before, so it is the image, the machine or its sealing key that differs.\n");
    }
    buf_put_text(&out, "Recovering gives this server the key to your apps, secrets and data. Whoever holds a root in\n"
                       "egress_roots can pose as any server that your apps connect to.\n");
    return output_write(stderr, &out, err);
}

static result write_request(const char *token_file, struct json_object *state, struct buf *body, struct err *err) {
    json_open(body, '{');
    // The operator's own state has no share: the admin token opens it.
    if (document_member(state, "recovery_share")) {
        REQUIRE(*token_file, err, ERR_UNAUTHENTICATED, "name the tenant's secret with --token-file");
        DEFER(token_wipe) struct token shared = {0};
        TRY(credentials_answer_share(token_file, document_text(state, "recovery_share"), &shared, err));
        json_member_text(body, "shared_secret", shared.text);
    }
    json_key(body, "settings");
    buf_put_text(body, json_object_to_json_string_ext(document_member(state, "settings"), JSON_C_TO_STRING_PLAIN));
    json_close(body, '}');
    return buf_finish(body, "the request", err);
}

// On a connection of its own: the server does not wait for someone who thinks.
static result recover(const struct args *args, const struct pins *confirmed, const struct buf *body, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/state/recover", "", "");
    DEFER(session_close) struct session session = {.confirmed = confirmed};
    struct client_request request = {.method = "POST", .json = buf_slice(body)};
    TRY(session_ask(&session, args, request, &target, err));
    buf_printf(&session.text, "Recovered the tenant %s\n", document_text(session.reply, "tenant"));
    return session_print(&session, err);
}

static result unlock(const struct args *args, const struct pins *confirmed, bool has_agreed, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/state", "", "");
    DEFER(session_close) struct session session = {.confirmed = confirmed};
    TRY(session_ask(&session, args, (struct client_request){.method = "GET"}, &target, err));
    struct json_object *state = session.reply;
    if (!document_member(state, "reason")) {
        buf_printf(&session.text, "The tenant %s is not locked\n", document_text(state, "tenant"));
        return session_print(&session, err);
    }
    REQUIRE(document_member(state, "recovery_share") || !strcmp(document_text(state, "tenant"), "operator"), err,
            ERR_IO, "there is nothing that the recovery key could open: %s", document_text(state, "reason"));
    DEFER(buf_free) struct buf body = buf_with_limit(BODY_MAX_BYTES);
    TRY(write_request(session.destination.profile.token_file.text, state, &body, err));
    TRY(show_changes(state, err));
    TRY(has_agreed ? OK : prompt_confirm(args, "Recover?", err));
    return recover(args, confirmed, &body, err);
}

// No token is sent before the user has accepted what the server attests, and then only to a server that attests that.
result command_recover(const struct args *args, struct err *err) {
    DEFER(destination_free) struct destination destination = {0};
    DEFER(attestation_free) struct attestation seen = {0};
    bool has_changed = false;
    TRY(destination_find(args, NULL, NULL, &destination, err));
    TRY(destination_require_pin(&destination, err));
    TRY(destination_inspect(&destination, NULL, &seen, err));
    TRY(evidence_review(args, &destination, &seen, &has_changed, err));
    TRY(unlock(args, seen.is_unchecked ? NULL : &seen.pins, has_changed, err));
    if (!has_changed) {
        return OK;
    }
    struct path file;
    TRY(destination_save(&destination, &seen, &file, err));
    return output_printf(stderr, err, "Updated %s\n", file.text);
}
