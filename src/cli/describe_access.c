#include "cli/describe_access.h"

#include "cli/describe.h"
#include "local/text.h"

#include <string.h>

static bool has_text(struct json_object *object, const char *key, const char *text) {
    return strcmp(document_text(object, key), text) == 0;
}

static void put_callers(struct buf *out, struct json_object *app, const char *policy, struct json_object *roles) {
    bool has_provider = document_member(document_member(app, "permissions"), "oidc");
    bool is_public = strcmp(policy, "public") == 0;
    if (is_public && !has_text(app, "access", "private")) {
        buf_put_text(out, "anyone who reaches the server");
    } else if (is_public || strcmp(policy, "authenticated") == 0) {
        buf_put_text(out, has_provider ? "you, and anyone who is signed in"
                                       : "you, and holders of a token from `cloister token issue`");
    } else if (!has_provider) {
        buf_put_text(out, "only you, since no identity provider names owners or roles");
    } else if (strcmp(policy, "role") == 0) {
        buf_put_text(out, "you, and those with a role among: ");
        describe_list(out, roles, "none");
    } else {
        buf_put_text(out, "you, and the owners: ");
        describe_list(out, document_member(app, "owners"), "none");
    }
}

static void put_functions(struct buf *out, struct json_object *app, struct json_object *functions) {
    struct json_object_iter entry;
    json_object_object_foreachC(functions, entry) {
        text_put_safe(out, slice_from_text(entry.key));
        buf_put_text(out, ": ");
        put_callers(out, app, document_text(entry.val, "policy"), document_member(entry.val, "roles"));
        buf_put_u8(out, '\n');
        describe_label(out, "");
    }
    buf_put_text(out, json_object_object_length(functions) ? "any other function: " : "");
}

void describe_access(struct buf *out, struct json_object *app) {
    struct json_object *permissions = document_member(app, "permissions");
    struct json_object *functions = document_member(permissions, "functions");
    describe_label(out, "Who may call:");
    if (json_object_is_type(functions, json_type_object)) {
        put_functions(out, app, functions);
    }
    put_callers(out, app, permissions ? document_text(permissions, "default_policy") : "public",
                document_member(permissions, "default_roles"));
    buf_put_text(out, document_flag(app, "public_by_default") ? ", by default; --private changes this\n" : "\n");
    if (document_member(app, "configure_function")) {
        describe_label(out, "Configured by:");
        text_put_safe(out, slice_from_text(document_text(app, "configure_function")));
        buf_put_text(out, "; no other function runs until it has succeeded\n");
    }
    struct json_object *provider = document_member(permissions, "oidc");
    if (provider) {
        describe_label(out, "Signing in:");
        text_put_safe(out, slice_from_text(document_text(provider, "issuer")));
        buf_put_text(out, ", for the audience ");
        text_put_safe(out, slice_from_text(document_text(provider, "audience")));
        buf_put_u8(out, '\n');
    }
}
