#include "host/serve.h"

#include "host/listener.h"
#include "host/log.h"
#include "host/notify.h"
#include "host/services.h"
#include "local/data_files.h"

#include <inttypes.h>
#include <sys/resource.h>

// The first restart comes at once. Later ones wait, twice as long each time, until an enclave has lasted a while.
#define RESTART_DELAY_MIN_MS 100
#define RESTART_DELAY_MAX_MS 5000
#define STEADY_MS 60000
// Restarts in a row whose enclave never became ready.
#define FAILED_RESTARTS_MAX 6

static const int stop_signals[] = {SIGTERM, SIGINT};

enum {
    LISTENER_DIRECT,
    LISTENER_PROXIED,
    LISTENER_COUNT
};

struct server {
    const struct serve_options *options;
    struct enclave_command command;
    struct data_folder *folder;
    struct settings settings;

    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(stop_signals)];
    uv_timer_t timer;                            // the end of draining, or of the wait before a restart
    struct listener *listeners[LISTENER_COUNT];  // NULL where there is none, and once stopping
    struct services services;

    bool has_served;
    bool is_stopping;
    struct err failure;  // of the host's own, which no restart would cure
};

static void on_drain_timeout(uv_timer_t *timer) {
    struct server *server = timer->data;
    if (!server->services.is_stopping) {
        log_event(LOG_WARNING, "drain_timeout", NULL,
                  "cutting off the requests that are left after %" PRIu64 " ms, the --drain-timeout",
                  server->options->drain_timeout_ms);
        services_stop(&server->services);
    }
}

static void server_stop(struct server *server, uint64_t drain_ms) {
    server->is_stopping = true;
    uv_timer_stop(&server->timer);
    for (size_t i = 0; i < LISTENER_COUNT; i++) {
        if (server->listeners[i]) {
            listener_free(TAKE(server->listeners[i]));
        }
    }
    if (drain_ms && server->services.enclave) {
        uv_timer_start(&server->timer, on_drain_timeout, drain_ms, 0);
        services_drain(&server->services);
    } else {
        services_stop(&server->services);
    }
}

static void log_ready(const struct server *server, const char *url) {
    struct address_text proxied = {""};
    if (server->listeners[LISTENER_PROXIED]) {
        struct address address = listener_address(server->listeners[LISTENER_PROXIED]);
        proxied = address_format(&address);
    }
    uint64_t memory_bytes = server->options->memory_bytes;
    log_event(LOG_INFO, "ready",
              LOG_FIELDS({"version", CLOISTER_VERSION}, {"url", url}, {"memory_bytes", .number = memory_bytes},
                         {*proxied.text ? "proxy_listen" : NULL, proxied.text}),
              "version " CLOISTER_VERSION " is ready, with a budget of %" PRIu64 " MiB%s%s", memory_bytes / MIB,
              *proxied.text ? ", and takes the PROXY protocol on " : "", proxied.text);
}

static result announce(struct server *server, struct err *err) {
    struct address listening = listener_address(server->listeners[LISTENER_DIRECT]);
    struct address local = address_for_local_clients(listening);
    char url[DATA_URL_MAX_BYTES];
    (void)snprintf(url, sizeof url, "https://%s", address_format(&local).text);
    TRY(data_folder_publish_url(server->folder, url, err));
    (void)snprintf(url, sizeof url, "https://%s", address_format(&listening).text);
    platform_warn(&server->options->platform);
    log_ready(server, url);
    server->options->on_ready(url);
    notify_manager("READY=1");
    return OK;
}

static void on_ready(void *owner, struct proxy *proxy) {
    struct server *server = owner;
    if (server->has_served) {
        log_event(LOG_INFO, "restarted", NULL, "the enclave is serving again");
    } else if (failed(announce(server, &server->failure))) {
        server_stop(server, 0);
        return;
    }
    server->has_served = true;
    // Otherwise whoever can crash the enclave could set its clock back.
    buf_clear(&server->settings.values[ABI_SETTING_RESET_CLOCK]);
    for (size_t i = 0; i < LISTENER_COUNT && server->listeners[i]; i++) {
        listener_start(server->listeners[i], proxy);
    }
}

static void begin_stopping(struct server *server, const char *reason) {
    log_event(LOG_INFO, "stopping", NULL, "stopping, %s", reason);
    notify_manager("STOPPING=1");
    server_stop(server, server->options->drain_timeout_ms);
}

static void on_stop_request(void *owner) {
    struct server *server = owner;
    if (!server->is_stopping) {
        begin_stopping(server, "as the operator has asked");
    }
}

static void on_end(void *owner) {
    struct server *server = owner;
    uv_timer_stop(&server->timer);
    for (size_t i = 0; i < LISTENER_COUNT && server->listeners[i]; i++) {
        listener_stop(server->listeners[i]);
    }
}

static result run_enclave(struct server *server, struct err *err) {
    static const struct services_events events = {on_ready, on_stop_request, on_end};
    server->services = (struct services){
        .loop = &server->loop,
        .options = server->options,
        .command = &server->command,
        .settings = &server->settings,
        .blobs_fd = data_folder_blobs(server->folder),
        .events = &events,
        .owner = server,
    };
    return services_run(&server->services, err);
}

static void on_delay_over(uv_timer_t *timer) {
    (void)timer;
}

// Clients wait in the kernel's queue meanwhile. A signal ends the wait.
static void wait_to_restart(struct server *server, uint64_t delay_ms) {
    uv_timer_start(&server->timer, on_delay_over, delay_ms, 0);
    uv_run(&server->loop, UV_RUN_DEFAULT);
}

static result open_listeners(struct server *server, struct err *err) {
    const struct serve_options *options = server->options;
    const struct listener_options each[LISTENER_COUNT] = {
        [LISTENER_DIRECT] = {options->listen, "--listen"},
        [LISTENER_PROXIED] = {options->proxy_listen, "--proxy-listen", options->client_timeout_ms},
    };
    for (size_t i = 0; i < LISTENER_COUNT && each[i].address.any.sa_family; i++) {
        TRY(listener_new(&server->loop, &each[i], &server->listeners[i], err));
    }
    return OK;
}

static result supervise(struct server *server, struct err *err) {
    TRY(open_listeners(server, err));
    uint64_t delay_ms = 0;
    for (unsigned failures = 0; !server->is_stopping;) {
        uint64_t started_ms = uv_now(&server->loop);
        result ran = run_enclave(server, err);
        if (server->is_stopping || !server->has_served || !server->options->restarts) {
            TRY(ran);
            break;
        }
        failures = server->services.is_ready ? 0 : failures + 1;
        if (failures == FAILED_RESTARTS_MAX) {
            return FAIL(err, ERR_INTERNAL, "giving up after %u restarts that failed: %s", failures,
                        server->services.failure.message);
        }
        delay_ms = uv_now(&server->loop) - started_ms >= STEADY_MS ? 0 : delay_ms;
        log_event(LOG_ERROR, "enclave_died", LOG_FIELDS({"restart_ms", .number = delay_ms}),
                  "%s; restarting it in %" PRIu64 " ms", err->message, delay_ms);
        wait_to_restart(server, delay_ms);
        delay_ms = min_u64(max_u64(2 * delay_ms, RESTART_DELAY_MIN_MS), RESTART_DELAY_MAX_MS);
    }
    *err = server->failure;
    return (result){err->code};
}

static void on_stop_signal(uv_signal_t *handle, int number) {
    struct server *server = handle->data;
    if (server->is_stopping) {
        services_kill(&server->services);
    } else {
        begin_stopping(server, number == SIGTERM ? "on SIGTERM" : "on SIGINT");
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
    uv_timer_init(&server->loop, &server->timer);
    server->timer.data = server;
    watch_stop_signals(server);
    result served = supervise(server, err);
    server_stop(server, 0);
    uv_close((uv_handle_t *)&server->timer, NULL);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        uv_close((uv_handle_t *)&server->signals[i], NULL);
    }
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
    return served;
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

result serve_run(const struct serve_options *options, bool *has_served, struct err *err) {
    prepare_process();
    DEFER(server_free) struct server server = {.options = options};
    TRY(data_folder_open(options->data_path, &server.folder, err));
    TRY(settings_gather(&server.settings, options, server.folder, err));
    TRY(platform_prepare(&options->platform, &server.command, err));
    result served = run_loop(&server, err);
    *has_served = server.has_served;
    return served;
}
