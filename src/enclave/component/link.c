#include "enclave/component/link.h"

#include "enclave/task/task.h"

#define SIGNATURE_MAX_BYTES (8 * KIB)
#define LOOKUP_COST_NS (2 * NS_PER_US)
#define SIGNATURE_BYTE_COST_NS 5

// What compatible versions have in common: all up to the first number that is not zero. A pre-release is compatible
// only with itself, and build metadata never counts.
static struct slice version_track(struct slice version) {
    version = slice_take_field(&version, '+');
    if (slice_contains(version, '-')) {
        return version;
    }
    struct slice rest = version;
    while (slice_skip_prefix(&rest, "0.")) {
    }
    size_t zeros = version.len - rest.len;
    return slice_take_up_to(&version, zeros + slice_take_field(&rest, '.').len);
}

bool link_names_match(struct slice a, struct slice b) {
    return slice_equal(slice_take_field(&a, '@'), slice_take_field(&b, '@')) &&
           slice_equal(version_track(a), version_track(b));
}

// Finds the next interface that matches, from `*position` on.
static const struct host_interface *next_interface(const struct host_imports *imports, struct slice name,
                                                   size_t *position) {
    while (*position < imports->count) {
        const struct host_interface *interface = imports->interfaces[(*position)++];
        if (link_names_match(slice_from_text(interface->name), name)) {
            return interface;
        }
    }
    return NULL;
}

static result allow_missing(const struct host_imports *imports, struct slice interface, struct slice name,
                            struct err *err) {
    // Toolchains import much of WASI whether or not the app uses it.
    if (slice_skip_prefix(&(struct slice){interface.data, interface.len}, "wasi:")) {
        return OK;
    }
    REQUIRE(interface.len, err, ERR_UNSUPPORTED, "missing import: this server does not offer '%s'", PRINTABLE(name));
    struct slice unversioned = slice_take_field(&(struct slice){interface.data, interface.len}, '@');
    for (size_t i = 0; i < imports->count; i++) {
        struct slice offered = slice_from_text(imports->interfaces[i]->name);
        if (!link_names_match(offered, interface) && slice_equal(slice_take_field(&offered, '@'), unversioned)) {
            return FAIL(err, ERR_UNSUPPORTED, "missing import: the component needs %s, and this server offers %s",
                        PRINTABLE(interface), imports->interfaces[i]->name);
        }
    }
    return FAIL(err, ERR_UNSUPPORTED, "missing import: this server does not offer '%s' of %s", PRINTABLE(name),
                PRINTABLE(interface));
}

static result link_resource(struct resource *resource, const struct host_imports *imports, struct err *err) {
    size_t position = 0;
    for (const struct host_interface *each; (each = next_interface(imports, resource->interface, &position));) {
        for (size_t i = 0; i < each->resource_count; i++) {
            if (slice_is(resource->type.name, each->resources[i]->name)) {
                resource->type.host = each->resources[i];
                return OK;
            }
        }
    }
    return allow_missing(imports, resource->interface, resource->type.name, err);
}

static bool equal_but_for_spaces(struct slice printed, const char *text) {
    for (;; text++) {
        while (slice_skip_prefix(&printed, " ")) {
        }
        while (*text == ' ') {
            text++;
        }
        uint8_t letter = 0;
        if (!slice_take_u8(&printed, &letter) || letter != (uint8_t)*text || !letter) {
            return !letter && !*text && !printed.len;
        }
    }
}

static result link_function(struct function *function, const struct host_imports *imports, struct err *err) {
    DEFER(buf_free) struct buf signature = buf_with_limit(SIGNATURE_MAX_BYTES);
    function_type_print(&function->type, &signature);
    REQUIRE_MEMORY(signature.failure != ERR_MEMORY, err);
    TRY(task_step(LOOKUP_COST_NS + signature.len * SIGNATURE_BYTE_COST_NS, err));

    const struct host_function *namesake = NULL;
    size_t position = 0;
    for (const struct host_interface *each; (each = next_interface(imports, function->interface, &position));) {
        for (size_t i = 0; i < each->function_count; i++) {
            if (!slice_is(function->name, each->functions[i].name)) {
                continue;
            }
            namesake = &each->functions[i];
            if (!signature.failure && equal_but_for_spaces(buf_slice(&signature), namesake->signature)) {
                function->host = namesake;
                return OK;
            }
        }
    }
    REQUIRE(!namesake, err, ERR_UNSUPPORTED, "the import '%s'%s%s has the type %s, but must have %s",
            PRINTABLE(function->name), function->interface.len ? " of " : "", PRINTABLE(function->interface),
            PRINTABLE(buf_slice(&signature)), namesake->signature);
    return allow_missing(imports, function->interface, function->name, err);
}

result link_imports(struct component *component, const struct host_imports *imports, struct err *err) {
    for (uint32_t i = 0; i < component->lengths[PLAN_RESOURCES]; i++) {
        if (component->resources[i].side == PLAN_NONE) {
            TRY(link_resource(&component->resources[i], imports, err));
            TRY(task_step(LOOKUP_COST_NS, err));
        }
    }
    for (uint32_t i = 0; i < component->lengths[PLAN_FUNCTIONS]; i++) {
        if (component->functions[i].item == PLAN_NONE) {
            TRY(link_function(&component->functions[i], imports, err));
        }
    }
    return OK;
}
