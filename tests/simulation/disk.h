// The host's pages and blobs, as a log in the world. It forgets nothing, so that a liar has old versions to offer.
#pragma once

#include "world.h"

// `age` counts versions back from the latest.
enum abi_status disk_read_page(uint64_t space, uint64_t page, unsigned age, struct slice *out);
void disk_change(uint64_t space, struct slice changes);

void disk_write_blob(const struct abi_blob_io *io, const uint8_t *bytes);
enum abi_status disk_read_blob(const struct abi_blob_io *io, uint8_t *out, uint64_t *count);
enum abi_status disk_sync_blob(struct slice name);
void disk_delete_blob(struct slice name);

// Loses what was not synced, and deletes the blobs that are not kept, as a real host does when it starts.
void disk_lose_power(void);
