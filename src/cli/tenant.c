#include "cli/commands.h"
#include "cli/describe.h"
#include "cli/kit/output.h"
#include "cli/kit/prompt.h"
#include "cli/kit/session.h"
#include "cli/kit/table.h"
#include "client/credentials.h"
#include "wire/json_write.h"

#include <string.h>
#include <unistd.h>

#define BODY_MAX_BYTES MIB

result command_tenant_new(const struct args *args, struct err *err) {
    const char *path = args->operands[0];
    struct tenant_id id;
    result outcome = credentials_create(path, &id, err);
    REQUIRE(outcome.code != ERR_CONFLICT, err, ERR_CONFLICT, "%s, and a secret is never overwritten; name another file",
            err->message);
    TRY(outcome);
    TRY(output_printf(stdout, err, args_text(args, "json") ? "{\"id\":\"%s\"}\n" : "%s\n", id.text));
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    buf_put_text(&text, "Wrote the secret to ");
    output_put_shell_word(&text, slice_from_text(path));
    buf_put_text(&text, ". Keep it safe and to yourself, and name it with --token-file.\n"
                        "The operator needs only the id, for `cloister tenant add NAME ID`.\n");
    return output_write(stderr, &text, err);
}

static void describe_limits(struct buf *out, struct json_object *tenant) {
    struct json_object *limits = document_member(tenant, "limits");
    describe_label(out, "Weight:");
    buf_printf(out, "%s\n", describe_quantity(QUANTITY_COUNT, limits, "weight").text);
    describe_label(out, "Memory:");
    buf_printf(out, "%s in all, %s for one app\n", describe_quantity(QUANTITY_SIZE, limits, "memory_bytes").text,
               describe_quantity(QUANTITY_SIZE, limits, "app_memory_bytes").text);
    describe_label(out, "Storage:");
    buf_printf(out, "%s of disk, %s apps\n", describe_quantity(QUANTITY_SIZE, limits, "disk_bytes").text,
               describe_quantity(QUANTITY_COUNT, limits, "max_apps").text);
    describe_call_limits(out, limits);
    describe_label(out, "Private hosts:");
    describe_list(out, document_member(limits, "private_hosts"), "none");
    buf_put_u8(out, '\n');
}

// Puts `body` to the tenant's route, and prints `heading` over the limits that the tenant then has.
static result put_tenant(const struct args *args, const char *route, const struct buf *body, const char *heading,
                         struct err *err) {
    TRY(buf_finish(body, "the request", err));
    DEFER(buf_free) struct buf target = session_target("/v1/tenants/", args->operands[0], route);
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "PUT", .json = buf_slice(body)}, &target, err));
    buf_printf(&session.text, "%s %s\n", heading, args->operands[0]);
    describe_limits(&session.text, session.reply);
    return session_print(&session, err);
}

result command_tenant_add(const struct args *args, struct err *err) {
    struct tenant_id id;
    TRY(credentials_parse_id(slice_from_text(args->operands[1]), &id, err));
    DEFER(buf_free) struct buf body = buf_with_limit(BODY_MAX_BYTES);
    json_open(&body, '{');
    json_member_text(&body, "id", id.text);
    json_close(&body, '}');
    return put_tenant(args, "", &body, "Added tenant", err);
}

static result put_hosts(struct buf *body, const struct args *args, const struct option *option, struct err *err) {
    struct args_list hosts = args_list(args, option->name);
    json_open(body, '[');
    for (const char **host = hosts.items; *host; host++) {
        if (strcmp(*host, "none") == 0) {
            REQUIRE(!hosts.items[1], err, ERR_MALFORMED, "--%s none cannot be given with hosts", option->name);
        } else {
            json_string(body, slice_from_text(*host));
        }
    }
    json_close(body, ']');
    return OK;
}

result command_tenant_limit(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf body = buf_with_limit(BODY_MAX_BYTES);
    json_open(&body, '{');
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option(args->command, i)); i++) {
        if (!option->setting || !args_text(args, option->name)) {
            continue;
        }
        json_key(&body, option->setting);
        if (option->kind == OPTION_LIST) {
            TRY(put_hosts(&body, args, option, err));
        } else {
            json_u64(&body, args_number(args, option->name));
        }
    }
    json_close(&body, '}');
    return put_tenant(args, "/limits", &body, "Limits of tenant", err);
}

static result set_suspended(const struct args *args, struct slice body, const char *verb, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/tenants/", args->operands[0], "/suspended");
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "PUT", .json = body}, &target, err));
    buf_printf(&session.text, "%s tenant %s\n", verb, args->operands[0]);
    return session_print(&session, err);
}

result command_tenant_suspend(const struct args *args, struct err *err) {
    return set_suspended(args, SLICE("{\"suspended\":true}"), "Suspended", err);
}

result command_tenant_resume(const struct args *args, struct err *err) {
    return set_suspended(args, SLICE("{\"suspended\":false}"), "Resumed", err);
}

result command_tenant_rm(const struct args *args, struct err *err) {
    // A script has said what it wants by running this; a person may have mistyped a name.
    TRY(isatty(STDIN_FILENO) ? prompt_confirm(args, "Destroy the tenant's key, apps and data for good?", err) : OK);
    DEFER(buf_free) struct buf target = session_target("/v1/tenants/", args->operands[0], "");
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "DELETE"}, &target, err));
    buf_printf(&session.text, "Removed tenant %s, with its key and all its data\n", args->operands[0]);
    return session_print(&session, err);
}

result command_tenant_ls(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/tenants", "", "");
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "GET"}, &target, err));
    DEFER(table_free) struct table table = table_new("NAME\tAPPS\tWEIGHT\tMEMORY\tLIMIT\tDISK\tLIMIT\tSTATE\tID");
    struct json_object *tenants = document_member(session.reply, "tenants");
    for (size_t i = 0; i < document_count(tenants); i++) {
        struct json_object *tenant = document_item(tenants, i);
        struct json_object *limits = document_member(tenant, "limits");
        table_add(&table, document_text(tenant, "name"));
        table_add(&table, describe_quantity(QUANTITY_COUNT, tenant, "apps").text);
        table_add(&table, describe_quantity(QUANTITY_COUNT, limits, "weight").text);
        table_add(&table, describe_quantity(QUANTITY_SIZE, tenant, "memory_used_bytes").text);
        table_add(&table, describe_quantity(QUANTITY_SIZE, limits, "memory_bytes").text);
        table_add(&table, describe_quantity(QUANTITY_SIZE, tenant, "disk_used_bytes").text);
        table_add(&table, describe_quantity(QUANTITY_SIZE, limits, "disk_bytes").text);
        table_add(&table, document_flag(tenant, "suspended") ? "suspended" : document_text(tenant, "state"));
        table_add(&table, document_text(tenant, "id"));
        table_end_row(&table);
    }
    TRY(table_put(&session.text, &table, err));
    return session_print(&session, err);
}
