#include "cli/app_name.h"
#include "cli/commands.h"
#include "cli/evidence.h"
#include "cli/kit/output.h"
#include "cli/kit/prompt.h"
#include "wire/json_write.h"

#include <string.h>

#define APP_FILE_MAX_BYTES GIB

// What `verify` and `login` learn. They send no token.
struct inspection {
    struct app_name name_from_path;
    const char *app;  // NULL for the platform alone
    struct destination destination;
    struct attestation seen;
};

static void inspection_free(struct inspection *inspection) {
    destination_free(&inspection->destination);
    attestation_free(&inspection->seen);
}

static result hash_file(const char *path, char pin[PINS_HEX_BYTES], struct err *err) {
    DEFER(buf_free) struct buf bytes = buf_with_limit(APP_FILE_MAX_BYTES);
    TRY(file_read(path, &bytes, err));
    uint8_t hash[PINS_HEX_BYTES / 2];
    REQUIRE_MEMORY(EVP_Digest(bytes.data, bytes.len, hash, NULL, EVP_sha256(), NULL), err);
    pins_set_bytes(pin, SLICE_OF(hash));
    return OK;
}

static result inspect(const struct args *args, struct inspection *out, struct err *err) {
    const char *file = args_text(args, "app");
    out->app = args_text(args, "name");
    if (file && !out->app) {
        out->name_from_path = app_name_from_path(file);
        out->app = out->name_from_path.text;
        REQUIRE(*out->app, err, ERR_MALFORMED, "cannot make an app's name of '%s'; give one with --name", file);
    }
    TRY(destination_find(args, args->operands[0], out->app, &out->destination, err));
    if (file) {
        TRY(hash_file(file, out->destination.profile.trust.pins.code_hash, err));
    }
    TRY(destination_inspect(&out->destination, out->app, &out->seen, err));
    REQUIRE(!out->seen.is_unchecked, err, ERR_TLS,
            "checking the quote takes Intel's collateral; name a file or a PCCS with --collateral");
    REQUIRE(!out->app || *out->seen.pins.code_hash, err, ERR_NOT_FOUND,
            "the server attests no app named '%s': there is none, or its tenant is locked or suspended",
            PRINTABLE(slice_from_text(out->app)));
    return OK;
}

struct finding {
    bool is_relevant;
    bool is_proved;
    const char *claim;
    const char *why_not;
};

static void put_findings(struct buf *text, struct buf *json, const struct inspection *inspection, bool are_proved) {
    const struct pins *pinned = &inspection->destination.profile.trust.pins;
    bool is_real = !inspection->seen.verdict.is_simulated;
    const char *forgeable = is_real ? NULL : "it says so, but anybody can forge a simulated quote";
    const struct finding findings[] = {
        {true, true, "the quote is fresh, and was made for this connection"},
        {true, is_real, "genuine SGX hardware keeps the machine's owner out", "the quote is simulated"},
        {true, is_real && *pinned->mrenclave, "the enclave runs the code that you expect",
         *pinned->mrenclave ? forgeable : "give --mrenclave"},
        {true, is_real && *pinned->settings, "its settings and its operator are those that you accepted",
         *pinned->settings ? forgeable : "read them, and save them with `cloister login`"},
        {inspection->app, is_real && *pinned->mrenclave && *pinned->code_hash, "the app runs the code that you expect",
         !*pinned->code_hash ? "give --app FILE.wasm"
         : is_real           ? "give --mrenclave"
                             : forgeable},
        {true, false, "the stored state is the latest", "a host can put back an earlier data folder"},
    };
    buf_put_text(text, are_proved ? "Proved:\n" : "Not proved:\n");
    json_key(json, are_proved ? "proved" : "not_proved");
    json_open(json, '[');
    for (const struct finding *each = findings; each < findings + COUNT_OF(findings); each++) {
        if (each->is_relevant && each->is_proved == are_proved) {
            buf_printf(text, "  %s%s%s\n", each->claim, are_proved ? "" : ": ", are_proved ? "" : each->why_not);
            json_string(json, slice_from_text(each->claim));
        }
    }
    json_close(json, ']');
}

// `profile_file` is NULL unless one has been saved.
static result report(const struct args *args, const struct inspection *inspection, const char *profile_file,
                     struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    DEFER(buf_free) struct buf json = buf_with_limit(OUTPUT_MAX_BYTES);
    evidence_describe(&text, inspection->destination.profile.url, &inspection->seen);
    json_open(&json, '{');
    evidence_put_members(&json, &inspection->seen);
    put_findings(&text, &json, inspection, true);
    put_findings(&text, &json, inspection, false);
    if (profile_file) {
        buf_printf(&text, "Saved in %s. Commands now check the server against this.\n", profile_file);
        json_member_text(&json, "profile", profile_file);
    } else if (inspection->app) {
        buf_put_text(&text, "The ratls policy with which a guest's fetch accepts only this app:\n");
        evidence_put_policy(&text, &inspection->seen);
        buf_put_u8(&text, '\n');
        json_key(&json, "policy");
        evidence_put_policy(&json, &inspection->seen);
    }
    json_close(&json, '}');
    buf_put_u8(&json, '\n');
    return output_write(stdout, args_text(args, "json") ? &json : &text, err);
}

result command_verify(const struct args *args, struct err *err) {
    DEFER(inspection_free) struct inspection inspection = {0};
    TRY(inspect(args, &inspection, err));
    const struct profile *profile = &inspection.destination.profile;
    bool differs = false;
    TRY(evidence_warn(profile->url, &profile->trust.pins, &inspection.seen, &differs, err));
    REQUIRE(!differs, err, ERR_TLS, "the server is not as pinned");
    return report(args, &inspection, NULL, err);
}

static result confirm_first_sight(const struct args *args, const struct inspection *inspection, struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    evidence_describe(&text, inspection->destination.profile.url, &inspection->seen);
    buf_put_text(&text, "Without --mrenclave, nothing shows that this code is Cloister.\n");
    TRY(output_write(stderr, &text, err));
    return prompt_confirm(args, "Trust it with your token and your data?", err);
}

result command_login(const struct args *args, struct err *err) {
    DEFER(inspection_free) struct inspection inspection = {0};
    TRY(inspect(args, &inspection, err));
    struct destination *destination = &inspection.destination;
    const struct pins *pinned = &destination->profile.trust.pins;
    const char *code_hash = inspection.seen.pins.code_hash;
    REQUIRE(!args_text(args, "app") || strcmp(pinned->code_hash, code_hash) == 0, err, ERR_TLS,
            "the app's code has the SHA-256 %s, and so is not %s", code_hash, args_text(args, "app"));
    bool has_changed = false;
    TRY(*pinned->mrenclave ? evidence_review(args, destination, &inspection.seen, &has_changed, err)
                           : confirm_first_sight(args, &inspection, err));
    if (inspection.app) {
        TRY(profile_pin_app(&destination->profile, inspection.app, code_hash, err));
    }
    struct path file;
    TRY(destination_save(destination, &inspection.seen, &file, err));
    TRY(profile_make_current(&destination->profile, err));
    return report(args, &inspection, file.text, err);
}
