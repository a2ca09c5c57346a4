#include "enclave/edge/request.h"

#include "abi/region.h"
#include "base/tree.h"
#include "enclave/edge/edge.h"
#include "enclave/task/task.h"

#include <stdlib.h>

#define NO_SLOT UINT32_MAX
// Ids of requests whose completion is dropped, so that they need no memory.
#define FORGOTTEN_ID 0

_Static_assert(ABI_SLOT_COUNT == 64, "one word holds a bit for each slot");

struct request {
    struct tree_node node;  // in `pending` until the host answers
    struct waitq answered;
    struct completion completion;
    struct buf payload;
    uint32_t slot;
    bool is_abandoned;
};

static struct tree pending;
static uint64_t last_id;
static uint64_t free_slots = UINT64_MAX;
static struct waitq slot_freed = {.cause = WAIT_DISK};

result request_new(struct request **out, struct err *err) {
    *out = malloc(sizeof **out);
    REQUIRE_MEMORY(*out, err);
    **out = (struct request){.payload = buf_with_limit(ABI_PAYLOAD_MAX), .slot = NO_SLOT};
    return OK;
}

void request_free(struct request *request) {
    if (tree_holds(&request->node)) {
        request->is_abandoned = true;
        return;
    }
    if (request->slot != NO_SLOT) {
        free_slots |= (uint64_t)1 << request->slot;
        waitq_wake_all(&slot_freed);
    }
    buf_free(&request->payload);
    free(request);
}

static result wait_on(struct waitq *queue, struct err *err) {
    if (task_current()) {
        return task_wait(queue, NO_DEADLINE, err);
    }
    struct abi_message message;
    struct slice payload;
    TRY(edge_await(&message, &payload, err));
    REQUIRE(message.kind == ABI_DONE, err, ERR_HOST, "the host sent a message out of turn");
    return request_on_done(&message, payload, err);
}

result request_take_slot(struct request *request, uint32_t *slot, struct err *err) {
    ASSERT(request->slot == NO_SLOT);
    while (!free_slots) {
        TRY(wait_on(&slot_freed, err));
    }
    *slot = request->slot = (uint32_t)__builtin_ctzll(free_slots);
    free_slots &= free_slots - 1;
    return OK;
}

bool request_slots_are_spare(void) {
    return __builtin_popcountll(free_slots) > ABI_SLOT_COUNT / 2;
}

static enum wait_cause cause_of(uint32_t kind) {
    static const enum wait_cause causes[ABI_KIND_COUNT] = {
        [ABI_BLOB_WRITE] = WAIT_DISK,  [ABI_BLOB_READ] = WAIT_DISK,          [ABI_BLOB_SYNC] = WAIT_DISK,
        [ABI_BLOB_DELETE] = WAIT_DISK, [ABI_PAGE_READ] = WAIT_DISK,          [ABI_PAGE_CHANGES] = WAIT_DISK,
        [ABI_COMPILE] = WAIT_COMPILER, [ABI_COMPILE_ANSWER] = WAIT_COMPILER,
    };
    return causes[kind];
}

void request_send(struct request *request, struct abi_message message, struct slice payload) {
    request->answered.cause = cause_of(message.kind);
    ASSERT(!request->node.key);
    message.id = request->node.key = ++last_id;
    tree_insert(&pending, &request->node);
    edge_send(message, payload);
}

void request_send_and_forget(struct abi_message message, struct slice payload) {
    message.id = FORGOTTEN_ID;
    edge_send(message, payload);
}

void request_cancel(struct request *request) {
    if (tree_holds(&request->node)) {
        edge_send((struct abi_message){.kind = ABI_CANCEL, .id = request->node.key}, (struct slice){0});
    }
}

result request_wait(struct request *request, struct completion *out, struct err *err) {
    while (tree_holds(&request->node)) {
        TRY(wait_on(&request->answered, err));
    }
    *out = request->completion;
    return OK;
}

bool request_is_answered(const struct request *request) {
    return !tree_holds(&request->node);
}

result request_on_done(const struct abi_message *message, struct slice payload, struct err *err) {
    if (message->id == FORGOTTEN_ID) {
        return OK;
    }
    struct request *request = TREE_ENTRY_OF(tree_find(&pending, message->id), struct request, node);
    REQUIRE(request, err, ERR_HOST, "the host completed a request that is not pending");
    REQUIRE(message->a < ABI_STATUS_COUNT, err, ERR_HOST, "the host gave an unknown status");
    tree_remove(&pending, &request->node);
    if (request->is_abandoned) {
        request_free(request);
        return OK;
    }
    buf_put(&request->payload, payload);
    request->completion = (struct completion){
        .status = request->payload.failure ? ABI_NO_RESOURCES : (enum abi_status)message->a,
        .count = message->b,
        .payload = buf_slice(&request->payload),
    };
    waitq_wake_all(&request->answered);
    return OK;
}

const char *abi_status_text(enum abi_status status) {
    static const char *const texts[ABI_STATUS_COUNT] = {
        [ABI_OK] = "the peer closed the connection",
        [ABI_FAILED] = "the host reported a failure",
        [ABI_NO_SUCH_NAME] = "DNS has no address for the name",
        [ABI_DNS_FAILED] = "the DNS lookup failed",
        [ABI_PRIVATE_ADDRESS] = ("its address is loopback, private or link-local, which the operator has not allowed "
                                 "(--allow-private-egress)"),
        [ABI_REFUSED] = "the connection was refused",
        [ABI_UNREACHABLE] = "the address is unreachable",
        [ABI_RESET] = "the connection was reset",
        [ABI_TIMED_OUT] = "the host's deadline passed",
        [ABI_NO_RESOURCES] = "the server is out of descriptors or memory",
        [ABI_NO_SUCH_BLOB] = "the host has lost the file",
        [ABI_DISK_FULL] = "the server's disk is full",
        [ABI_OUT_OF_MEMORY] = "the compiler reached its memory limit (--compile-memory)",
        [ABI_CRASHED] = "the compiler exited without an answer",
        [ABI_NO_SUCH_PAGE] = "the host has lost a page",
        [ABI_NO_SUCH_SPACE] = "the host has lost all the pages",
    };
    return texts[status];
}
