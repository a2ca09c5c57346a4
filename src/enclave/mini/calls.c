// Calls and descriptions, as commands and as MCP's REST routes.

#include "enclave/apps/hostnames.h"
#include "enclave/json/lift.h"
#include "enclave/json/lower.h"
#include "enclave/json/schema.h"
#include "enclave/json/tagged.h"
#include "enclave/mini/commands.h"
#include "enclave/mini/fields.h"
#include "enclave/mini/routes.h"
#include "enclave/mini/tools.h"
#include "wire/json_write.h"

// The app was chosen from the start of the body, before the rest was known.
static result unwrap(struct invocation *invocation, struct lookup body, const char *command, struct err *err) {
    struct name app = {0};
    struct lookup function;
    TRY(field_required(body, command, JSON_OBJECT, &invocation->holder, err));
    TRY(field_name(invocation->holder, "app", &app, err));
    REQUIRE(!*app.text || slice_equal(name_slice(&app), invocation->app_name), err, ERR_MALFORMED,
            "a large body must name its app before its arguments");
    TRY(field_required(invocation->holder, "function", JSON_STRING, &function, err));
    return field_text(invocation->holder, "function", invocation->function, sizeof invocation->function, err);
}

static result unwrap_tagged(struct invocation *invocation, struct lookup body, struct err *err) {
    TRY(unwrap(invocation, body, "wasm_call", err));
    return lookup_optional(invocation->holder, "params", JSON_ARRAY, &invocation->arguments, err);
}

static result unwrap_named(struct invocation *invocation, struct lookup body, struct err *err) {
    TRY(unwrap(invocation, body, "connect_call", err));
    TRY(lookup_optional(invocation->holder, "body", JSON_OBJECT, &invocation->arguments, err));
    return invocation->arguments.kind == JSON_NULL ? lookup_root(SLICE("{}"), &invocation->arguments, err) : OK;
}

static result write_tools(const struct component *component, const struct description *about, const char *schema_key,
                          struct buf *out, struct err *err) {
    REQUIRE(about->has_tools, err, ERR_DENIED, "the app '%s' was loaded with mcp_enabled false",
            PRINTABLE(about->name));
    json_key(out, "tools");
    TRY(json_tools(component, about, schema_key, out, err));
    json_close(out, '}');
    return OK;
}

static result write_manifest(const struct component *component, const struct description *about, struct buf *out,
                             struct err *err) {
    buf_put_text(out, "{\"status\":\"mcp_tools\",\"manifest\":{\"name\":");
    json_string(out, about->name);
    TRY(write_tools(component, about, "inputSchema", out, err));
    json_close(out, '}');
    return OK;
}

static result write_listing(const struct component *component, const struct description *about, struct buf *out,
                            struct err *err) {
    json_open(out, '{');
    return write_tools(component, about, "input_schema", out, err);
}

static const struct dialect tagged = {unwrap_tagged, json_lower_tagged, json_lift_reply, json_schema_reply};
static const struct dialect named = {unwrap_named, json_lower_arguments, json_lift_reply, write_manifest};
static const struct dialect mcp = {NULL, json_lower_arguments, json_lift_bare, write_listing};

result mini_call_tagged(struct invocation *invocation, struct err *err) {
    invocation->dialect = &tagged;
    return invocation_call(invocation, err);
}

result mini_call_named(struct invocation *invocation, struct err *err) {
    invocation->dialect = &named;
    return invocation_call(invocation, err);
}

result mini_schema(struct invocation *invocation, struct err *err) {
    invocation->dialect = &tagged;
    return invocation_describe(invocation, err);
}

result mini_manifest(struct invocation *invocation, struct err *err) {
    invocation->dialect = &named;
    return invocation_describe(invocation, err);
}

result mini_only_app(const struct api_request *request, struct name *out, struct err *err) {
    struct slice attested = binding_app(&request->exchange->binding);
    if (attested.len) {
        return name_parse(attested, "an app", out, err);
    }
    const struct app *first = app_after(NULL, SLICE(""));
    REQUIRE(first, err, ERR_MALFORMED, "no app is named, and none is loaded");
    REQUIRE(!app_after(NULL, name_slice(&first->name)), err, ERR_MALFORMED, "no app is named, and several are loaded");
    *out = first->name;
    return OK;
}

static bool is_address(struct slice host) {
    size_t len = 0;
    while (len < host.len && (host.data[len] == '.' || (host.data[len] >= '0' && host.data[len] <= '9'))) {
        len++;
    }
    return len == host.len || host.data[0] == '[';
}

static result app_of_host(const struct api_request *request, struct name *out, struct err *err) {
    struct slice host = request->exchange->host.len ? request->exchange->host : SLICE("");
    const struct app *app = app_at_host(host);
    if (app) {
        *out = app->name;
        return OK;
    }
    struct slice name = slice_take_field(&host, ':');
    struct slice rest = name;
    struct slice label = slice_take_field(&rest, '.');
    if (is_address(name) || slice_is_nocase(label, "localhost")) {
        return mini_only_app(request, out, err);
    }
    REQUIRE(slice_to_text(label, out->text, sizeof out->text), err, ERR_NOT_FOUND, "there is no app '%s'",
            PRINTABLE(label));
    for (char *letter = out->text; *letter; letter++) {
        *letter = *letter >= 'A' && *letter <= 'Z' ? (char)(*letter - 'A' + 'a') : *letter;
    }
    return OK;
}

static result invoke_tools(struct api_request *request, struct slice function, struct err *err) {
    request->failure_status = 400;
    struct name name = {0};
    TRY(app_of_host(request, &name, err));
    struct invocation invocation = {request, &mcp, name_slice(&name), api_app_token(request)};
    // MCP's own clients send an app's token where Enclave OS's send the platform's.
    const struct app *app = app_with_name(invocation.app_name);
    if (!app || !app->release || !app->release->issuer || invocation.token.data != api_bearer_token(request).data) {
        TRY(mini_check_platform_token(request, err));
        invocation.token = mini_app_token(request);
    }
    if (!function.len) {
        return invocation_describe(&invocation, err);
    }
    REQUIRE(!slice_contains(function, '/'), err, ERR_MALFORMED, "a tool's name has no '/' in a path; write it as %%2F");
    TRY(invocation_decode_function(&invocation, function, err));
    return invocation_call(&invocation, err);
}

result mini_tools_get(struct api_request *request, struct err *err) {
    return invoke_tools(request, SLICE(""), err);
}

result mini_tools_post(struct api_request *request, struct err *err) {
    return invoke_tools(request, request->parts[0], err);
}
