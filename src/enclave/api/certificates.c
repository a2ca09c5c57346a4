// An owner's routes for an app's host names and client certificates. No reply has a key in it.

#include "enclave/api/handlers.h"
#include "enclave/apps/client_certs.h"
#include "enclave/apps/hostnames.h"
#include "wire/json_write.h"

#define NAME_MAX_TEXT_BYTES (URL_HOST_MAX_BYTES + sizeof ".:65535")
#define DESCRIPTION_COST_NS (20 * NS_PER_US)

struct decoded_name {
    struct slice slice;  // of `text`
    char text[NAME_MAX_TEXT_BYTES];
};

static result decode_name(const struct api_request *request, struct decoded_name *out, struct err *err) {
    REQUIRE(url_decode(request->parts[1], out->text, sizeof out->text), err, ERR_MALFORMED,
            "the host is badly percent-encoded, or longer than %d bytes", URL_HOST_MAX_BYTES);
    out->slice = slice_from_text(out->text);
    return OK;
}

static result read_credential(struct api_request *request, bool is_optional, struct credential **out, struct err *err) {
    DEFER(buf_free) struct buf bundle = buf_with_limit(CREDENTIAL_BUNDLE_MAX_BYTES);
    TRY_CTX(exchange_read_all(request->exchange, &bundle, err), err, "the chain with its key");
    return is_optional && !bundle.len ? OK : credential_parse(buf_slice(&bundle), &request->tenant->account, out, err);
}

// Leaves the object open.
static void write_entry(struct buf *out, struct slice host, const struct credential *credential) {
    json_open(out, '{');
    json_key(out, "host");
    json_string(out, host);
    json_key(out, "certificate");
    if (credential) {
        credential_put_json(credential, out);
    } else {
        json_null(out);
    }
    task_spend(DESCRIPTION_COST_NS);
}

static void write_set(struct buf *out, struct slice host, const struct credential *credential, bool has_replaced) {
    write_entry(out, host, credential);
    json_member_bool(out, "replaced", has_replaced);
    json_close(out, '}');
}

result hosts_put(struct api_request *request, struct err *err) {
    struct decoded_name host;
    DEFER(credential_dropp) struct credential *credential = NULL;
    DEFER(app_dropp) struct app *app = NULL;
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(decode_name(request, &host, err));
    TRY(read_credential(request, true, &credential, err));
    TRY(api_lock_own_app(request, &turn, &app, err));
    bool has_replaced = false;
    TRY(hostnames_set(app, host.slice, credential, &has_replaced, err));
    write_set(&request->reply, host.slice, credential, has_replaced);
    return OK;
}

result hosts_list(struct api_request *request, struct err *err) {
    DEFER(app_dropp) struct app *app = NULL;
    TRY(api_hold_own_app(request, &app, err));
    buf_put_text(&request->reply, "{\"hosts\":[");
    LIST_EACH (hostname, &app->hostnames, struct hostname, in_app) {
        struct slice name = slice_from_text(hostname->text);
        if (hostname->is_stored) {
            write_entry(&request->reply, name, hostname->credential);
            json_member_bool(&request->reply, "served", hostname_find(name) == hostname);
            json_close(&request->reply, '}');
        }
    }
    buf_put_text(&request->reply, "]}");
    return OK;
}

result client_certs_put(struct api_request *request, struct err *err) {
    struct decoded_name destination;
    DEFER(credential_dropp) struct credential *credential = NULL;
    DEFER(app_dropp) struct app *app = NULL;
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(decode_name(request, &destination, err));
    TRY(read_credential(request, false, &credential, err));
    TRY(api_lock_own_app(request, &turn, &app, err));
    TRY(api_require_ruled(app, "certificate", err));
    bool has_replaced = false;
    TRY(client_certs_set(app, destination.slice, credential, &has_replaced, err));
    write_set(&request->reply, destination.slice, credential, has_replaced);
    return OK;
}

result client_certs_list(struct api_request *request, struct err *err) {
    DEFER(app_dropp) struct app *app = NULL;
    TRY(api_hold_own_app(request, &app, err));
    buf_put_text(&request->reply, "{\"hosts\":[");
    LIST_EACH (cert, &app->client_certs, struct client_cert, node) {
        DEFER(buf_free) struct buf destination = buf_with_limit(NAME_MAX_TEXT_BYTES);
        client_cert_put_destination(cert, &destination);
        TRY(buf_finish(&destination, "the reply", err));
        write_entry(&request->reply, buf_slice(&destination), cert->credential);
        json_close(&request->reply, '}');
    }
    buf_put_text(&request->reply, "]}");
    return OK;
}

static result delete_with(struct api_request *request, result (*erase)(struct app *, struct slice, struct err *),
                          struct err *err) {
    struct decoded_name name;
    DEFER(app_dropp) struct app *app = NULL;
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(decode_name(request, &name, err));
    TRY(api_lock_own_app(request, &turn, &app, err));
    TRY(erase(app, name.slice, err));
    api_write_removed(request, name.slice);
    return OK;
}

result hosts_delete(struct api_request *request, struct err *err) {
    return delete_with(request, hostnames_remove, err);
}

result client_certs_delete(struct api_request *request, struct err *err) {
    return delete_with(request, client_certs_remove, err);
}
