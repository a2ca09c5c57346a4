#include "disk.h"

// These follow on from enum abi_change_kind.
enum {
    WRITE_BLOB = ABI_CHANGE_DROP_SPACE + 1,
    SYNC_BLOB,
    DELETE_BLOB,
};

// Its bytes follow.
struct record {
    uint32_t kind;
    uint32_t len;
    uint64_t space;
    uint64_t position;  // a page's number, or an offset in a blob
    uint8_t name[ABI_BLOB_NAME_BYTES];
};

static const uint8_t *bytes_of(const struct record *record) {
    return (const uint8_t *)(record + 1);
}

static const struct record *record_at(size_t offset) {
    return offset < world->run.disk_bytes ? (const void *)(world->disk + offset) : NULL;
}

static const struct record *after(const struct record *record) {
    return record_at((size_t)(bytes_of(record) - world->disk) + round_up(record->len, 8));
}

#define EACH_RECORD(each) for (const struct record *each = record_at(0); (each); (each) = after(each))

static void append(struct record record, struct slice name, struct slice bytes) {
    size_t size = sizeof record + round_up(bytes.len, 8);
    MUST(size <= sizeof world->disk - world->run.disk_bytes);
    MUST(!name.len || slice_take_copy(&name, record.name, sizeof record.name));
    if (contains(bytes, SLICE(SECRET))) {
        violation("plaintext was stored");
    }
    struct record *stored = (void *)(world->disk + world->run.disk_bytes);
    *stored = record;
    stored->len = (uint32_t)bytes.len;
    MUST(slice_take_copy(&bytes, stored + 1, bytes.len));
    world->run.disk_bytes += size;
}

enum abi_status disk_read_page(uint64_t space, uint64_t page, unsigned age, struct slice *out) {
    struct slice versions[4] = {0};
    enum abi_status status = ABI_NO_SUCH_SPACE;
    EACH_RECORD(record) {
        bool is_put = record->kind == ABI_CHANGE_PUT_PAGE;
        if (record->kind == ABI_CHANGE_DROP_SPACE && record->position == space) {
            status = ABI_NO_SUCH_SPACE;
        } else if (record->space != space || !(is_put || record->kind == ABI_CHANGE_DROP_PAGE)) {
            continue;
        } else if (record->position != page) {
            status = status == ABI_OK ? ABI_OK : ABI_NO_SUCH_PAGE;
        } else {
            status = is_put ? ABI_OK : ABI_NO_SUCH_PAGE;
            memmove(versions + 1, versions, sizeof versions - sizeof *versions);
            versions[0] = slice_new(bytes_of(record), record->len);
        }
    }
    *out = status == ABI_OK ? versions[age % COUNT_OF(versions)] : SLICE("");
    return status;
}

void disk_change(uint64_t space, struct slice changes) {
    while (changes.len) {
        struct abi_change change;
        struct slice bytes;
        MUST(slice_take_copy(&changes, &change, sizeof change) && slice_take(&changes, change.len, &bytes));
        bool names_blob = change.kind == ABI_CHANGE_KEEP_BLOB || change.kind == ABI_CHANGE_FORGET_BLOB;
        append((struct record){.kind = change.kind, .space = space, .position = change.id},
               names_blob ? bytes : SLICE(""), names_blob ? SLICE("") : bytes);
    }
}

// Whether the last record of either kind about this blob is of the first.
static bool is_last(struct slice name, uint32_t kind, uint32_t opposite) {
    bool is_so = false;
    EACH_RECORD(record) {
        if ((record->kind == kind || record->kind == opposite) && slice_equal(SLICE_OF(record->name), name)) {
            is_so = record->kind == kind;
        }
    }
    return is_so;
}

void disk_write_blob(const struct abi_blob_io *io, const uint8_t *bytes) {
    append((struct record){.kind = WRITE_BLOB, .position = io->offset}, SLICE_OF(io->name), slice_new(bytes, io->len));
}

enum abi_status disk_read_blob(const struct abi_blob_io *io, uint8_t *out, uint64_t *count) {
    *count = 0;
    if (!is_last(SLICE_OF(io->name), WRITE_BLOB, DELETE_BLOB)) {
        return ABI_NO_SUCH_BLOB;
    }
    EACH_RECORD(record) {
        uint64_t from = max_u64(record->position, io->offset);
        uint64_t to = min_u64(record->position + record->len, io->offset + io->len);
        if (record->kind == WRITE_BLOB && from < to && slice_equal(SLICE_OF(record->name), SLICE_OF(io->name))) {
            memcpy(out + (from - io->offset), bytes_of(record) + (from - record->position), to - from);
            *count = max_u64(*count, to - io->offset);
        }
    }
    return ABI_OK;
}

enum abi_status disk_sync_blob(struct slice name) {
    append((struct record){.kind = SYNC_BLOB}, name, SLICE(""));
    return is_last(name, WRITE_BLOB, DELETE_BLOB) ? ABI_OK : ABI_NO_SUCH_BLOB;
}

void disk_delete_blob(struct slice name) {
    append((struct record){.kind = DELETE_BLOB}, name, SLICE(""));
}

void disk_lose_power(void) {
    EACH_RECORD(record) {
        struct slice name = SLICE_OF(record->name);
        if (record->kind == WRITE_BLOB && record->position == 0 &&
            !(is_last(name, SYNC_BLOB, WRITE_BLOB) && is_last(name, ABI_CHANGE_KEEP_BLOB, ABI_CHANGE_FORGET_BLOB))) {
            disk_delete_blob(name);
        }
    }
}
