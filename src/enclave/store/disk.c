#include "enclave/store/disk.h"

#include "abi/region.h"
#include "enclave/edge/edge.h"
#include "enclave/edge/request.h"

#include <string.h>

result disk_read(uint64_t space, uint64_t page, struct buf *out, struct err *err) {
    DEFER(request_freep) struct request *request = NULL;
    TRY(request_new(&request, err));
    request_send(request, (struct abi_message){.kind = ABI_PAGE_READ, .a = space, .b = page}, (struct slice){0});
    struct completion done;
    TRY(request_wait(request, &done, err));
    REQUIRE(done.status != ABI_NO_SUCH_SPACE, err, ERR_NOT_FOUND, "the host has none of the stored state");
    REQUIRE(done.status != ABI_NO_SUCH_PAGE, err, ERR_HOST, "the host has dropped a page of the stored state");
    REQUIRE(done.status == ABI_OK, err, ERR_IO, "cannot read from the host's disk: %s", abi_status_text(done.status));
    buf_clear(out);
    buf_put(out, done.payload);
    REQUIRE(out->failure != ERR_LIMIT, err, ERR_HOST, "the host has altered a page of the stored state");
    return buf_finish(out, "a page", err);
}

struct disk_changes disk_changes_new(uint64_t space) {
    return (struct disk_changes){.space = space, .unsent = buf_with_limit(ABI_SLOT_BYTES)};
}

void disk_changes_free(struct disk_changes *changes) {
    buf_free(&changes->unsent);
}

static result send_part(struct disk_changes *changes, bool is_last, struct err *err) {
    DEFER(request_freep) struct request *request = NULL;
    struct abi_page_changes part = {
        .len = (uint32_t)changes->unsent.len, .is_first = !changes->has_sent_some, .is_last = is_last};
    TRY(request_new(&request, err));
    TRY(request_take_slot(request, &part.slot, err));
    edge_slot_write(part.slot, buf_slice(&changes->unsent));
    request_send(request, (struct abi_message){.kind = ABI_PAGE_CHANGES, .a = changes->space}, SLICE_OF(part));
    buf_clear(&changes->unsent);
    changes->has_sent_some = true;
    struct completion done;
    TRY(request_wait(request, &done, err));
    REQUIRE(done.status == ABI_OK, err, ERR_IO, "cannot write to the host's disk: %s", abi_status_text(done.status));
    return OK;
}

static result add(struct disk_changes *changes, struct abi_change change, uint8_t **room, struct err *err) {
    if (sizeof change + change.len > changes->unsent.limit - changes->unsent.len) {
        TRY(send_part(changes, false, err));
    }
    buf_put(&changes->unsent, SLICE_OF(change));
    *room = buf_extend(&changes->unsent, change.len);
    return buf_finish(&changes->unsent, "the changes to the store", err);
}

result disk_put_page(struct disk_changes *changes, uint64_t page, size_t len, uint8_t **room, struct err *err) {
    ASSERT(len <= ABI_PAYLOAD_MAX);
    return add(changes, (struct abi_change){ABI_CHANGE_PUT_PAGE, (uint32_t)len, page}, room, err);
}

result disk_drop_page(struct disk_changes *changes, uint64_t page, struct err *err) {
    uint8_t *room = NULL;
    return add(changes, (struct abi_change){ABI_CHANGE_DROP_PAGE, 0, page}, &room, err);
}

result disk_keep_blob(struct disk_changes *changes, const struct blob_name *name, bool is_kept, struct err *err) {
    uint8_t *room = NULL;
    TRY(add(changes, (struct abi_change){is_kept ? ABI_CHANGE_KEEP_BLOB : ABI_CHANGE_FORGET_BLOB, sizeof *name, 0},
            &room, err));
    memcpy(room, name, sizeof *name);
    return OK;
}

result disk_drop_space(struct disk_changes *changes, uint64_t space, struct err *err) {
    uint8_t *room = NULL;
    return add(changes, (struct abi_change){ABI_CHANGE_DROP_SPACE, 0, space}, &room, err);
}

result disk_commit(struct disk_changes *changes, struct err *err) {
    return send_part(changes, true, err);
}
