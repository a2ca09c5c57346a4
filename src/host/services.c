#include "host/services.h"

#include "host/blobs.h"
#include "host/log.h"
#include "local/file.h"

void services_stop(struct services *services) {
    if (services->enclave && !services->is_stopping) {
        services->is_stopping = true;
        instance_stop(services->enclave);
    }
}

void services_kill(struct services *services) {
    services_stop(services);
    if (services->enclave) {
        instance_kill_after(services->enclave, 0);
    }
}

void services_drain(struct services *services) {
    if (!services->is_ready) {
        services_stop(services);
    } else if (services->enclave) {
        instance_relay(services->enclave, (struct abi_message){.kind = ABI_DRAIN}, SLICE(""));
    }
}

// With the enclave gone, this closes all that keeps the loop running.
static void services_close(struct services *services) {
    services->enclave = NULL;
    services->events->on_end(services->owner);
    if (services->compilers) {
        compilers_free(TAKE(services->compilers));
    }
    if (services->pages) {
        pages_free(TAKE(services->pages));
    }
    if (services->quoter) {
        quoter_free(TAKE(services->quoter));
    }
    if (services->proxy) {
        proxy_free(TAKE(services->proxy));
    }
    datagrams_cancel_all(&services->datagrams);
    if (services->resolver) {
        resolver_free(TAKE(services->resolver));
    }
}

static void on_message(void *owner, const struct abi_message *message, struct slice payload) {
    struct services *services = owner;
    if (!services->proxy || !services->compilers || proxy_serve(services->proxy, message, payload) ||
        blobs_serve(services->blobs_fd, services->enclave, message, payload) ||
        datagrams_serve(&services->datagrams, message, payload) ||
        pages_serve(services->pages, services->enclave, message, payload) ||
        quoter_serve(services->quoter, services->enclave, message, payload) ||
        compilers_serve(services->compilers, message, payload)) {
        return;
    }
    if (message->kind == ABI_STOP) {
        services->events->on_stop_request(services->owner);
    } else if (message->kind == ABI_DRAINED) {
        services->is_drained = true;
    } else if (message->kind != ABI_READY) {
        log_event(LOG_WARNING, "unexpected_message", NULL,
                  "ignoring a message of kind %u, which a serving enclave does not send", message->kind);
    } else if (!services->is_stopping && !services->is_ready) {
        services->is_ready = true;
        services->events->on_ready(services->owner, services->proxy);
    }
}

static bool on_turn(void *owner) {
    struct services *services = owner;
    bool wants_room = services->proxy && proxy_resume(services->proxy);
    if (services->is_drained && !proxy_owes_clients(services->proxy)) {
        services_stop(services);
    }
    return wants_room;
}

static void on_end(void *owner, const struct instance_end *end) {
    struct services *services = owner;
    if (!services->is_stopping) {
        err_set(&services->failure, ERR_INTERNAL, "%s", end->reason);
    }
    services_close(services);
}

static const struct instance_events enclave_events = {.on_message = on_message, .on_turn = on_turn, .on_end = on_end};

static result services_start(struct services *services, struct err *err) {
    const struct serve_options *options = services->options;
    struct path database;
    TRY(path_join(&database, options->data_path, DATA_DATABASE_FILE, err));
    TRY(pages_new(services->loop, database.text, services->blobs_fd, &services->pages, err));
    TRY(resolver_new(services->loop, &options->dns_server, &services->resolver, err));
    bool is_sgx = options->platform.kind == PLATFORM_SGX;
    TRY(quoter_new(services->loop, is_sgx, services->command->image.text, &services->quoter, err));
    struct launch_options launch = {.command = services->command, .memory_bytes = options->memory_bytes};
    TRY(instance_start(services->loop, &launch, &enclave_events, services, &services->enclave, err));
    struct compilers_options compile = {
        .command = services->command,
        .memory_bytes = options->compile_memory_bytes,
        .simulated_key = buf_slice(&services->settings->values[ABI_SETTING_SIMULATED_KEY]),
        .blobs_fd = services->blobs_fd,
    };
    services->compilers = compilers_new(services->enclave, &compile);
    services->datagrams = (struct datagrams){.enclave = services->enclave, .resolver = services->resolver};
    struct proxy_options proxy = {options->allows_private_egress, options->logs_connections};
    services->proxy = proxy_new(services->enclave, services->resolver, proxy);
    REQUIRE_MEMORY(services->compilers && services->proxy, err);
    settings_send(services->settings, services->enclave);
    instance_send(services->enclave, (struct abi_message){.kind = ABI_START, .a = ABI_ROLE_SERVER}, SLICE(""));
    return OK;
}

result services_run(struct services *services, struct err *err) {
    if (failed(services_start(services, &services->failure))) {
        (services->enclave ? services_stop : services_close)(services);
    }
    uv_run(services->loop, UV_RUN_DEFAULT);
    *err = services->failure;
    return (result){err->code};
}
