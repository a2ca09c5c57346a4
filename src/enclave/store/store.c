#include "enclave/store/internal.h"
#include "enclave/trust/envelope.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define EVICTION_COST_NS 500
#define ROOT_PURPOSE "store's root"

result store_read_header(uint64_t space, struct buf *out, struct err *err) {
    return disk_read(space, HEADER_PAGE, out, err);
}

static result put_page(struct disk_changes *changes, uint64_t page, struct slice bytes, struct err *err) {
    uint8_t *room = NULL;
    TRY(disk_put_page(changes, page, bytes.len, &room, err));
    memcpy(room, bytes.data, bytes.len);
    return OK;
}

result root_write(const struct store *store, const struct root *root, struct slice header, struct disk_changes *changes,
                  struct err *err) {
    DEFER(buf_free) struct buf sealed = buf_with_limit(KIB);
    TRY(envelope_seal(&store->pager.key, ROOT_PURPOSE, SLICE_OF(*root), &sealed, err));
    TRY(put_page(changes, ROOT_PAGE, buf_slice(&sealed), err));
    return header.len ? put_page(changes, HEADER_PAGE, header, err) : OK;
}

DEFINE_FREEP(struct store, store_free)

static result store_new(const struct store_options *options, struct store **out, struct err *err) {
    *out = malloc(sizeof **out);
    REQUIRE_MEMORY(*out, err);
    **out = (struct store){.pager = {.space = options->space, .key = *options->key},
                           .share = options->share,
                           .account = options->account,
                           .limit_bytes = UINT64_MAX};
    return OK;
}

result store_create(const struct store_options *options, struct slice header, struct store **out, struct err *err) {
    DEFER(store_freep) struct store *store = NULL;
    DEFER(disk_changes_free) struct disk_changes changes = disk_changes_new(options->space);
    TRY(store_new(options, &store, err));
    TRY(task_commit(err));
    TRY(root_write(store, &store->root, header, &changes, err));
    TRY(disk_commit(&changes, err));
    *out = TAKE(store);
    return OK;
}

result store_open(const struct store_options *options, struct store **out, struct err *err) {
    DEFER(store_freep) struct store *store = NULL;
    DEFER(buf_free) struct buf sealed = buf_with_limit(KIB);
    DEFER(buf_free) struct buf plain = buf_with_limit(KIB);
    TRY(store_new(options, &store, err));
    result read = disk_read(options->space, ROOT_PAGE, &sealed, err);
    REQUIRE(read.code != ERR_NOT_FOUND, err, ERR_HOST, "%s", err->message);
    TRY(read);
    TRY(envelope_open(options->key, ROOT_PURPOSE, buf_slice(&sealed), &plain, err));
    struct slice bytes = buf_slice(&plain);
    REQUIRE(slice_take_copy(&bytes, &store->root, sizeof store->root), err, ERR_HOST, NODE_FORGED);
    *out = TAKE(store);
    sweep_start(*out);
    return OK;
}

result store_derive_key(const struct store *store, const char *purpose, struct slice context, struct key *out,
                        struct err *err) {
    return key_derive(&store->pager.key, purpose, context, out, err);
}

void store_stop(struct store *store) {
    store->is_stopped = true;
    while (store->has_committer || store->has_sweeper) {
        task_wait_firmly(&store->changed);
    }
}

void store_resume(struct store *store) {
    store->is_stopped = false;
    sweep_start(store);
}

void store_empty_cache(struct store *store) {
    while (pager_evict_one(&store->pager)) {
        task_pause(EVICTION_COST_NS);
    }
}

void store_free(struct store *store) {
    ASSERT(!store->has_committer && !store->has_sweeper);
    pager_free(&store->pager);
    free(store);
}

uint64_t store_version(const struct store *store) {
    return store->root.version;
}

uint64_t store_used_bytes(const struct store *store) {
    return store->root.used_bytes;
}

void store_set_limit(struct store *store, uint64_t limit_bytes) {
    store->limit_bytes = limit_bytes;
}

result store_check_room(const struct store *store, uint64_t used_bytes, uint64_t more_bytes, struct err *err) {
    uint64_t taken = used_bytes + store->reserved_bytes;
    REQUIRE(more_bytes <= store->limit_bytes - min_u64(taken, store->limit_bytes), err, ERR_LIMIT,
            "%" PRIu64 " more bytes would pass the tenant's disk limit of %" PRIu64 " (%" PRIu64 " in use)", more_bytes,
            store->limit_bytes, taken);
    return OK;
}

result store_reserve(struct store_reservation *reservation, uint64_t more_bytes, struct err *err) {
    TRY(store_check_room(reservation->store, store_used_bytes(reservation->store), more_bytes, err));
    store_reserve_firmly(reservation, more_bytes);
    return OK;
}

void store_reserve_firmly(struct store_reservation *reservation, uint64_t more_bytes) {
    reservation->store->reserved_bytes += more_bytes;
    reservation->bytes += more_bytes;
}

void store_reservation_end(struct store_reservation *reservation) {
    if (reservation->bytes) {
        reservation->store->reserved_bytes -= reservation->bytes;
    }
    reservation->bytes = 0;
}
