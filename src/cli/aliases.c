#include "cli/aliases.h"

#include "base/slice.h"
#include "cli/kit/output.h"

#include <stdio.h>
#include <string.h>

#define LISTEN "--listen"

static const struct alias {
    const char *name;
    const char *letter;
    const char *ours;  // NULL if it has no meaning here
    const char *why_not;
    bool is_harmless;
    bool is_flag;
} aliases[] = {
    {"--enclave-path", "-e", "--enclave-path"},
    {"--port", "-p", LISTEN},
    {"--kv-path", "-k", "--data"},
    {"--egress-ca-bundle", NULL, "--egress-ca"},
    {"--backlog", "-b", .why_not = "the backlog is always the system's largest", .is_harmless = true},
    {"--debug", "-d", .why_not = "there is no verbose log; an app's owner reads its output with `cloister logs`",
     .is_harmless = true, .is_flag = true},
    {"--extra", .why_not = "every setting has an option of its own, such as --oidc-issuer and --oidc-audience"},
    {"--peer-port", .why_not = "this server does not join a cluster"},
};

// `value` is set if it is part of the word.
static const struct alias *find(const char *word, const char **value) {
    for (const struct alias *alias = aliases; alias < aliases + COUNT_OF(aliases); alias++) {
        struct slice rest = slice_from_text(word);
        bool is_letter = alias->letter && slice_skip_prefix(&rest, alias->letter);
        if (is_letter && rest.len && rest.data[0] >= 'a' && rest.data[0] <= 'z') {
            continue;  // one dash before a whole name of ours, as in -data
        }
        if (is_letter || (slice_skip_prefix(&rest, alias->name) && (!rest.len || rest.data[0] == '='))) {
            bool has_value = slice_skip_prefix(&rest, "=") || rest.len;
            *value = has_value ? (const char *)rest.data : NULL;
            return alias;
        }
    }
    return NULL;
}

// Enclave OS listens on every interface.
static result listen_on(const char *port, struct aliases *room, struct err *err) {
    uint64_t number = 0;
    REQUIRE(slice_to_u64(slice_from_text(port), &number) && number <= UINT16_MAX, err, ERR_MALFORMED,
            "--port: '%s' is not a port from 0 to %d", PRINTABLE(slice_from_text(port)), UINT16_MAX);
    (void)snprintf(room->listen, sizeof room->listen, "0.0.0.0:%u", (uint16_t)number);
    return OK;
}

result aliases_translate(const char *const **words, struct aliases *room, struct err *err) {
    const char *const *in = *words;
    if (!*in || strcmp(*in, "serve") != 0) {
        return OK;
    }
    size_t count = 0;
    for (; *in; in++) {
        REQUIRE(count + 2 < COUNT_OF(room->words), err, ERR_LIMIT, "more than %d options", ARGS_MAX_OPTIONS);
        const char *value = NULL;
        const struct alias *alias = find(*in, &value);
        if (!alias) {
            room->words[count++] = *in;
            continue;
        }
        REQUIRE(alias->ours || alias->is_harmless, err, ERR_UNSUPPORTED, "Enclave OS's %s has no meaning here: %s",
                alias->name, alias->why_not);
        if (!value && (alias->ours || !alias->is_flag)) {
            REQUIRE(in[1], err, ERR_MALFORMED, "%s needs a value", alias->name);
            value = *++in;
        }
        if (!alias->ours) {
            TRY(output_complain(err, "ignoring Enclave OS's %s: %s", alias->name, alias->why_not));
            continue;
        }
        bool is_port = strcmp(alias->ours, LISTEN) == 0;
        TRY(is_port ? listen_on(value, room, err) : OK);
        room->words[count++] = alias->ours;
        room->words[count++] = is_port ? room->listen : value;
    }
    room->words[count] = NULL;
    *words = room->words;
    return OK;
}
