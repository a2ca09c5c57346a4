// A store that its tenant has forged, with the host's help: any tree of any entries, properly sealed.
#include "body.h"
#include "enclave/api/handlers.h"
#include "enclave/attest/credential.h"
#include "enclave/calls/world.h"
#include "enclave/egress/egress.h"
#include "enclave/memory/arena.h"
#include "enclave/store/internal.h"
#include "enclave/tenants/keyring.h"
#include "enclave/tenants/registry.h"
#include "enclave/trust/posture.h"
#include "fuzz.h"
#include "host.h"
#include "stored.h"

#define SPACE 7
#define NODES_MAX 32
#define NODE_MAX_BYTES (31 * KIB)

// The byte before each key. The rest of it is the node's level.
enum {
    ENTRY_HAS_BLOB = 1,
    ENTRY_IS_LAST = 2,
    ENTRY_IS_CHILD = 4,  // the value is the number of an earlier node
    ENTRY_LEVEL_UNIT = 8,
};

static const struct key store_key = {"the tenant's key"};

// The list of tenants is opened once in the product, and so never freed.
static struct store *last_opened;

__typeof__(store_open) __real_store_open;  // NOLINT(bugprone-reserved-identifier,cert-dcl*): the linker's name

FUZZ_REPLACE(result, store_open, const struct store_options *options, struct store **out, struct err *err) {
    TRY(__real_store_open(options, out, err));
    last_opened = *out;
    return OK;
}

void fuzz_set_up(void) {
    host_open();
    code_init(&guest_world);
    limits_init(arena_budget_bytes(), NS_PER_S);
    fuzz_must(posture_finish(fuzz_err));
    fuzz_must(keyring_init(&store_key, SLICE("the admin token"), fuzz_err));
}

static void forger_free(struct store *forger) {
    pager_free(&forger->pager);
}

// The last node is the top.
static result forge(struct slice header, struct slice in, struct err *err) {
    DEFER(forger_free) struct store forger = {.pager = {SPACE, store_key}};
    DEFER(disk_changes_free) struct disk_changes changes = disk_changes_new(SPACE);
    struct root root = {.last_page_id = FIRST_TREE_PAGE - 1 + fuzz_u8(&in), .used_bytes = fuzz_number(&in, 8)};
    struct page_ref nodes[NODES_MAX] = {0};
    struct buf *entries = fuzz_buf();
    for (size_t count = 0; in.len && count < NODES_MAX;) {
        struct node_entry entry = {.key = fuzz_part(&in)};
        uint8_t flags = fuzz_u8(&entry.key);
        entry.value = fuzz_part(&in);
        entry.has_blob = flags & ENTRY_HAS_BLOB;
        if (flags & ENTRY_IS_CHILD) {
            size_t child = fuzz_u8(&entry.value) % NODES_MAX;
            entry.value = SLICE_OF(nodes[child]);
        }
        node_put_entry(entries, &entry);
        REQUIRE(entries->len <= NODE_MAX_BYTES && !entries->failure, err, ERR_LIMIT, "the node is too large");
        if (flags & ENTRY_IS_LAST || !in.len) {
            nodes[count].id = FIRST_TREE_PAGE + count;
            struct page page = {buf_slice(entries), flags / ENTRY_LEVEL_UNIT};
            TRY(page_write(&forger.pager, &page, &changes, &nodes[count], err));
            root.top = nodes[count++];
            buf_clear(entries);
        }
    }
    TRY(root_write(&forger, &root, header, &changes, err));
    return disk_commit(&changes, err);
}

// Enough to split, merge and empty nodes.
static result use_tree(struct store *store, struct err *err) {
    static const uint8_t filling[NODE_TARGET_BYTES / 3];
    DEFER(store_batch_free) struct store_batch growth = {0};
    DEFER(store_batch_free) struct store_batch loss = {0};
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = store};
    TRY(store_seek(&cursor, SLICE(""), SLICE(""), err));
    while (cursor.has_entry && loss.count < 16) {
        struct store_key room;
        store_batch_put(&growth, store_key_join(&room, cursor.entry.key, SLICE("+")), SLICE_OF(filling));
        store_batch_delete(&loss, cursor.entry.key);
        TRY(store_next(&cursor, SLICE(""), err));
    }
    store_batch_drop_prefix(&loss, SLICE("k"));
    TRY(store_commit(store, &growth, err));
    return store_commit(store, &loss, err);
}

// A batch of documents, as the body of a request.
static void upload(struct tenant *tenant, struct slice in) {
    struct api_request request = body_request("", in);
    request.tenant = tenant;
    request.parts[0] = SLICE("notes");
    fuzz_try(uploads_post(&request, fuzz_err));
    collection_dropp(&request.collection);
    buf_free(&request.reply);
}

static void use_store(struct slice in) {
    uint8_t choice = fuzz_u8(&in) % 4;
    struct slice body = choice == 3 ? fuzz_part(&in) : SLICE("");
    DEFER(tenant_dropp) struct tenant *tenant = NULL;
    fuzz_must(tenant_new(&(struct name){"forger"}, &(struct digest){0}, SPACE, &tenant, fuzz_err));
    struct store_options options = {SPACE, &store_key, &tenant->share, &tenant->account};
    if (!fuzz_ok(forge(SLICE(""), in, fuzz_err)) || !fuzz_ok(store_open(&options, &tenant->store, fuzz_err))) {
        return;
    }
    tenant_apply_terms(tenant);
    if (choice == 0) {
        fuzz_try(use_tree(tenant->store, fuzz_err));
    } else if (choice == 3) {
        upload(tenant, body);
    } else {
        (choice == 1 ? stored_use_apps : stored_use_collections)(tenant);
    }
    store_stop(tenant->store);
}

// The operator can forge this one.
static void use_registry(struct slice in) {
    struct buf *header = fuzz_buf();
    last_opened = NULL;
    fuzz_must(keyring_wrap_for_operator(&store_key, header, fuzz_err));
    if (fuzz_ok(forge(buf_slice(header), in, fuzz_err)) && fuzz_ok(registry_open(SLICE("the admin token"), fuzz_err))) {
        DEFER(tenant_dropp) struct tenant *first = tenant_hold(tenant_after(SLICE("")));
        fuzz_try(registry_find_closed_owner(SLICE("app"), &(struct tenant *){0}, fuzz_err));
        fuzz_try(registry_claim_name(&(struct name){"app"}, first, fuzz_err));
        fuzz_try(registry_remove(first, fuzz_err));
    }
    for (struct tenant *tenant; (tenant = tenant_after(SLICE("")));) {
        tenant_unlist(tenant);
    }
    if (last_opened) {
        store_stop(last_opened);
        store_free(last_opened);
    }
}

// What is parsed before there is a store: a node as bytes, and a store's header. Credentials are quicker here too.
static void use_bytes(struct slice in) {
    for (unsigned level = 0; level < 2; level++) {
        if (node_is_well_formed(in, level)) {
            ASSERT((level ? node_from_child : node_from_key)(in, SLICE("key")).len <= in.len);
            size_t offset = node_split_offset(in, !level, in.len % 2);
            ASSERT(!offset || node_separator(in, offset, !level).len <= NODE_KEY_MAX_BYTES);
        }
    }
    if (fuzz_ok(keyring_check_format(in, fuzz_err))) {
        struct key key;
        fuzz_try(keyring_unwrap(in, SLICE("owner"), &key, fuzz_err));
        fuzz_try(keyring_unwrap_for_operator(in, &key, &(bool){0}, fuzz_err));
        fuzz_try(keyring_recover(in, SLICE("owner"), SLICE("token"), &store_key, &key, fuzz_err));
        fuzz_try(keyring_last_posture(in, SLICE("owner"), SLICE("token"), fuzz_buf(), fuzz_err));
    }
    DEFER(credential_dropp) struct credential *credential = NULL;
    fuzz_try(credential_parse(in, ledger_tenants(), &credential, fuzz_err));
}

void fuzz_one(struct slice in) {
    size_t before = ledger_tenants()->used;
    uint8_t choice = fuzz_u8(&in) % 3;
    if (choice == 1) {
        use_bytes(fuzz_copy(in));
    } else {
        fuzz_in_task(choice ? use_registry : use_store, in, host_serve);
        host_reset();
    }
    ASSERT(ledger_tenants()->used == before);
}
