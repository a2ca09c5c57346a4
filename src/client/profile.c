#include "client/profile.h"

#include "client/client.h"
#include "client/collateral_source.h"
#include "local/text.h"
#include "wire/json_write.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define CURRENT_FILE "current"

void profile_free(struct profile *profile) {
    json_object_put(TAKE(profile->apps));
}

static result find_folder(struct path *out, struct err *err) {
    return file_user_folder("XDG_CONFIG_HOME", ".config", out, err);
}

static result find_file(const struct path *folder, const char *url, struct path *out, struct err *err) {
    struct authority server;
    TRY(client_parse_url(url, &server, err));
    char name[sizeof server.host + sizeof "_65535.json"];
    (void)snprintf(name, sizeof name, "%s_%hu.json", server.host, server.port);
    return path_join(out, folder->text, name, err);
}

static bool read_text(struct json_object *object, const char *key, char *out, size_t size) {
    return slice_to_text(slice_from_text(document_text(object, key)), out, size);
}

static result read_members(struct json_object *saved, struct profile *out, struct err *err) {
    struct trust *trust = &out->trust;
    struct pins *pins = &trust->pins;
    // A pin that is missing would accept anything.
    REQUIRE(pins_set_hex(pins->mrenclave, slice_from_text(document_text(saved, "mrenclave"))) &&
                pins_set_hex(pins->operator_id, slice_from_text(document_text(saved, "operator_id"))) &&
                read_text(saved, "settings", pins->settings, sizeof pins->settings) && *pins->settings,
            err, ERR_MALFORMED, "it lacks mrenclave, operator_id or settings");
    REQUIRE(read_text(saved, "collateral", trust->collateral.text, PATH_MAX) &&
                read_text(saved, "collateral_ca", trust->collateral_ca.text, PATH_MAX) &&
                read_text(saved, "token_file", out->token_file.text, PATH_MAX),
            err, ERR_MALFORMED, "a path is too long");
    trust->allows_simulated = document_flag(saved, "allow_simulated");
    struct json_object *statuses = document_member(saved, "accept_tcb");
    for (size_t i = 0; i < document_count(statuses); i++) {
        enum tcb_status status = TCB_UP_TO_DATE;
        REQUIRE(tcb_status_parse(slice_from_text(document_item_text(statuses, i)), &status), err, ERR_MALFORMED,
                "accept_tcb holds an unknown status");
        trust->accepted_tcb |= TCB_BIT(status);
    }
    out->apps = json_object_get(document_member(saved, "apps"));
    REQUIRE(json_object_is_type(out->apps, json_type_object), err, ERR_MALFORMED, "it lacks apps");
    struct json_object_iter app;
    json_object_object_foreachC(out->apps, app) {
        char hash[PINS_HEX_BYTES];
        REQUIRE(pins_set_hex(hash, slice_from_text(document_text(out->apps, app.key))), err, ERR_MALFORMED,
                "an app's hash is not 64 hex digits");
    }
    return OK;
}

static result read_profile(const char *path, struct profile *out, struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(PROFILE_MAX_BYTES);
    TRY(file_read(path, &text, err));
    DEFER(json_object_putp) struct json_object *saved = NULL;
    TRY(text_decode(&text, err));
    REQUIRE(!failed(document_parse(buf_slice(&text), &saved, err)), err, ERR_MALFORMED, "it is not a JSON object");
    return read_members(saved, out, err);
}

result profile_load(const char *url, struct profile *out, bool *is_found, struct err *err) {
    *is_found = false;
    if (url) {
        REQUIRE(slice_to_text(slice_from_text(url), out->url, sizeof out->url), err, ERR_LIMIT,
                "the URL is longer than the limit of %zu bytes", sizeof out->url - 1);
    }
    struct path folder;
    struct path file;
    if (failed(find_folder(&folder, err))) {
        return OK;  // with no home, nothing can have been saved
    }
    if (!url) {
        TRY(path_join(&file, folder.text, CURRENT_FILE, err));
        if (!file_exists(file.text)) {
            return OK;
        }
        TRY(file_read_word(file.text, out->url, sizeof out->url, err));
    }
    TRY(find_file(&folder, out->url, &file, err));
    *is_found = file_exists(file.text);
    REQUIRE(!*is_found || !failed(read_profile(file.text, out, err)), err, ERR_MALFORMED,
            "cannot use the profile %s: %s; remove it, and log in again", file.text, err->message);
    return OK;
}

static result write_path(struct buf *out, const char *key, const char *path, struct err *err) {
    struct path absolute;
    if (*path && *path != '/' && !collateral_source_is_url(path)) {
        DEFER(freep) char *here = realpath(".", NULL);
        REQUIRE(here, err, ERR_IO, "cannot find the current folder: %s", strerror(errno));
        TRY(path_join(&absolute, here, path, err));
        path = absolute.text;
    }
    json_member_text(out, key, path);
    return OK;
}

static result write_members(const struct profile *profile, struct buf *out, struct err *err) {
    const struct trust *trust = &profile->trust;
    json_open(out, '{');
    json_member_text(out, "mrenclave", trust->pins.mrenclave);
    json_member_text(out, "operator_id", trust->pins.operator_id);
    json_member_text(out, "settings", trust->pins.settings);
    json_key(out, "apps");
    buf_put_text(out, profile->apps ? json_object_to_json_string_ext(profile->apps, JSON_C_TO_STRING_PLAIN) : "{}");
    json_member_bool(out, "allow_simulated", trust->allows_simulated);
    json_key(out, "accept_tcb");
    json_open(out, '[');
    for (enum tcb_status status = 0; status < TCB_STATUS_COUNT; status++) {
        if (trust->accepted_tcb & TCB_BIT(status)) {
            json_string(out, slice_from_text(tcb_status_name(status)));
        }
    }
    json_close(out, ']');
    TRY(write_path(out, "collateral", trust->collateral.text, err));
    TRY(write_path(out, "collateral_ca", trust->collateral_ca.text, err));
    TRY(write_path(out, "token_file", profile->token_file.text, err));
    json_close(out, '}');
    buf_put_u8(out, '\n');
    return buf_finish(out, "the profile", err);
}

result profile_save(const struct profile *profile, struct path *file, struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(PROFILE_MAX_BYTES);
    TRY(write_members(profile, &text, err));
    struct path folder;
    TRY(find_folder(&folder, err));
    TRY(find_file(&folder, profile->url, file, err));
    file_make_parents(*file);
    return file_replace(file->text, buf_slice(&text), FILE_MODE_SECRET, err);
}

result profile_make_current(const struct profile *profile, struct err *err) {
    struct path folder;
    struct path file;
    TRY(find_folder(&folder, err));
    TRY(path_join(&file, folder.text, CURRENT_FILE, err));
    return file_replace(file.text, slice_from_text(profile->url), FILE_MODE_SECRET, err);
}

result profile_pin_app(struct profile *profile, const char *app, const char *code_hash, struct err *err) {
    profile->apps = profile->apps ? profile->apps : json_object_new_object();
    REQUIRE_MEMORY(profile->apps && json_object_object_add(profile->apps, app, json_object_new_string(code_hash)) == 0,
                   err);
    return OK;
}
