#include "attest/ratls.h"
#include "enclave/clock/clock.h"
#include "enclave/egress/attesting.h"
#include "enclave/egress/pool.h"
#include "enclave/task/task.h"
#include "enclave/task/timer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define IDLE_MAX_NS (30 * NS_PER_S)
// An app with more fetches at once than this closes connections, only to pay for handshakes a moment later.
#define IDLE_PER_APP_MAX 64
#define IDLE_MAX 128
// Nobody pays for an idle connection, so one whose certificate makes it larger than this is closed.
#define IDLE_FOOTPRINT_MAX_BYTES (4 * TLS_CONNECTION_BYTES)
// The host's timer runs this much longer than ours, so that it cannot end a connection that we have just reused.
#define IDLE_HOST_SLACK_NS NS_PER_S

// Resuming checks no certificate, so one ticket after another must not put that off for ever.
#define SESSION_MAX_NS (3600 * NS_PER_S)
// Nor may a busy connection outlast the collateral that its server was judged by.
#define ATTESTED_MAX_NS (3600 * NS_PER_S)
#define SESSIONS_PER_APP_MAX 16
#define SESSIONS_MAX 256

// Every list has its oldest entry first.
struct egress {
    struct egress_policy policy;
    const struct list *client_certs;
    uint32_t open_count;  // lent and idle
    struct list idle;
    struct list sessions;
};

struct pooled {
    struct connection connection;
    struct destination destination;
    struct egress *egress;
    bool is_attested;
    struct digest shown;  // of the app's claims, when it was attested
    bool has_served;
    // While it is idle:
    struct list_node in_app;
    struct list_node in_all;
    struct timer expiry;
    uint64_t idle_since_ns;
};

struct saved {
    struct session session;
    struct destination destination;
    const struct egress *egress;
    struct list_node in_app;
    struct list_node in_all;
};

static uint64_t transfer_max_ns;
static struct list all_idle;
static struct list all_sessions;

result egress_init(struct slice roots, uint64_t deadline_ns, struct err *err) {
    transfer_max_ns = deadline_ns;
    return connection_init(roots, err);
}

uint64_t pool_deadline_ns(const struct egress *egress) {
    return egress->policy.deadline_ms ? *egress->policy.deadline_ms * NS_PER_MS : transfer_max_ns;
}

static struct credential *credential_for(const struct egress *egress, const struct destination *destination) {
    if (!egress->client_certs || !digest_equal(&destination->policy, &(struct digest){0})) {
        return NULL;
    }
    const struct authority *server = &destination->authority;
    struct credential *chosen = NULL;
    LIST_EACH (cert, egress->client_certs, struct client_cert, node) {
        bool has_port = cert->destination.port == server->port || (!cert->destination.port && !chosen);
        if (has_port && strcmp(cert->destination.host, server->host) == 0) {
            chosen = cert->credential;
        }
    }
    return chosen;
}

static struct digest identity_for(const struct egress *egress, const struct destination *destination) {
    const struct credential *credential = credential_for(egress, destination);
    return credential ? *credential_id(credential) : (struct digest){0};
}

static bool is_outdated(const struct egress *egress, const struct destination *destination) {
    struct digest identity = identity_for(egress, destination);
    return !digest_equal(&identity, &destination->identity);
}

static void saved_free(struct saved *saved) {
    list_remove(&saved->in_app);
    list_remove(&saved->in_all);
    session_free(&saved->session);
    free(saved);
}

// A session is offered once, so one that a server chokes on cannot fail a second fetch.
static struct session take_session(struct egress *egress, const struct destination *destination) {
    struct session session = {0};
    LIST_EACH (saved, &egress->sessions, struct saved, in_app) {
        if (destination_equal(&saved->destination, destination)) {
            if (task_now_ns() - saved->session.verified_ns < SESSION_MAX_NS) {
                session = (struct session){buf_move(&saved->session.der), saved->session.verified_ns};
            }
            saved_free(saved);
            break;
        }
    }
    return session;
}

static void save_session(const struct pooled *pooled) {
    struct list *sessions = &pooled->egress->sessions;
    struct saved *saved = calloc(1, sizeof *saved);
    if (!saved) {
        return;
    }
    if (!connection_save_session(&pooled->connection, &saved->session)) {
        saved_free(saved);
        return;
    }
    if (sessions->count == SESSIONS_PER_APP_MAX) {
        saved_free(CONTAINER_OF(sessions->first, struct saved, in_app));
    } else if (all_sessions.count == SESSIONS_MAX) {
        saved_free(CONTAINER_OF(all_sessions.first, struct saved, in_all));
    }
    saved->destination = pooled->destination;
    saved->egress = pooled->egress;
    list_push(sessions, &saved->in_app);
    list_push(&all_sessions, &saved->in_all);
}

static void end_idling(struct pooled *pooled) {
    list_remove(&pooled->in_app);
    list_remove(&pooled->in_all);
    timer_cancel(&pooled->expiry);
}

static void pooled_free(struct pooled *pooled) {
    end_idling(pooled);
    connection_close(&pooled->connection);
    pooled->egress->open_count--;
    free(pooled);
}

DEFINE_FREEP(struct pooled, pooled_free)

static void on_expiry(struct timer *timer) {
    pooled_free(CONTAINER_OF(timer, struct pooled, expiry));
}

// Whatever arrives between two transfers answers no request of ours, and must not be taken for the next response.
static bool is_quiet(struct http_stream *stream) {
    return !stream->is_closed && !http_stream_has_input(stream) && !socket_has_ended(stream->socket, NULL);
}

static void on_idle_event(void *context) {
    struct pooled *pooled = context;
    if (!is_quiet(&pooled->connection.stream)) {
        pooled_free(pooled);
    }
}

static void begin_idling(struct pooled *pooled) {
    struct list *idle = &pooled->egress->idle;
    if (idle->count == IDLE_PER_APP_MAX) {
        pooled_free(CONTAINER_OF(idle->first, struct pooled, in_app));
    } else if (all_idle.count == IDLE_MAX) {
        pooled_free(CONTAINER_OF(all_idle.first, struct pooled, in_all));
    }
    list_push(idle, &pooled->in_app);
    list_push(&all_idle, &pooled->in_all);

    struct http_stream *stream = &pooled->connection.stream;
    http_stream_next(stream);
    connection_refund(&pooled->connection);
    uint64_t lifetime_ns = min_u64(IDLE_MAX_NS, transfer_max_ns);
    pooled->idle_since_ns = task_now_ns();
    timer_set(&pooled->expiry, pooled->idle_since_ns + lifetime_ns);
    socket_set_lifetime(stream->socket, lifetime_ns + IDLE_HOST_SLACK_NS);
    socket_watch(stream->socket, on_idle_event, pooled);
}

struct slice egress_dependencies(const struct egress *egress) {
    return egress->policy.claims ? claims_find(egress->policy.claims, OID_DEPENDENCIES) : SLICE("");
}

// An attested server was shown the app's claims, and was judged by the dependency set among them.
static bool has_old_claims(const struct pooled *pooled) {
    const struct claims *claims = pooled->egress->policy.claims;
    return pooled->is_attested && claims && !digest_equal(&pooled->shown, &claims->digest);
}

// The newest is the least likely to have been closed by the server.
static struct pooled *take_idle(struct egress *egress, const struct destination *destination, uint64_t idle_max_ns) {
    struct pooled *newest = NULL;
    LIST_EACH (pooled, &egress->idle, struct pooled, in_app) {
        if (task_now_ns() - pooled->idle_since_ns < idle_max_ns && !has_old_claims(pooled) &&
            destination_equal(&pooled->destination, destination)) {
            newest = pooled;
        }
    }
    if (newest) {
        end_idling(newest);
        socket_watch(newest->connection.stream.socket, NULL, NULL);
    }
    return newest;
}

static result pooled_new(struct egress *egress, const struct destination *destination, struct pooled **out,
                         struct err *err) {
    if (egress->open_count >= *egress->policy.connections_max) {
        REQUIRE(egress->idle.first, err, ERR_BUSY,
                "the app is at its limit of %zu outbound connections (--max-connections)",
                *egress->policy.connections_max);
        pooled_free(CONTAINER_OF(egress->idle.first, struct pooled, in_app));
    }
    *out = malloc(sizeof **out);
    REQUIRE_MEMORY(*out, err);
    **out = (struct pooled){.destination = *destination, .egress = egress, .expiry.fire = on_expiry};
    egress->open_count++;
    return OK;
}

static result apply_policy(const struct egress_policy *policy, const struct outgoing *request, struct destination *out,
                           struct err *err) {
    TRY(destination_set_trust(out, &request->trust, err));
    REQUIRE(!policy->allowed || host_list_matches(policy->allowed, &request->authority), err, ERR_DENIED,
            "it is not on the app's allow-list (--allow-host)");
    out->authority = request->authority;
    out->may_be_private = policy->private_hosts && host_list_matches(policy->private_hosts, &request->authority);
    return OK;
}

static result connect_anew(struct pooled *pooled, const struct outgoing *request, uint64_t lifetime_ns,
                           struct err *err) {
    struct egress *egress = pooled->egress;
    DEFER(offer_free) struct offer offer = {.session = take_session(egress, &pooled->destination)};
    // Nothing has waited since the destination was given its identity, so this is the credential that it names.
    struct credential *credential = credential_for(egress, &pooled->destination);
    offer.credential = credential ? credential_hold(credential) : NULL;
    pooled->is_attested = request->trust.policy;
    if (pooled->is_attested && egress->policy.claims) {
        pooled->shown = egress->policy.claims->digest;
        TRY(identity_leaf(egress->policy.claims, clock_peek_ns() / NS_PER_S, &offer.leaf, err));
    }
    TRY(connection_open(&pooled->connection, &pooled->destination, &request->trust, &offer, lifetime_ns, err));
    return pooled->is_attested ? attesting_run(&pooled->connection, egress, request, err) : OK;
}

result pool_borrow(struct egress *egress, const struct outgoing *request, uint64_t idle_max_ns, uint64_t deadline_ns,
                   struct connection **out, bool *is_reused, struct err *err) {
    struct destination destination;
    TRY(apply_policy(&egress->policy, request, &destination, err));
    destination.identity = identity_for(egress, &destination);
    uint64_t lifetime_ns = deadline_ns - min_u64(deadline_ns, task_now_ns());
    DEFER(pooled_freep) struct pooled *pooled = take_idle(egress, &destination, idle_max_ns);
    *is_reused = pooled;
    if (pooled) {
        TRY(connection_charge(&pooled->connection, err));
        socket_set_lifetime(pooled->connection.stream.socket, lifetime_ns);
    } else {
        TRY(pooled_new(egress, &destination, &pooled, err));
        TRY(connect_anew(pooled, request, lifetime_ns, err));
    }
    *out = &TAKE(pooled)->connection;
    return OK;
}

void pool_return(struct connection *connection, enum pool_outcome outcome) {
    struct pooled *pooled = CONTAINER_OF(connection, struct pooled, connection);
    if (is_outdated(pooled->egress, &pooled->destination)) {
        pooled_free(pooled);
        return;
    }
    // A TLS 1.3 server sends its tickets after the handshake, and by the end of its first response they have come.
    if (outcome != POOL_BROKEN && !pooled->has_served && !pooled->is_attested) {
        pooled->has_served = true;
        save_session(pooled);
    }
    bool is_too_old = pooled->is_attested && task_now_ns() - connection->verified_ns >= ATTESTED_MAX_NS;
    if (outcome == POOL_REUSABLE && !is_too_old && is_quiet(&connection->stream) &&
        connection->footprint_bytes <= IDLE_FOOTPRINT_MAX_BYTES) {
        begin_idling(pooled);
    } else {
        pooled_free(pooled);
    }
}

static bool shrink(void) {
    struct pooled *pooled = LIST_HEAD_OF(&all_idle, struct pooled, in_all);
    struct saved *saved = LIST_HEAD_OF(&all_sessions, struct saved, in_all);
    if (pooled) {
        // Sending close_notify takes memory, and more stack than a guest's fiber has to spare.
        SSL_set_quiet_shutdown(pooled->connection.stream.tls, 1);
        pooled_free(pooled);
        return true;
    }
    if (saved) {
        saved_free(saved);
        return true;
    }
    return false;
}

struct arena_cache egress_idle_cache = {.shrink = shrink};

result egress_new(struct egress_policy policy, struct egress **out, struct err *err) {
    *out = malloc(sizeof **out);
    REQUIRE_MEMORY(*out, err);
    **out = (struct egress){.policy = policy};
    return OK;
}

void egress_free(struct egress *egress) {
    LIST_EACH (pooled, &egress->idle, struct pooled, in_app) {
        pooled_free(pooled);
    }
    LIST_EACH (saved, &egress->sessions, struct saved, in_app) {
        saved_free(saved);
    }
    ASSERT(egress->open_count == 0);
    free(egress);
}

void egress_use_client_certs(struct egress *egress, const struct list *certs) {
    egress->client_certs = certs;
}

void egress_forget_changed(const struct list *certs) {
    LIST_EACH (pooled, &all_idle, struct pooled, in_all) {
        if (pooled->egress->client_certs == certs && is_outdated(pooled->egress, &pooled->destination)) {
            pooled_free(pooled);
        }
    }
    LIST_EACH (saved, &all_sessions, struct saved, in_all) {
        if (saved->egress->client_certs == certs && is_outdated(saved->egress, &saved->destination)) {
            saved_free(saved);
        }
    }
}
