#include "enclave/apps/app.h"
#include "enclave/guest/enclave_os.h"

// The tenant's key outlasts a move and an upgrade, which the platform's does not. The app's name is an input and its
// random id is not, so the key comes back with the same code after a removal.
static result get_seal_key(struct service *service, struct err *err) {
    const struct app *app = service->guest->app;
    const struct digest *code_hash = &service->guest->release->upload_hash;
    struct store_key room;
    struct slice context = store_key_join(&room, SLICE_OF(*code_hash), name_slice(&app->name));
    DEFER(key_wipe) struct key key = {0};
    TRY(store_derive_key(app->data.store, "an app's seal key", context, &key, err));
    TRY(task_step(crypto_cost_ns(KIB), err));
    TRY(service_in_guest(service, place_bytes(place_field(service->ok, 0), SLICE_OF(key), err)));
    return service_in_guest(service, place_bytes(place_field(service->ok, 1), SLICE_OF(*code_hash), err));
}

static const struct host_function functions[] = {
    SERVICE("get-seal-key", "", "tuple<" BYTES ", " BYTES ">", get_seal_key),
};

const struct host_interface enclave_os_sealing = {"privasys:enclave-os/sealing@0.1.0", functions, COUNT_OF(functions)};
