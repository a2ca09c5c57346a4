// The folder that holds all of a server's files. It is made on first use, and locked while it is open.
#pragma once

#include "base/buf.h"

// Besides those of local/data_files.h.
#define DATA_DATABASE_FILE "store.db"
#define DATA_CA_KEY_FILE "ca.key"
// The folder's own certificate, while DATA_CA_FILE is that of a CA which the operator has brought.
#define DATA_CA_SET_ASIDE_FILE "ca.unused.pem"
#define DATA_SIMULATED_KEY_FILE "simulated-sealing.key"
#define DATA_BLOBS_FOLDER "blobs"

#define DATA_SIMULATED_KEY_BYTES 32
#define DATA_TOKEN_MIN_BYTES 16

struct data_folder;

// ERR_CONFLICT if another server has it open. Removes the URL that an earlier run left.
RESULT data_folder_open(const char *path, struct data_folder **out, struct err *err);
void data_folder_close(struct data_folder *folder);
DEFINE_FREEP(struct data_folder, data_folder_close)

// Each appends what the folder keeps, and makes it first if need be. The CA comes as DER.
RESULT data_folder_authority(const struct data_folder *folder, struct buf *cert, struct buf *key, struct err *err);
RESULT data_folder_admin_token(const struct data_folder *folder, struct buf *token, struct err *err);
RESULT data_folder_simulated_key(const struct data_folder *folder, struct buf *key, struct err *err);

// A descriptor of the blobs' folder, which stays ours.
int data_folder_blobs(const struct data_folder *folder);
// Tells local clients where the server is, until the folder is closed.
RESULT data_folder_publish_url(const struct data_folder *folder, const char *url, struct err *err);
// Makes ca.pem the chain of a CA that the operator brings. The folder's own CA is kept for data_folder_authority.
RESULT data_folder_publish_authority(const struct data_folder *folder, struct slice chain, struct err *err);
