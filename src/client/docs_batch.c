// Sends many documents in one request, in the order in which the server packs them best.
#include "client/docs.h"

#include "wire/http_parser.h"

#include <stdlib.h>

#define HEAD_BYTES 12

struct member {
    struct slice name;
    struct slice contents;
    size_t position;
};

struct batch {
    struct source source;
    const struct member *next;
    const struct member *end;
    struct slice contents;  // what is left of the document before `next`
    struct buf step;
};

static void batch_free(struct batch *batch) {
    buf_free(&batch->step);
}

static int compare_members(const void *left, const void *right) {
    const struct member *a = left;
    const struct member *b = right;
    int order = slice_compare(a->name, b->name);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

// Gathers small documents, so that each does not take a TLS record of its own.
static result batch_read(struct source *source, struct slice *out, struct err *err) {
    struct batch *batch = CONTAINER_OF(source, struct batch, source);
    buf_clear(&batch->step);
    while (batch->step.len < SOURCE_STEP_BYTES && (batch->contents.len || batch->next < batch->end)) {
        if (batch->contents.len) {
            buf_put(&batch->step, slice_take_up_to(&batch->contents, SOURCE_STEP_BYTES - batch->step.len));
        } else {
            const struct member *member = batch->next++;
            buf_put_u32(&batch->step, (uint32_t)member->name.len);
            buf_put_u64(&batch->step, member->contents.len);
            buf_put(&batch->step, member->name);
            batch->contents = member->contents;
        }
        TRY(buf_finish(&batch->step, "the batch", err));
    }
    *out = buf_slice(&batch->step);
    return OK;
}

// Sorts, and keeps the last of each name. Returns how many are left.
static size_t arrange(struct member *members, size_t count) {
    qsort(members, count, sizeof *members, compare_members);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || !slice_equal(members[i].name, members[i + 1].name)) {
            members[kept++] = members[i];
        }
    }
    return kept;
}

result docs_put_batch(struct client *client, const char *collection, const struct cloister_document *documents,
                      size_t count, struct slice *reply, struct err *err) {
    DEFER(freep) struct member *members = calloc(max_u64(count, 1), sizeof *members);
    REQUIRE_MEMORY(members, err);
    for (size_t i = 0; i < count; i++) {
        members[i] = (struct member){slice_from_bytes(documents[i].name), slice_from_bytes(documents[i].contents), i};
        TRY(docs_check_name(members[i].name, err));
    }
    DEFER(batch_free) struct batch batch = {
        .source = {.read = batch_read, .name = "the batch"},
        .next = members,
        .end = members + arrange(members, count),
        .step = buf_with_limit(2 * SOURCE_STEP_BYTES),
    };
    for (const struct member *member = members; member < batch.end; member++) {
        batch.source.length += HEAD_BYTES + member->name.len + member->contents.len;
    }
    DEFER(buf_free) struct buf target = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    TRY(docs_put_path(&target, collection, "/documents", NULL, err));
    struct client_request request = {.method = "POST", .target = buf_slice(&target), .source = &batch.source};
    return client_request(client, &request, reply, err);
}
