#include "client/destination.h"

#include <stdlib.h>
#include <string.h>

void destination_free(struct destination *destination) {
    profile_free(&destination->profile);
}

const char *destination_option(const struct cloister_option *options, const char *name) {
    const char *value = NULL;
    for (; options->name; options++) {
        value = strcmp(options->name, name) == 0 ? options->value : value;
    }
    return value;
}

const char *destination_folder(const char *named) {
    const char *folder = named ? named : getenv(DATA_VARIABLE);
    return folder && *folder ? folder : DATA_DEFAULT_FOLDER;
}

static result use_folder(const char *folder, const char *url, struct destination *out, struct err *err) {
    out->folder = folder;
    out->profile.trust.is_local = true;
    TRY(path_join(&out->profile.trust.ca, folder, DATA_CA_FILE, err));
    if (url) {
        REQUIRE(slice_to_text(slice_from_text(url), out->profile.url, sizeof out->profile.url), err, ERR_LIMIT,
                "the URL is longer than the limit of %zu bytes", sizeof out->profile.url - 1);
        return OK;
    }
    struct path path;
    TRY(path_join(&path, folder, DATA_URL_FILE, err));
    result outcome = file_read_word(path.text, out->profile.url, sizeof out->profile.url, err);
    bool may_mean_service = strcmp(folder, DATA_DEFAULT_FOLDER) == 0 && file_exists(DATA_SERVICE_FOLDER);
    REQUIRE(outcome.code != ERR_NOT_FOUND, err, ERR_CLOSED,
            "no server is running in %s; start one with `cloister serve`, or point to one with --data or --url%s",
            folder, may_mean_service ? ". The service's folder is " DATA_SERVICE_FOLDER : "");
    return outcome;
}

static result find_server(const struct cloister_option *options, const char *url, struct destination *out,
                          struct err *err) {
    // A folder counts beside a URL only if it is named on the command line, or the admin token of a local server would
    // go to any server at all.
    if (destination_option(options, "data")) {
        return use_folder(destination_folder(destination_option(options, "data")), url, out, err);
    }
    // The folder wins even while its server is down, so that what was meant for it never goes to another.
    const char *variable = getenv(DATA_VARIABLE);
    if (url || !((variable && *variable) || file_exists(DATA_DEFAULT_FOLDER))) {
        TRY(profile_load(url, &out->profile, &out->is_saved, err));
    }
    return url || out->is_saved ? OK : use_folder(destination_folder(NULL), NULL, out, err);
}

static result apply_path(const struct cloister_option *options, const char *name, struct path *out, struct err *err) {
    const char *text = destination_option(options, name);
    REQUIRE(!text || slice_to_text(slice_from_text(text), out->text, sizeof out->text), err, ERR_LIMIT,
            "--%s is longer than the limit of %zu bytes", name, sizeof out->text - 1);
    return OK;
}

static result apply_options(const struct cloister_option *options, struct profile *profile, struct err *err) {
    struct trust *trust = &profile->trust;
    const char *mrenclave = destination_option(options, "mrenclave");
    REQUIRE(!mrenclave || pins_set_hex(trust->pins.mrenclave, slice_trim(slice_from_text(mrenclave))), err,
            ERR_MALFORMED, "--mrenclave takes 64 hex digits");
    trust->allows_simulated |= destination_option(options, "allow-simulated") != NULL;
    trust->accepted_tcb = destination_option(options, "accept-tcb") ? 0 : trust->accepted_tcb;
    for (const struct cloister_option *option = options; option->name; option++) {
        if (strcmp(option->name, "accept-tcb") != 0) {
            continue;
        }
        enum tcb_status status = TCB_REVOKED;
        REQUIRE(tcb_status_parse(slice_from_text(option->value), &status) && status != TCB_REVOKED, err, ERR_MALFORMED,
                "--accept-tcb takes one of Intel's statuses other than Revoked, such as SWHardeningNeeded");
        trust->accepted_tcb |= TCB_BIT(status);
    }
    // Only the folder's own CA shows that this is the folder's server.
    trust->is_local = trust->is_local && !(destination_option(options, "url") && destination_option(options, "ca"));
    TRY(apply_path(options, "ca", &trust->ca, err));
    TRY(apply_path(options, "collateral", &trust->collateral, err));
    TRY(apply_path(options, "collateral-ca", &trust->collateral_ca, err));
    return apply_path(options, "token-file", &profile->token_file, err);
}

result destination_resolve(const struct cloister_option *options, const char *url, struct destination *out,
                           struct err *err) {
    TRY(find_server(options, url ? url : destination_option(options, "url"), out, err));
    memcpy(out->saved_mrenclave, out->profile.trust.pins.mrenclave, PINS_HEX_BYTES);
    return apply_options(options, &out->profile, err);
}

void destination_pin_app(struct destination *destination, const char *app) {
    struct profile *profile = &destination->profile;
    if (!app || !pins_set_hex(profile->trust.pins.code_hash, slice_from_text(document_text(profile->apps, app)))) {
        *profile->trust.pins.code_hash = '\0';
    }
}

result destination_token_file(const struct destination *destination, struct path *out, struct err *err) {
    if (*destination->profile.token_file.text) {
        *out = destination->profile.token_file;
        return OK;
    }
    REQUIRE(destination->folder, err, ERR_UNAUTHENTICATED,
            "this needs a token; name your tenant's secret, or the server's " DATA_TOKEN_FILE ", with --token-file");
    return path_join(out, destination->folder, DATA_TOKEN_FILE, err);
}

static result advise(result outcome, struct err *err) {
    REQUIRE(outcome.code != ERR_CLOSED, err, ERR_CLOSED, "%s; is `cloister serve` running there?", err->message);
    return outcome;
}

result destination_inspect(const struct destination *destination, const char *app, struct attestation *out,
                           struct err *err) {
    struct client_options options = {.url = destination->profile.url, .trust = &destination->profile.trust, .app = app};
    return advise(client_inspect(&options, out, err), err);
}

result destination_require_pin(const struct destination *destination, struct err *err) {
    const struct trust *trust = &destination->profile.trust;
    REQUIRE(trust->is_local || *trust->pins.mrenclave, err, ERR_TLS,
            "nothing says which code that server must run; pin it with `cloister login %s --mrenclave HEX`",
            PRINTABLE(slice_from_text(destination->profile.url)));
    return OK;
}

result destination_open(const struct destination *destination, const char *app, const char *token, struct client **out,
                        struct err *err) {
    const struct profile *profile = &destination->profile;
    TRY(client_parse_url(profile->url, &(struct authority){0}, err));
    TRY(destination_require_pin(destination, err));
    struct client_options options = {
        .url = profile->url, .trust = &profile->trust, .app = app, .token = token, .cancel = destination->cancel};
    result outcome = client_open(&options, out, err);
    REQUIRE(outcome.code != ERR_CONFLICT, err, ERR_TLS, "%s\nNothing was sent. `cloister verify` shows more.%s",
            err->message,
            destination->is_saved
                ? " To accept a change, run `cloister recover`, or for an app `cloister login URL --app FILE`."
                : "");
    return advise(outcome, err);
}

result destination_save(struct destination *destination, const struct attestation *seen, struct path *file,
                        struct err *err) {
    destination->profile.trust.pins = seen->pins;
    // Anybody can forge a simulated quote, so the pins of real hardware would be worthless beside this.
    destination->profile.trust.allows_simulated = seen->verdict.is_simulated;
    return profile_save(&destination->profile, file, err);
}
