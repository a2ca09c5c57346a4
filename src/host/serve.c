#include "host/serve.h"

#include "host/blobs.h"
#include "host/compilers.h"
#include "host/datagrams.h"
#include "host/listener.h"
#include "host/log.h"
#include "host/pages.h"
#include "host/quoter.h"
#include "host/settings.h"
#include "local/data_files.h"
#include "local/file.h"

#include <sys/resource.h>

#define DATABASE_FILE "store.db"

static const int stop_signals[] = {SIGTERM, SIGINT};

struct server {
    const struct serve_options *options;
    struct enclave_command command;
    struct data_folder *folder;
    struct settings settings;

    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(stop_signals)];
    struct listener *listener;
    struct resolver *resolver;
    struct instance *enclave;
    struct proxy *proxy;
    struct compilers *compilers;
    struct pages *pages;
    struct datagrams datagrams;
    struct quoter *quoter;

    bool is_stopping;
    struct err failure;
};

static void server_stop(struct server *server) {
    server->is_stopping = true;
    if (server->listener) {
        listener_free(TAKE(server->listener));
    }
    if (server->enclave) {
        instance_stop(server->enclave);
    }
}

// With the enclave gone, this closes all that keeps the loop running.
static void server_close(struct server *server) {
    server->enclave = NULL;
    server_stop(server);
    if (server->compilers) {
        compilers_free(TAKE(server->compilers));
    }
    if (server->pages) {
        pages_free(TAKE(server->pages));
    }
    if (server->quoter) {
        quoter_free(TAKE(server->quoter));
    }
    if (server->proxy) {
        proxy_free(TAKE(server->proxy));
    }
    datagrams_cancel_all(&server->datagrams);
    if (server->resolver) {
        resolver_free(TAKE(server->resolver));
    }
}

static result open_to_clients(struct server *server, struct err *err) {
    struct address listening = listener_address(server->listener);
    struct address local = address_for_local_clients(listening);
    char url[DATA_URL_MAX_BYTES];
    (void)snprintf(url, sizeof url, "https://%s", address_format(&local).text);
    TRY(data_folder_publish_url(server->folder, url, err));
    listener_start(server->listener, server->proxy);
    (void)snprintf(url, sizeof url, "https://%s", address_format(&listening).text);
    platform_warn(&server->options->platform);
    server->options->on_ready(url);
    return OK;
}

static void on_message(void *owner, const struct abi_message *message, struct slice payload) {
    struct server *server = owner;
    if (!server->proxy || !server->compilers || proxy_serve(server->proxy, message, payload) ||
        blobs_serve(data_folder_blobs(server->folder), server->enclave, message, payload) ||
        datagrams_serve(&server->datagrams, message, payload) ||
        pages_serve(server->pages, server->enclave, message, payload) ||
        quoter_serve(server->quoter, server->enclave, message, payload) ||
        compilers_serve(server->compilers, message, payload)) {
        return;
    }
    if (message->kind == ABI_STOP) {
        log_line("stopping, as the operator has asked");
        if (!server->is_stopping) {
            server_stop(server);
        }
    } else if (message->kind != ABI_READY) {
        log_line("ignoring a message of kind %u, which a serving enclave does not send", message->kind);
    } else if (!server->is_stopping && failed(open_to_clients(server, &server->failure))) {
        server_stop(server);
    }
}

static bool on_turn(void *owner) {
    struct server *server = owner;
    return server->proxy && proxy_resume(server->proxy);
}

static void on_end(void *owner, const struct instance_end *end) {
    struct server *server = owner;
    if (!server->is_stopping) {
        err_set(&server->failure, ERR_INTERNAL, "%s", end->reason);
    }
    server_close(server);
}

static const struct instance_events enclave_events = {.on_message = on_message, .on_turn = on_turn, .on_end = on_end};

static result server_start(struct server *server, struct err *err) {
    const struct serve_options *options = server->options;
    struct path database;
    TRY(path_join(&database, options->data_path, DATABASE_FILE, err));
    TRY(pages_new(&server->loop, database.text, data_folder_blobs(server->folder), &server->pages, err));
    TRY(listener_new(&server->loop, &options->listen, &server->listener, err));
    TRY(resolver_new(&server->loop, &options->dns_server, &server->resolver, err));
    bool is_sgx = options->platform.kind == PLATFORM_SGX;
    TRY(quoter_new(&server->loop, is_sgx, server->command.image.text, &server->quoter, err));
    struct launch_options launch = {.command = &server->command, .memory_bytes = options->memory_bytes};
    TRY(instance_start(&server->loop, &launch, &enclave_events, server, &server->enclave, err));
    struct compilers_options compile = {
        .command = &server->command,
        .memory_bytes = options->compile_memory_bytes,
        .simulated_key = buf_slice(&server->settings.values[ABI_SETTING_SIMULATED_KEY]),
        .blobs_fd = data_folder_blobs(server->folder),
    };
    server->compilers = compilers_new(server->enclave, &compile);
    server->datagrams = (struct datagrams){.enclave = server->enclave, .resolver = server->resolver};
    server->proxy = proxy_new(server->enclave, server->resolver, options->allows_private_egress);
    REQUIRE_MEMORY(server->compilers && server->proxy, err);
    settings_send(&server->settings, server->enclave);
    instance_send(server->enclave, (struct abi_message){.kind = ABI_START, .a = ABI_ROLE_SERVER}, SLICE(""));
    return OK;
}

static void on_stop_signal(uv_signal_t *handle, int number) {
    (void)number;
    struct server *server = handle->data;
    if (!server->is_stopping) {
        server_stop(server);
    }
}

// The handles do not keep the loop running.
static void watch_stop_signals(struct server *server) {
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        uv_signal_init(&server->loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], on_stop_signal, stop_signals[i]);
        uv_unref((uv_handle_t *)&server->signals[i]);
    }
}

static result run_loop(struct server *server, struct err *err) {
    int failure = uv_loop_init(&server->loop);
    REQUIRE(!failure, err, ERR_IO, "cannot start the event loop: %s", uv_strerror(failure));
    watch_stop_signals(server);
    if (failed(server_start(server, &server->failure))) {
        (server->enclave ? server_stop : server_close)(server);
    }
    uv_run(&server->loop, UV_RUN_DEFAULT);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        uv_close((uv_handle_t *)&server->signals[i], NULL);
    }
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
    *err = server->failure;
    return (result){err->code};
}

static void prepare_process(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    // Both then come as errors of the write that caused them.
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    // If our parent ignored this, enclaves would exit without a status.
    (void)signal(SIGCHLD, SIG_DFL);
}

static void server_free(struct server *server) {
    enclave_command_free(&server->command);
    settings_free(&server->settings);
    data_folder_closep(&server->folder);
}

result serve_run(const struct serve_options *options, struct err *err) {
    prepare_process();
    DEFER(server_free) struct server server = {.options = options};
    TRY(data_folder_open(options->data_path, &server.folder, err));
    TRY(settings_gather(&server.settings, options, server.folder, err));
    TRY(platform_prepare(&options->platform, &server.command, err));
    return run_loop(&server, err);
}
