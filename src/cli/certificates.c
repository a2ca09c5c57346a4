// `host` and `client-cert`, which differ only in their route and their words.
#include "cli/commands.h"
#include "cli/kit/session.h"
#include "cli/kit/table.h"
#include "local/certs.h"

struct kind {
    const char *route;
    const char *noun;
    const char *none;
};

static const struct kind hosts = {"/hosts", "host name", "No host names have been added."};
static const struct kind client_certs = {"/client-certs", "client certificate for", "No client certificates."};

// The key and then the chain, in DER. Without --key, the key is in the chain's file.
static result read_bundle(const struct args *args, struct buf *bundle, struct err *err) {
    const char *chain_path = args_text(args, "cert");
    const char *key_path = args_text(args, "key");
    REQUIRE(chain_path, err, ERR_MALFORMED, "name the certificate's file with --cert");
    DEFER(EVP_PKEY_freep) EVP_PKEY *key = NULL;
    result read = certs_read_key(key_path ? key_path : chain_path, &key, err);
    REQUIRE(key_path || read.code != ERR_MALFORMED, err, ERR_MALFORMED, "%s; name the key's file with --key",
            err->message);
    TRY(read);
    int len = i2d_PrivateKey(key, NULL);
    uint8_t *room = len > 0 ? buf_extend(bundle, (size_t)len) : NULL;
    REQUIRE(room && i2d_PrivateKey(key, &room) == len, err, ERR_MALFORMED, "cannot encode the private key");
    return certs_read(chain_path, bundle, err);
}

static struct buf item_target(const struct kind *kind, const struct args *args) {
    struct buf target = session_target("/v1/apps/", args->operands[0], kind->route);
    buf_put_u8(&target, '/');
    url_put_encoded(&target, slice_from_text(args->operands[1]), "");
    return target;
}

static result set(const struct kind *kind, const struct args *args, bool has_certificate, struct err *err) {
    DEFER(buf_free) struct buf bundle = buf_with_limit(CERTS_FILE_MAX_BYTES);
    TRY(has_certificate ? read_bundle(args, &bundle, err) : OK);
    DEFER(buf_free) struct buf target = item_target(kind, args);
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "PUT", .text = buf_slice(&bundle)}, &target,
                    err));
    buf_printf(&session.text, "%s the %s %s of %s, ", document_flag(session.reply, "replaced") ? "Replaced" : "Set",
               kind->noun, args->operands[1], args->operands[0]);
    if (has_certificate) {
        buf_printf(&session.text, "valid until %s\n",
                   time_format(document_number(document_member(session.reply, "certificate"), "expires")).text);
    } else {
        buf_put_text(&session.text, "with the app's attested certificate\n");
    }
    return session_print(&session, err);
}

static const char *state_of(struct json_object *entry) {
    if (document_member(entry, "served") && !document_flag(entry, "served")) {
        return "not served";
    }
    return document_flag(document_member(entry, "certificate"), "expired") ? "expired" : "in use";
}

static result list(const struct kind *kind, const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/apps/", args->operands[0], kind->route);
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "GET"}, &target, err));
    struct json_object *entries = document_member(session.reply, "hosts");
    if (!document_count(entries)) {
        buf_printf(&session.text, "%s\n", kind->none);
        return session_print(&session, err);
    }
    DEFER(table_free) struct table table = table_new("HOST\tSTATE\tEXPIRES\tISSUER");
    for (size_t i = 0; i < document_count(entries); i++) {
        struct json_object *entry = document_item(entries, i);
        struct json_object *certificate = document_member(entry, "certificate");
        struct quantity_text expiry = time_format(document_number(certificate, "expires"));
        table_add(&table, document_text(entry, "host"));
        table_add(&table, state_of(entry));
        table_add(&table, certificate ? expiry.text : "-");
        table_add(&table, certificate ? document_text(certificate, "issuer") : "the server (attested)");
        table_end_row(&table);
    }
    TRY(table_put(&session.text, &table, err));
    return session_print(&session, err);
}

static result erase(const struct kind *kind, const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = item_target(kind, args);
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "DELETE"}, &target, err));
    buf_printf(&session.text, "Removed the %s %s of %s\n", kind->noun, args->operands[1], args->operands[0]);
    return session_print(&session, err);
}

result command_host_set(const struct args *args, struct err *err) {
    return set(&hosts, args, args_text(args, "cert") || args_text(args, "key"), err);
}

result command_host_ls(const struct args *args, struct err *err) {
    return list(&hosts, args, err);
}

result command_host_rm(const struct args *args, struct err *err) {
    return erase(&hosts, args, err);
}

result command_client_cert_set(const struct args *args, struct err *err) {
    return set(&client_certs, args, true, err);
}

result command_client_cert_ls(const struct args *args, struct err *err) {
    return list(&client_certs, args, err);
}

result command_client_cert_rm(const struct args *args, struct err *err) {
    return erase(&client_certs, args, err);
}
