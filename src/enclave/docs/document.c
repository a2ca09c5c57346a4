#include "enclave/docs/document.h"

#include "base/utf8.h"

_Static_assert(sizeof(struct document_place) == 48, "it is stored as it lies in memory");
_Static_assert(DOCUMENT_NAME_MAX_BYTES + 32 <= STORE_KEY_MAX_BYTES, "the longest name fits");

result document_check_name(struct slice name, struct err *err) {
    REQUIRE(name.len, err, ERR_MALFORMED, "a document's name cannot be empty");
    REQUIRE(name.len <= DOCUMENT_NAME_MAX_BYTES, err, ERR_LIMIT,
            "a document's name has %zu bytes, and the limit is %zu", name.len, DOCUMENT_NAME_MAX_BYTES);
    task_spend(2 * name.len);
    for (struct slice rest = name; rest.len;) {
        uint32_t scalar = 0;
        REQUIRE(utf8_take(&rest, &scalar), err, ERR_MALFORMED, "the name '%s' is not UTF-8", PRINTABLE(name));
        REQUIRE(scalar >= ' ' && (scalar < 0x7F || scalar > 0x9F), err, ERR_MALFORMED,
                "the name '%s' has a control character", PRINTABLE(name));
    }
    return OK;
}

result document_pack_key(const struct collection *collection, const struct blob_name *pack, struct key *out,
                         struct err *err) {
    return key_derive(&collection->key, "pack", SLICE_OF(*pack), out, err);
}

void document_put(struct buf *list, const struct document *document) {
    buf_put_prefixed(list, document->name);
    buf_put(list, SLICE_OF(document->place));
}

bool document_take(struct slice *list, struct document *out) {
    return slice_take_prefixed(list, &out->name) && slice_take_copy(list, &out->place, sizeof out->place);
}

static result parse(const struct store_entry *entry, struct document *out, struct err *err) {
    struct document_place *place = &out->place;
    struct slice value = entry->value;
    out->name = collection_key_name(entry->key);
    REQUIRE(slice_take_copy(&value, place, sizeof *place) && place->pack_size <= DOCUMENT_MAX_BYTES &&
                place->offset <= place->pack_size && place->size <= place->pack_size - place->offset &&
                !failed(document_check_name(out->name, err)),
            err, ERR_HOST, "the document '%s' has a forged record", PRINTABLE(out->name));
    return OK;
}

result document_find(const struct collection *collection, struct slice name, struct document *out, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = collection->tenant->store};
    struct store_key room;
    TRY(store_find(&cursor, collection_key(&collection->id, COLLECTION_DOCUMENT, name, &room), err));
    TRY(collection_check(collection, err));
    REQUIRE(cursor.has_entry, err, ERR_NOT_FOUND, "the collection '%s' has no document '%s'", collection->name.text,
            PRINTABLE(name));
    TRY(parse(&cursor.entry, out, err));
    out->name = name;
    return OK;
}

void document_cursor_end(struct document_cursor *cursor) {
    store_cursor_end(&cursor->entries);
}

static result arrive(struct document_cursor *cursor, struct err *err) {
    TRY(collection_check(cursor->collection, err));
    cursor->has_document = cursor->entries.has_entry;
    return cursor->has_document ? parse(&cursor->entries.entry, &cursor->document, err) : OK;
}

result document_seek(struct document_cursor *cursor, const struct collection *collection, struct slice prefix,
                     struct slice after, struct err *err) {
    REQUIRE(max_u64(prefix.len, after.len) <= DOCUMENT_NAME_MAX_BYTES, err, ERR_LIMIT,
            "a prefix, or a name to start after, is longer than the limit of %zu bytes", DOCUMENT_NAME_MAX_BYTES);
    cursor->collection = collection;
    cursor->entries.store = collection->tenant->store;
    cursor->prefix = collection_key(&collection->id, COLLECTION_DOCUMENT, prefix, &cursor->room);
    struct store_key room;
    struct slice from =
        store_key_join(&room, collection_key(&collection->id, COLLECTION_DOCUMENT, after, &room), SLICE("\0"));
    TRY(store_seek(&cursor->entries, cursor->prefix, from, err));
    return arrive(cursor, err);
}

result document_next(struct document_cursor *cursor, struct err *err) {
    TRY(store_next(&cursor->entries, cursor->prefix, err));
    return arrive(cursor, err);
}

// By collection and then pack.
static struct tree readers;

void document_charge_readers(const struct collection *collection, const struct blob_name *pack) {
    struct document_reader *reader = TREE_ENTRY_OF(
        tree_find_both(&readers, (uintptr_t)collection->original, SLICE_OF(*pack)), struct document_reader, node);
    if (reader && !reader->reservation.bytes) {
        reader->reservation.store = collection->tenant->store;
        store_reserve_firmly(&reader->reservation, reader->pack_size);
    }
}

void document_reader_end(struct document_reader *reader) {
    tree_remove(&readers, &reader->node);
    if (reader->reservation.bytes) {
        store_reservation_end(&reader->reservation);
        document_charge_readers(reader->collection, &reader->hold.name);
    }
    blob_reader_freep(&reader->blob);
    blob_hold_end(&reader->hold);
    *reader = (struct document_reader){0};
}

result document_reader_begin(struct document_reader *reader, const struct collection *collection,
                             const struct document_place *place, struct blob_statistics *statistics, struct err *err) {
    reader->collection = collection;
    if (!place->size) {
        return OK;
    }
    blob_hold_begin(&reader->hold, &place->pack);
    reader->pack_size = place->pack_size;
    reader->node = (struct tree_node){.key = (uintptr_t)collection->original, .name = SLICE_OF(reader->hold.name)};
    tree_insert(&readers, &reader->node);
    struct blob_ref ref = {.name = place->pack, .size = place->pack_size};
    TRY(document_pack_key(collection, &place->pack, &ref.key, err));
    result made = blob_reader_new(&ref, &reader->blob, err);
    key_wipe(&ref.key);
    TRY(made);
    if (statistics) {
        blob_reader_measure(reader->blob, statistics);
    }
    return OK;
}

void document_reader_aim(struct document_reader *reader, const struct document *document, uint64_t offset,
                         uint64_t length, uint64_t pack_end) {
    offset = min_u64(offset, document->place.size);
    reader->name = document->name;
    reader->left = min_u64(length, document->place.size - offset);
    if (reader->left) {
        uint64_t start = document->place.offset + offset;
        blob_reader_seek(reader->blob, start, max_u64(start + reader->left, pack_end));
    }
}

result document_read(struct document_reader *reader, struct slice *piece, struct err *err) {
    struct slice chunk = {0};
    TRY(collection_check(reader->collection, err));
    TRY_CTX(reader->left ? blob_next(reader->blob, &chunk, err) : OK, err, "cannot read the document '%s'",
            PRINTABLE(reader->name));
    *piece = slice_take_up_to(&chunk, reader->left);
    reader->left -= piece->len;
    return OK;
}
