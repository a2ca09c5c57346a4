#include "host.h"

#include "abi/region.h"
#include "enclave/edge/edge.h"
#include "enclave/edge/request.h"
#include "fuzz.h"

#include <stdlib.h>

#define BLOB_MAX_BYTES (4 * ABI_SLOT_BYTES)

struct page {
    struct page *older;
    uint64_t id;
    size_t len;
    uint8_t bytes[];
};

struct channel host_channel;
static struct abi_region region;
static struct page *pages;
static uint8_t blob[BLOB_MAX_BYTES];
static size_t blob_len;

FUZZ_REPLACE(result, platform_map_region, struct abi_region **out, struct err *err) {
    (void)err;
    *out = &region;
    return OK;
}

void host_open(void) {
    fuzz_must(edge_open(fuzz_err));
    channel_init(&host_channel, &region.host, &region.enclave);
}

void host_reset(void) {
    while (pages) {
        struct page *older = pages->older;
        free(pages);
        pages = older;
    }
    blob_len = 0;
}

static void change_pages(struct slice payload) {
    struct abi_page_changes part;
    ASSERT(slice_take_copy(&payload, &part, sizeof part));
    struct slice changes = slice_new(region.slots[part.slot], part.len);
    for (struct abi_change change; slice_take_copy(&changes, &change, sizeof change);) {
        struct page *page = malloc(sizeof *page + change.len);
        ASSERT(page);
        *page = (struct page){pages, change.id, change.len};
        ASSERT(slice_take_copy(&changes, page->bytes, change.len));
        if (change.kind == ABI_CHANGE_PUT_PAGE || change.kind == ABI_CHANGE_DROP_PAGE) {
            pages = page;
        } else {
            free(page);
        }
    }
}

static struct slice read_page(uint64_t id, struct abi_message *done) {
    const struct page *page = pages;
    while (page && page->id != id) {
        page = page->older;
    }
    done->a = page && page->len ? ABI_OK : ABI_NO_SUCH_PAGE;
    return page ? slice_new(page->bytes, page->len) : SLICE("");
}

static void move_blob(bool is_write, struct slice payload, struct abi_message *done) {
    struct abi_blob_io io;
    ASSERT(slice_take_copy(&payload, &io, sizeof io) && io.slot < ABI_SLOT_COUNT && io.len <= ABI_SLOT_BYTES);
    size_t end = is_write ? sizeof blob : blob_len;
    size_t offset = min_u64(io.offset, end);
    done->b = min_u64(io.len, end - offset);
    if (is_write) {
        memcpy(blob + offset, region.slots[io.slot], done->b);
        blob_len = offset + done->b;
    } else {
        memcpy(region.slots[io.slot], blob + offset, done->b);
    }
}

static void answer(const struct abi_message *message, struct slice payload) {
    struct abi_message done = {.kind = ABI_DONE, .id = message->id};
    struct slice bytes = {0};
    if (message->kind == ABI_PAGE_READ) {
        bytes = read_page(message->b, &done);
    } else if (message->kind == ABI_PAGE_CHANGES) {
        change_pages(payload);
    } else if (message->kind == ABI_BLOB_READ || message->kind == ABI_BLOB_WRITE) {
        move_blob(message->kind == ABI_BLOB_WRITE, payload, &done);
    } else if (message->kind != ABI_BLOB_SYNC && message->kind != ABI_BLOB_DELETE) {
        return;
    }
    fuzz_must(request_on_done(&done, bytes, fuzz_err));
}

void host_serve(void) {
    static uint8_t payload[ABI_PAYLOAD_MAX];
    for (;;) {
        struct abi_message message;
        edge_flush();
        fuzz_must(channel_receive(&host_channel, &message, payload, fuzz_err));
        if (!message.kind) {
            return;
        }
        answer(&message, slice_new(payload, message.len));
    }
}
