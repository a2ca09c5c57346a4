#include "enclave/apps/annotations.h"

#include "enclave/compile/annotations.h"
#include "enclave/compile/artifact.h"
#include "enclave/task/sliced.h"

// Each part is stored behind the hash of the code that it describes.
#define PART_BYTES (16 * KIB)
#define PARTS_MAX (ANNOTATIONS_MAX_BYTES / PART_BYTES)

static struct slice part_key(const struct app *app, uint8_t index, struct store_key *room) {
    const uint8_t name[] = {'a', index};
    return app_data_key(&app->data, APP_DATA_LOADED, SLICE_OF(name), room);
}

result app_annotations_store(const struct app *app, const struct release *release, struct slice given,
                             struct err *err) {
    DEFER(store_batch_free) struct store_batch batch = {0};
    for (uint8_t i = 0; given.len; i++) {
        struct store_key room;
        DEFER(buf_free) struct buf value = buf_with_limit(STORE_VALUE_MAX_BYTES);
        buf_put(&value, SLICE_OF(release->upload_hash));
        buf_put(&value, slice_take_up_to(&given, PART_BYTES));
        TRY(buf_finish(&value, "the annotations", err));
        store_batch_put(&batch, part_key(app, i, &room), buf_slice(&value));
        TRY(task_step(2 * sliced_copy_cost_ns(value.len), err));
    }
    return batch.count ? app_data_commit(&app->data, &batch, err) : OK;
}

result app_annotations_read(const struct app *app, const struct release *release, struct buf *out, struct err *err) {
    TRY(artifact_read_annotations(&release->code.artifact, out, err));
    out->limit = 2 * ANNOTATIONS_MAX_BYTES;
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = app->data.store};
    for (size_t i = 0; i < PARTS_MAX; i++) {
        TRY(store_find(&cursor, part_key(app, (uint8_t)i, &(struct store_key){0}), err));
        struct slice part = cursor.has_entry ? cursor.entry.value : SLICE("");
        if (!slice_equal(slice_take_up_to(&part, sizeof release->upload_hash), SLICE_OF(release->upload_hash))) {
            break;
        }
        TRY(sliced_append(out, part, "the annotations", err));
    }
    return OK;
}
