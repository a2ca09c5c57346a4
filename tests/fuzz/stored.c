#include "stored.h"

#include "enclave/apps/app.h"
#include "enclave/apps/catalog.h"
#include "enclave/apps/configuration.h"
#include "enclave/apps/hostnames.h"
#include "enclave/apps/release.h"
#include "enclave/apps/roles.h"
#include "enclave/apps/secrets.h"
#include "enclave/auth/call_tokens.h"
#include "enclave/docs/changes.h"
#include "enclave/docs/grants.h"
#include "enclave/docs/tokens.h"
#include "enclave/docs/tour.h"
#include "enclave/files/content.h"
#include "enclave/files/names.h"
#include "enclave/guest/call.h"
#include "enclave/guest/keys.h"
#include "enclave/mini/commands.h"
#include "enclave/store/bucket.h"
#include "fuzz.h"
#include "wire/json_write.h"

// The names below are those of store_seeds.py.
#define PACK_MAX_BYTES (70 * KIB)

static struct path path_to(const char *text) {
    return (struct path){INODE_ROOT, slice_from_text(text), true};
}

static result list_root(struct files *files, struct err *err) {
    struct directory_position position = {0};
    for (bool has_entry = true; has_entry;) {
        TRY(directory_next(files, INODE_ROOT, &position, &has_entry, err));
    }
    return OK;
}

static result edit_file(struct files *files, struct err *err) {
    struct inode inode;
    TRY(names_open(files, path_to("link"), (struct open_options){.creates = true, .writes = true}, &inode, err));
    size_t len = content_available(&inode, 1, 2 * FILE_BLOCK_BYTES);
    TRY(content_read(files, &inode, 1, fuzz_zeroed(len), len, err));
    TRY(content_write(files, &inode, 9, &SLICE("more"), err));
    return content_resize(files, &inode, 3, err);
}

static result move_and_remove(struct files *files, struct err *err) {
    TRY(names_make_directory(files, path_to("new"), err));
    TRY(names_rename(files, path_to("new"), path_to("folder/new"), err));
    TRY(names_remove_file(files, path_to("folder/file"), err));
    return names_remove_directory(files, path_to("folder"), err);
}

static void use_files(struct app *app) {
    static result (*const operations[])(struct files *, struct err *) = {list_root, edit_file, move_and_remove};
    struct files_user user = {&app->data, &app->account};
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        DEFER(files_end) struct files files = {0};
        fuzz_try(fuzz_ok(files_begin(&files, &user, fuzz_err)) ? operations[i](&files, fuzz_err) : OK);
    }
    fuzz_try(files_leave(&user, fuzz_err));
}

static void use_bucket(const struct app *app) {
    struct bucket *bucket = NULL;
    if (!fuzz_ok(bucket_open(&app->data, SLICE(""), &bucket, fuzz_err))) {
        return;
    }
    DEFER(bucket_keys_free) struct bucket_keys keys = {0};
    DEFER(bucket_value_end) struct bucket_value value = {0};
    fuzz_try(bucket_list(bucket, 0, &keys, fuzz_err));
    if (fuzz_ok(bucket_find(bucket, SLICE("key"), &value, fuzz_err)) && value.exists && value.len <= MIB) {
        fuzz_try(bucket_value_read(&value, fuzz_zeroed(value.len), fuzz_err));
    }
    fuzz_try(bucket_increment(bucket, SLICE("key"), 1, &(uint64_t){0}, fuzz_err));
    bucket_free(bucket);
}

static void use_access(const struct app *app) {
    struct function_name function = function_name_parse(SLICE("run"));
    rule_for_function(&app->release->settings.rule, function);
    rule_for_schema(&app->release->settings.rule);
    fuzz_try(configuration_check_call(app, app->release, function, fuzz_err));
    fuzz_try(roles_get(app, SLICE("ada"), fuzz_buf(), fuzz_err));
    fuzz_try(roles_get_default(app, fuzz_buf(), fuzz_err));
    fuzz_try(roles_list(app, fuzz_buf(), &(size_t){0}, fuzz_err));
    struct buf *tokens = fuzz_buf();
    if (fuzz_ok(call_tokens_list(&app->data, tokens, fuzz_err))) {
        fuzz_expect_json(tokens);
    }
    DEFER(secrets_free) struct secrets secrets = {0};
    fuzz_try(secrets_read(&app->data, &secrets, fuzz_err));
    struct guest_call guest = {.data = &app->data, .has_secrets = true};
    fuzz_try(guest_keys_load(&guest, SLICE("key"), fuzz_err));
    buf_free(&guest.keys);
}

void stored_use_apps(struct tenant *tenant) {
    fuzz_try(catalog_load(tenant, fuzz_err));
    struct app *app = app_after(tenant, SLICE(""));
    if (app && app->release) {
        struct buf *info = fuzz_buf();
        if (fuzz_ok(mini_write_info(app, info, fuzz_err))) {
            fuzz_expect_json(info);
        }
        use_access(app);
        use_bucket(app);
        use_files(app);
        LIST_EACH (hostname, &app->hostnames, struct hostname, in_app) {
            if (hostname->credential) {
                struct buf *json = fuzz_buf();
                credential_put_json(hostname->credential, json);
                fuzz_expect_json(json);
            }
        }
    }
    catalog_unload(tenant);
}

// Writes the pack that a document names, with the size that its record claims if that is small.
static result write_pack(const struct collection *collection, struct err *err) {
    static const uint8_t zeros[PACK_MAX_BYTES];
    struct document document;
    struct key key;
    DEFER(blob_writer_freep) struct blob_writer *writer = NULL;
    TRY(document_find(collection, SLICE("one"), &document, err));
    TRY(document_pack_key(collection, &document.place.pack, &key, err));
    TRY(blob_writer_new_with_key(document.place.pack, &key, &writer, err));
    TRY(blob_write(writer, slice_new(zeros, min_u64(document.place.pack_size, sizeof zeros)), err));
    return blob_writer_finish(writer, &(struct blob_ref){0}, err);
}

static result read_documents(const struct collection *collection, struct err *err) {
    struct blob_statistics statistics = {0};
    DEFER(tour_freep) struct tour *tour = NULL;
    TRY(tour_new(collection, SLICE(""), SLICE(""), &statistics, &tour, err));
    for (;;) {
        struct document document;
        struct document_reader *reader = NULL;
        TRY(tour_next(tour, &document, &reader, err));
        if (!reader) {
            return OK;
        }
        uint64_t size = 0;
        for (struct slice piece = SLICE("?"); piece.len; size += piece.len) {
            TRY(document_read(reader, &piece, err));
        }
        ASSERT(size == document.place.size);
    }
}

static void expect_list(result (*list)(const struct collection *, struct buf *, struct err *),
                        const struct collection *collection) {
    struct buf *json = fuzz_buf();
    json_open(json, '[');
    if (fuzz_ok(list(collection, json, fuzz_err))) {
        json_close(json, ']');
        fuzz_expect_json(json);
    }
}

void stored_use_collections(struct tenant *tenant) {
    DEFER(collection_dropp) struct collection *collection = NULL;
    fuzz_try(collections_list(tenant, fuzz_buf(), fuzz_err));
    if (!fuzz_ok(collection_open(tenant, SLICE("notes"), &collection, fuzz_err))) {
        return;
    }
    expect_list(grants_list, collection);
    expect_list(collection_tokens_list, collection);
    fuzz_try(write_pack(collection, fuzz_err));
    fuzz_try(read_documents(collection, fuzz_err));
    fuzz_try(changes_remove(collection, SLICE("one"), fuzz_err));
    fuzz_try(changes_remove_prefix(collection, SLICE(""), &(uint64_t){0}, fuzz_err));
    fuzz_try(collection_remove(collection, fuzz_err));
}
