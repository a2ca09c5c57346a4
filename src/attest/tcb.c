#include "attest/tcb.h"

#include <stdio.h>
#include <string.h>

#define FIELD_MAX_BYTES 48

static const char *const status_names[TCB_STATUS_COUNT] = {
    [TCB_UP_TO_DATE] = "UpToDate",
    [TCB_SW_HARDENING_NEEDED] = "SWHardeningNeeded",
    [TCB_CONFIGURATION_NEEDED] = "ConfigurationNeeded",
    [TCB_CONFIGURATION_AND_SW_HARDENING_NEEDED] = "ConfigurationAndSWHardeningNeeded",
    [TCB_OUT_OF_DATE] = "OutOfDate",
    [TCB_OUT_OF_DATE_CONFIGURATION_NEEDED] = "OutOfDateConfigurationNeeded",
    [TCB_REVOKED] = "Revoked",
};

const char *tcb_status_name(enum tcb_status status) {
    return status_names[status];
}

bool tcb_status_parse(struct slice name, enum tcb_status *out) {
    for (*out = 0; *out < TCB_STATUS_COUNT; (*out)++) {
        if (slice_is(name, status_names[*out])) {
            return true;
        }
    }
    return false;
}

// The worse of the two, without losing a need for configuration.
static enum tcb_status combine(enum tcb_status a, enum tcb_status b) {
    enum tcb_status worse = a > b ? a : b;
    unsigned both = TCB_BIT(a) | TCB_BIT(b);
    if (worse == TCB_OUT_OF_DATE &&
        both & (TCB_BIT(TCB_CONFIGURATION_NEEDED) | TCB_BIT(TCB_CONFIGURATION_AND_SW_HARDENING_NEEDED))) {
        return TCB_OUT_OF_DATE_CONFIGURATION_NEEDED;
    }
    if (worse == TCB_CONFIGURATION_NEEDED && both & TCB_BIT(TCB_SW_HARDENING_NEEDED)) {
        return TCB_CONFIGURATION_AND_SW_HARDENING_NEEDED;
    }
    return worse;
}

static result add_advisory(struct verdict *verdict, const char *id, struct err *err) {
    struct slice known = slice_from_text(verdict->advisories);
    size_t used = known.len;
    while (known.len) {
        if (slice_is(slice_take_field(&known, ','), id)) {
            return OK;
        }
    }
    size_t room = sizeof verdict->advisories - used;
    REQUIRE((size_t)snprintf(verdict->advisories + used, room, "%s%s", used ? "," : "", id) < room, err, ERR_LIMIT,
            "its advisories are longer than the limit of %d bytes", VERDICT_ADVISORIES_MAX_BYTES);
    return OK;
}

static result apply_level(struct json_object *level, struct verdict *verdict, struct err *err) {
    struct slice name = fields_text(level, "tcbStatus");
    enum tcb_status status = TCB_REVOKED;
    REQUIRE(tcb_status_parse(name, &status), err, ERR_UNSUPPORTED, "the status `%s` is unknown", PRINTABLE(name));
    verdict->tcb_status = combine(verdict->tcb_status, status);
    struct json_object *ids = fields_member(level, "advisoryIDs", json_type_array);
    for (size_t i = 0; fields_item(ids, i); i++) {
        TRY(add_advisory(verdict, PRINTABLE(slice_from_text(json_object_get_string(fields_item(ids, i)))), err));
    }
    return OK;
}

static bool has_number(struct json_object *object, const char *key, uint64_t expected) {
    uint64_t value = 0;
    return fields_number(object, key, &value) && value == expected;
}

static bool reaches(uint64_t version, struct json_object *object, const char *key) {
    uint64_t needed = 0;
    return fields_number(object, key, &needed) && version >= needed;
}

// Whether `actual`, under the mask if one is named, is what the member holds in hex.
static bool matches(struct json_object *object, const char *key, const char *mask_key, struct slice actual) {
    uint8_t expected[FIELD_MAX_BYTES];
    uint8_t mask[FIELD_MAX_BYTES];
    ASSERT(actual.len <= FIELD_MAX_BYTES);
    memset(mask, 0xFF, sizeof mask);
    bool is_equal =
        fields_hex(object, key, expected, actual.len) && (!mask_key || fields_hex(object, mask_key, mask, actual.len));
    for (size_t i = 0; is_equal && i < actual.len; i++) {
        is_equal = (actual.data[i] & mask[i]) == expected[i];
    }
    return is_equal;
}

// Intel lists levels from the newest down, so the first that a version reaches is the one that applies.
static result judge_version(struct json_object *identity, uint64_t version, struct verdict *verdict, struct err *err) {
    struct json_object *levels = fields_member(identity, "tcbLevels", json_type_array);
    for (size_t i = 0; fields_item(levels, i); i++) {
        if (reaches(version, fields_member(fields_item(levels, i), "tcb", json_type_object), "isvsvn")) {
            return apply_level(fields_item(levels, i), verdict, err);
        }
    }
    return FAIL(err, ERR_DENIED, "version %u is older than any that is listed", (unsigned)version);
}

static bool reaches_components(const uint8_t *versions, size_t first, struct json_object *tcb, const char *key) {
    struct json_object *components = fields_member(tcb, key, json_type_array);
    for (size_t i = first; i < PCK_COMPONENT_COUNT; i++) {
        if (!reaches(versions[i], fields_item(components, i), "svn")) {
            return false;
        }
    }
    return true;
}

// A TD's first two versions are its TDX module's: the security version, and the major version. From major version 1 on,
// the module has levels of its own, and the platform's levels do not cover those two.
static uint8_t module_major(const struct td_report *td) {
    return td->tee_tcb_svn.data[1];
}

static bool reaches_level(const struct quote *quote, const struct pck *pck, struct json_object *level) {
    struct json_object *tcb = fields_member(level, "tcb", json_type_object);
    return reaches_components(pck->components, 0, tcb, "sgxtcbcomponents") && reaches(pck->pce_svn, tcb, "pcesvn") &&
           (quote->tee == TEE_SGX ||
            reaches_components(quote->td.tee_tcb_svn.data, module_major(&quote->td) ? 2 : 0, tcb, "tdxtcbcomponents"));
}

static struct json_object *find_module(struct json_object *tcb_info, uint8_t major) {
    if (!major) {
        return fields_member(tcb_info, "tdxModule", json_type_object);
    }
    char id[sizeof "TDX_00"];
    (void)snprintf(id, sizeof id, "TDX_%02X", major);
    struct json_object *modules = fields_member(tcb_info, "tdxModuleIdentities", json_type_array);
    size_t i = 0;
    while (fields_item(modules, i) && !slice_is_nocase(fields_text(fields_item(modules, i), "id"), id)) {
        i++;
    }
    return fields_item(modules, i);
}

static result judge_module(struct json_object *tcb_info, const struct td_report *td, struct verdict *verdict,
                           struct err *err) {
    struct json_object *module = find_module(tcb_info, module_major(td));
    REQUIRE(module, err, ERR_DENIED, "major version %u is not listed", module_major(td));
    REQUIRE(matches(module, "mrsigner", NULL, td->mrsigner_seam), err, ERR_DENIED, "it has another signer");
    REQUIRE(matches(module, "attributes", "attributesMask", td->seam_attributes), err, ERR_DENIED,
            "it has other attributes");
    return module_major(td) ? judge_version(module, td->tee_tcb_svn.data[0], verdict, err) : OK;
}

result tcb_judge_platform(struct json_object *tcb_info, const struct quote *quote, const struct pck *pck,
                          struct verdict *verdict, struct err *err) {
    const char *id = quote->tee == TEE_TDX ? "TDX" : "SGX";
    REQUIRE(has_number(tcb_info, "version", 3) && has_number(tcb_info, "tcbType", 0), err, ERR_UNSUPPORTED,
            "it is not of version 3 and TCB type 0");
    REQUIRE(slice_is(fields_text(tcb_info, "id"), id), err, ERR_DENIED, "it is not for %s", id);
    REQUIRE(matches(tcb_info, "fmspc", NULL, SLICE_OF(pck->fmspc)) &&
                matches(tcb_info, "pceId", NULL, SLICE_OF(pck->pce_id)),
            err, ERR_DENIED, "it is for another kind of machine: its FMSPC or PCE id differs");
    struct json_object *levels = fields_member(tcb_info, "tcbLevels", json_type_array);
    size_t i = 0;
    while (fields_item(levels, i) && !reaches_level(quote, pck, fields_item(levels, i))) {
        i++;
    }
    REQUIRE(fields_item(levels, i), err, ERR_DENIED, "the machine is older than any level that is listed");
    TRY(apply_level(fields_item(levels, i), verdict, err));
    if (quote->tee == TEE_TDX) {
        TRY_CTX(judge_module(tcb_info, &quote->td, verdict, err), err, "the TDX module");
    }
    return OK;
}

result tcb_judge_quoting_enclave(struct json_object *qe_identity, const struct quote *quote, struct verdict *verdict,
                                 struct err *err) {
    const struct sgx_report *report = &quote->qe_report;
    const char *id = quote->tee == TEE_TDX ? "TD_QE" : "QE";
    REQUIRE(has_number(qe_identity, "version", 2), err, ERR_UNSUPPORTED, "it is not of version 2");
    REQUIRE(slice_is(fields_text(qe_identity, "id"), id), err, ERR_DENIED, "it is not for %s", id);
    REQUIRE(matches(qe_identity, "mrsigner", NULL, report->mrsigner) &&
                has_number(qe_identity, "isvprodid", report->isv_prod_id),
            err, ERR_DENIED, "the quoting enclave has another signer or product id");
    REQUIRE(!report->is_debug && matches(qe_identity, "attributes", "attributesMask", report->attributes) &&
                matches(qe_identity, "miscselect", "miscselectMask", report->misc_select),
            err, ERR_DENIED, "the quoting enclave has other attributes");
    return judge_version(qe_identity, report->isv_svn, verdict, err);
}
