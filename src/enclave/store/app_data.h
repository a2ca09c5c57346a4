// An app's part of its tenant's store. All its keys start with its random id, which no later app has, so removing the
// app drops them all and an app of the same name starts empty.
#pragma once

#include "enclave/store/store.h"

// The longest name under a kind.
#define APP_DATA_NAME_MAX_BYTES (STORE_KEY_MAX_BYTES - 32)

struct app_id {
    uint8_t bytes[16];
};

struct app_data {
    struct store *store;
    struct app_id id;
    bool is_removed;
};

// These letters are stored.
enum app_data_kind {
    APP_DATA_CODE = 'c',
    APP_DATA_INODE = 'i',
    APP_DATA_DIRECTORY_ENTRY = 'd',
    APP_DATA_BLOCK = 'b',
    APP_DATA_ORPHAN = 'f',  // a file that was deleted while it was open
    APP_DATA_GATE = 'g',
    APP_DATA_LOADED = 'm',  // what Enclave OS's commands bring besides settings
    APP_DATA_KEY_VALUE = 'k',
    APP_DATA_SECRET = 's',
    APP_DATA_CALL_TOKEN = 't',
    APP_DATA_HOSTNAME = 'h',
    APP_DATA_CLIENT_CERT = 'v',
    APP_DATA_ROLES = 'r',
    APP_DATA_EXTENSION = 'x',
    APP_DATA_GUEST_KEY = 'y',
};

// These build a key in `room`, and return it.
struct slice app_data_prefix(const struct app_data *data, struct store_key *room);
struct slice app_data_key(const struct app_data *data, enum app_data_kind kind, struct slice name,
                          struct store_key *room);
// The name in such a key.
struct slice app_data_name(struct slice key);

// store_commit, unless the app has been removed. A call that has written can no longer be cancelled.
RESULT app_data_commit(const struct app_data *data, struct store_batch *batch, struct err *err);
