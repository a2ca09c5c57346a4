#include "enclave/apps/client_certs.h"

#include "enclave/apps/stored.h"

#include <stdlib.h>
#include <string.h>

#define DESTINATION_MAX_BYTES (URL_HOST_MAX_BYTES + sizeof ":65535")

static void client_cert_free(struct client_cert *cert) {
    list_remove(&cert->node);
    credential_dropp(&cert->credential);
    free(cert);
}

DEFINE_FREEP(struct client_cert, client_cert_free)

static result client_cert_new(struct slice destination, struct client_cert **out, struct err *err) {
    REQUIRE(!slice_contains(destination, '*'), err, ERR_MALFORMED,
            "a client certificate is for one host, not for a wildcard");
    *out = calloc(1, sizeof **out);
    REQUIRE_MEMORY(*out, err);
    return authority_parse(destination, &(*out)->destination, err);
}

void client_cert_put_destination(const struct client_cert *cert, struct buf *out) {
    authority_put(out, &cert->destination);
    if (cert->destination.port == URL_DEFAULT_PORT) {
        buf_printf(out, ":%d", URL_DEFAULT_PORT);
    }
}

static struct client_cert *find_like(const struct app *app, const struct client_cert *wanted) {
    LIST_EACH (cert, &app->client_certs, struct client_cert, node) {
        if (cert->destination.port == wanted->destination.port &&
            strcmp(cert->destination.host, wanted->destination.host) == 0) {
            return cert;
        }
    }
    return NULL;
}

static result check_room(const struct app *app, struct err *err) {
    REQUIRE(app->client_certs.count < CLIENT_CERTS_MAX, err, ERR_LIMIT,
            "the app has %d client certificates, which is the limit", CLIENT_CERTS_MAX);
    return OK;
}

// One without a credential is deleted.
static result store(const struct app *app, const struct client_cert *cert, struct err *err) {
    DEFER(buf_free) struct buf name = buf_with_limit(DESTINATION_MAX_BYTES);
    DEFER(buf_free) struct buf bundle = buf_with_limit(STORE_VALUE_MAX_BYTES);
    DEFER(store_batch_free) struct store_batch batch = {0};
    client_cert_put_destination(cert, &name);
    TRY(buf_finish(&name, "the destination", err));
    struct store_key room;
    struct slice key = app_data_key(&app->data, APP_DATA_CLIENT_CERT, buf_slice(&name), &room);
    if (cert->credential) {
        credential_put(cert->credential, &bundle);
        store_batch_put(&batch, key, buf_slice(&bundle));
    } else {
        store_batch_delete(&batch, key);
    }
    TRY(buf_finish(&bundle, "the chain with its key", err));
    return app_data_commit(&app->data, &batch, err);
}

result client_certs_set(struct app *app, struct slice destination, struct credential *credential, bool *has_replaced,
                        struct err *err) {
    DEFER(client_cert_freep) struct client_cert *cert = NULL;
    TRY(client_cert_new(destination, &cert, err));
    TRY(credential_check_new(credential, NULL, err));
    cert->credential = credential_hold(credential);
    struct client_cert *old = find_like(app, cert);
    *has_replaced = old;
    TRY(old ? OK : check_room(app, err));
    TRY(store(app, cert, err));
    client_cert_freep(&old);
    list_push(&app->client_certs, &TAKE(cert)->node);
    egress_forget_changed(&app->client_certs);
    return OK;
}

result client_certs_remove(struct app *app, struct slice destination, struct err *err) {
    DEFER(client_cert_freep) struct client_cert *empty = NULL;
    TRY(client_cert_new(destination, &empty, err));
    struct client_cert *old = find_like(app, empty);
    REQUIRE(old, err, ERR_NOT_FOUND, "the app has no client certificate for '%s'", PRINTABLE(destination));
    TRY(store(app, empty, err));
    client_cert_free(old);
    egress_forget_changed(&app->client_certs);
    return OK;
}

static result load(struct app *app, const struct store_entry *entry, struct err *err) {
    DEFER(client_cert_freep) struct client_cert *cert = NULL;
    TRY(check_room(app, err));
    TRY(client_cert_new(app_data_name(entry->key), &cert, err));
    TRY(credential_parse(entry->value, &app->tenant->account, &cert->credential, err));
    list_push(&app->client_certs, &TAKE(cert)->node);
    return OK;
}

result client_certs_load(struct app *app, struct err *err) {
    return stored_load_each(app, APP_DATA_CLIENT_CERT, load, "a client certificate", err);
}

void client_certs_free(struct app *app) {
    LIST_EACH (cert, &app->client_certs, struct client_cert, node) {
        client_cert_free(cert);
    }
}
