#include "cli/docs/ask.h"
#include "cli/docs/commands.h"
#include "cli/docs/inputs.h"
#include "cli/kit/output.h"
#include "cli/kit/progress.h"
#include "wire/json_write.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SMALL_MAX_BYTES (256 * KIB)
#define BATCH_BYTES (8 * MIB)
#define BATCH_MAX_DOCUMENTS 4096
#define WARNINGS_MAX 10

struct upload {
    const struct args *args;
    struct session session;
    struct progress progress;
    uint64_t documents;
    uint64_t bytes;
    uint64_t replaced;
    uint64_t compressed;
};

// One large file, watched as it passes.
struct watched {
    struct fd_source file;
    struct upload *upload;
    const struct input *input;
};

static void upload_end(struct upload *upload) {
    progress_hide(&upload->progress);
    session_close(&upload->session);
}

static const char *label(const struct input *input) {
    return input->path ? input->path : "standard input";
}

static result warn_if_compressed(struct upload *upload, const struct input *input, struct slice start,
                                 struct err *err) {
    const char *format = input_compression(start, input->name);
    if (!format || ++upload->compressed > WARNINGS_MAX) {
        return OK;
    }
    progress_hide(&upload->progress);
    return output_complain(err,
                           "warning: %s is compressed (%s), so a search will not find the text in it; "
                           "put its plain text too",
                           label(input), format);
}

static result watched_read(struct source *source, struct slice *out, struct err *err) {
    struct watched *watched = CONTAINER_OF(source, struct watched, file.source);
    TRY(fd_source_read(source, out, err));
    if (watched->file.offset == out->len) {
        TRY(warn_if_compressed(watched->upload, watched->input, *out, err));
    }
    progress_add(&watched->upload->progress, out->len);
    return OK;
}

// A batch's `replaced` is a number, and a single document's a flag.
static result count_stored(struct upload *upload, size_t documents, struct slice reply, struct err *err) {
    TRY(session_keep_reply(&upload->session, reply, err));
    struct json_object *stored = upload->session.reply;
    upload->documents += documents;
    upload->bytes += document_number(stored, "bytes");
    upload->replaced += document_number(stored, "replaced") + document_flag(stored, "replaced");
    return OK;
}

static result put_large(struct upload *upload, const struct input *input, struct err *err) {
    DEFER(fd_close) int fd = -1;
    uint64_t length = input->length;
    if (input->path) {
        TRY(file_open(input->path, &fd, err));
        // It may have grown while others were sent.
        struct stat status;
        length = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : length;
    }
    struct watched watched = {{{watched_read, length, label(input)}, input->path ? fd : STDIN_FILENO}, upload, input};
    struct session *session = &upload->session;
    TRY(ask_prepare(session, upload->args, err));
    struct slice reply = {0};
    result outcome =
        docs_put(session->client, upload->args->operands[0], input->name, &watched.file.source, &reply, err);
    TRY_CTX(session_check(session, outcome, err), err, "cannot put %s", label(input));
    return count_stored(upload, 1, reply, err);
}

// Sends as many of the inputs as are small and fit one batch, and at least the first.
static result put_small(struct upload *upload, const struct input *inputs, size_t available, struct err *err) {
    DEFER(buf_free) struct buf contents = buf_with_limit(GIB);
    struct cloister_document documents[BATCH_MAX_DOCUMENTS];
    size_t count = 0;
    for (; count < min_u64(available, BATCH_MAX_DOCUMENTS) && contents.len < BATCH_BYTES &&
           inputs[count].length <= SMALL_MAX_BYTES;
         count++) {
        size_t before = contents.len;
        TRY(file_read(inputs[count].path, &contents, err));
        documents[count] = (struct cloister_document){bytes_from_slice(slice_from_text(inputs[count].name)),
                                                      {.len = contents.len - before}};
    }
    struct slice rest = buf_slice(&contents);
    for (size_t i = 0; i < count; i++) {
        struct slice own = slice_take_up_to(&rest, documents[i].contents.len);
        documents[i].contents = bytes_from_slice(own);
        TRY(warn_if_compressed(upload, &inputs[i], own, err));
    }
    struct session *session = &upload->session;
    TRY(ask_prepare(session, upload->args, err));
    struct slice reply = {0};
    TRY(session_check(session,
                      docs_put_batch(session->client, upload->args->operands[0], documents, count, &reply, err), err));
    progress_add(&upload->progress, contents.len);
    return count_stored(upload, count, reply, err);
}

static result put_all(struct upload *upload, const struct inputs *inputs, struct err *err) {
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->items[i].length == CLOISTER_UNKNOWN_LENGTH) {
            upload->progress.total_bytes = 0;
            break;
        }
        upload->progress.total_bytes += inputs->items[i].length;
    }
    while (upload->documents < inputs->count) {
        const struct input *next = &inputs->items[upload->documents];
        TRY(next->length <= SMALL_MAX_BYTES ? put_small(upload, next, inputs->count - upload->documents, err)
                                            : put_large(upload, next, err));
    }
    return OK;
}

static result report(struct upload *upload, struct err *err) {
    progress_hide(&upload->progress);
    if (upload->compressed > WARNINGS_MAX) {
        TRY(output_complain(err, "warning: %" PRIu64 " files in all are compressed", upload->compressed));
    }
    struct buf *text = &upload->session.text;
    buf_printf(text, "Stored %" PRIu64 " document%s (%s) in %s", upload->documents, upload->documents == 1 ? "" : "s",
               quantity_format(QUANTITY_SIZE, upload->bytes).text, upload->args->operands[0]);
    if (upload->replaced) {
        buf_printf(text, ", replacing %" PRIu64, upload->replaced);
    }
    buf_put_u8(text, '\n');
    struct buf *json = &upload->session.json;
    buf_clear(json);
    json_open(json, '{');
    json_member_u64(json, "documents", upload->documents);
    json_member_u64(json, "bytes", upload->bytes);
    json_member_u64(json, "replaced", upload->replaced);
    buf_put_text(json, "}\n");
    return session_print(&upload->session, err);
}

result command_docs_put(const struct args *args, struct err *err) {
    DEFER(inputs_free) struct inputs inputs = {0};
    TRY(inputs_gather(args, &inputs, err));
    REQUIRE(inputs.count, err, ERR_NOT_FOUND, "there are no files in %s", args->operands[1]);
    DEFER(upload_end) struct upload upload = {.args = args};
    result outcome = put_all(&upload, &inputs, err);
    if (failed(outcome) && upload.documents) {
        err_prefix(err, "after storing %" PRIu64 " of %zu documents", upload.documents, inputs.count);
    }
    TRY(outcome);
    return report(&upload, err);
}
