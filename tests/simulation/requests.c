#include "requests.h"

#include "disk.h"
#include "host.h"
#include "lies.h"

#include <stdlib.h>

struct answer {
    struct list_node node;
    uint64_t due_ns;
    struct abi_message done;
    struct buf payload;
};

static struct list answers;

static uint8_t *slot_at(uint32_t slot, size_t len) {
    MUST(slot < ABI_SLOT_COUNT && len <= ABI_SLOT_BYTES);
    return (uint8_t *)host_region()->slots[slot];
}

static void serve_blob_io(uint32_t kind, struct slice payload, struct answer *answer) {
    struct abi_blob_io io;
    MUST(slice_take_copy(&payload, &io, sizeof io));
    if (kind == ABI_BLOB_READ) {
        io.offset = lies(LIE_SUBSTITUTE) ? roll(3) * io.len : io.offset;
        answer->done.a = disk_read_blob(&io, slot_at(io.slot, io.len), &answer->done.b);
    } else if (!lies(LIE_SHIRK)) {
        disk_write_blob(&io, slot_at(io.slot, io.len));
    }
}

static void read_page(const struct abi_message *message, struct answer *answer) {
    uint64_t page = message->b;
    unsigned age = 0;
    if (lies(LIE_SUBSTITUTE)) {
        page = one_in(2) ? page : roll(page + 2);
        age = (unsigned)roll(4);
    }
    struct slice bytes;
    answer->done.a = disk_read_page(message->a, page, age, &bytes);
    buf_put(&answer->payload, bytes);
}

static void change_pages(uint64_t space, struct slice payload) {
    static struct staged {
        uint64_t space;
        struct buf changes;
    } sets[8];
    static size_t set_count;
    struct staged *set = sets;
    while (set < sets + set_count && set->space != space) {
        set++;
    }
    if (set == sets + set_count) {
        MUST(set_count++ < COUNT_OF(sets));
        *set = (struct staged){space, buf_unlimited()};
    }
    struct abi_page_changes part;
    MUST(slice_take_copy(&payload, &part, sizeof part));
    if (part.is_first) {
        buf_clear(&set->changes);
    }
    buf_put(&set->changes, slice_new(slot_at(part.slot, part.len), part.len));
    if (part.is_last && !lies(LIE_SHIRK)) {
        disk_change(space, buf_slice(&set->changes));
    }
}

// The job is over before the server hears of it, so the compiler's questions go unanswered.
static void compile(struct slice job, struct answer *answer) {
    struct parcel *outcome = &world->outcome;
    if (!lies(LIE_SUBSTITUTE)) {
        parcel_set(&world->job, job);
        outcome->len = 0;
        if (!world_run_life(LIFE_COMPILE)) {
            violation("that was the compiler");
        }
    }
    answer->done.a = outcome->len ? ABI_OK : ABI_CRASHED;
    buf_put(&answer->payload, parcel_slice(outcome));
}

static bool carry_out(const struct abi_message *message, struct slice payload, struct answer *answer) {
    switch (message->kind) {
    case ABI_BLOB_READ:
    case ABI_BLOB_WRITE:
        serve_blob_io(message->kind, payload, answer);
        return true;
    case ABI_BLOB_SYNC:
        answer->done.a = disk_sync_blob(payload);
        return true;
    case ABI_BLOB_DELETE:
        disk_delete_blob(payload);
        return true;
    case ABI_PAGE_READ:
        read_page(message, answer);
        return true;
    case ABI_PAGE_CHANGES:
        change_pages(message->a, payload);
        return true;
    case ABI_COMPILE:
        compile(payload, answer);
        return true;
    default:
        answer->done.a = ABI_FAILED;
        return message->kind == ABI_COMPILE_QUESTION || message->kind == ABI_COMPILE_ANSWER;
    }
}

bool requests_serve(const struct abi_message *message, struct slice payload) {
    if (message->kind == ABI_CANCEL) {
        return true;
    }
    struct answer *answer = malloc(sizeof *answer);
    MUST(answer);
    *answer = (struct answer){
        .due_ns = host_pick_time(), .done = {.kind = ABI_DONE, .id = message->id}, .payload = buf_unlimited()};
    list_push(&answers, &answer->node);
    bool refuses = lies(LIE_REFUSE);
    bool is_known = (refuses && one_in(2)) || carry_out(message, payload, answer);
    answer->done.a = refuses ? 1 + roll(ABI_STATUS_COUNT - 1) : answer->done.a;
    return is_known;
}

void requests_complete(void) {
    LIST_EACH (answer, &answers, struct answer, node) {
        if (host_is_due(answer->due_ns)) {
            host_send(answer->done, buf_slice(&answer->payload));
            list_remove(&answer->node);
            buf_free(&answer->payload);
            free(answer);
        }
    }
}

bool requests_are_pending(void) {
    return answers.count;
}
