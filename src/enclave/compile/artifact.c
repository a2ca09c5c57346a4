#include "enclave/compile/artifact.h"

#include "enclave/compile/annotations.h"
#include "enclave/compile/job.h"
#include "enclave/component/flatten.h"
#include "enclave/engine/engine.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#include <string.h>

#define DIRECTORY_MAX_BYTES (COMPONENT_MODULES_MAX * sizeof(struct artifact_module))

_Static_assert(sizeof(struct artifact_module) == 32 + 3 * 8, "an entry has no padding");

static result secret_for(const struct digest *source, struct key *out, struct err *err) {
    return key_derive(job_code_secret(), "artifact", SLICE_OF(*source), out, err);
}

static result read_part(struct blob_reader *reader, const char *what, size_t limit, struct buf *out, struct err *err) {
    uint64_t len = 0;
    *out = buf_with_limit(limit);
    TRY(blob_read(reader, &len, sizeof len, err));
    TRY(sliced_reserve(out, len, what, err));
    return len ? blob_read(reader, buf_extend(out, len), len, err) : OK;
}

// For both of these, the caller frees `reader` even on failure.
static result open_reader(const struct artifact *artifact, struct blob_reader **reader, struct err *err) {
    DEFER(key_wipe) struct key secret = {0};
    TRY(secret_for(&artifact->source, &secret, err));
    TRY(blob_reader_new(&artifact->blob, reader, err));
    return blob_reader_bind(*reader, &secret, err);
}

static result read_directory(const struct artifact *artifact, struct blob_reader **reader, struct buf *out,
                             struct err *err) {
    TRY(open_reader(artifact, reader, err));
    return read_part(*reader, "the list of core modules", DIRECTORY_MAX_BYTES, out, err);
}

static result read_annotations(struct blob_reader *reader, struct buf *out, struct err *err) {
    return read_part(reader, "the component's annotations", ANNOTATIONS_MAX_BYTES, out, err);
}

result artifact_read_annotations(const struct artifact *artifact, struct buf *out, struct err *err) {
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    DEFER(buf_free) struct buf directory = {0};
    TRY(read_directory(artifact, &reader, &directory, err));
    return read_annotations(reader, out, err);
}

result artifact_load_outline(const struct artifact *artifact, const struct host_imports *imports,
                             struct account *account, struct buf *directory, struct component **out, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_LOAD);
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    DEFER(buf_free) struct buf part = {0};
    TRY(read_directory(artifact, &reader, directory, err));
    TRY(read_annotations(reader, &part, err));
    buf_free(&part);
    TRY(read_part(reader, "the component's plan", COMPONENT_PLAN_MAX_BYTES, &part, err));
    return component_new(buf_slice(&part), imports, account, out, err);
}

result artifact_read_module(const struct artifact *artifact, const struct artifact_module *module, void *out,
                            struct err *err) {
    REQUIRE(module->offset + module->size <= artifact->blob.size, err, ERR_HOST, "the compiled code is cut short");
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    TRY(open_reader(artifact, &reader, err));
    blob_reader_seek(reader, module->offset, module->offset + module->size);
    return blob_read(reader, out, module->size, err);
}

// Only the donor's own directory says what it holds, so a wrong answer from the finder costs time and nothing else.
static result copy_module(const struct artifact *donor, const struct module_id *id, struct buf *code, struct err *err) {
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    DEFER(buf_free) struct buf directory = {0};
    TRY(read_directory(donor, &reader, &directory, err));
    struct artifact_module module;
    for (struct slice rest = buf_slice(&directory); artifact_take_module(&rest, &module);) {
        if (memcmp(&module.id, id, sizeof *id) == 0) {
            uint8_t *room = buf_extend(code, module.size);
            TRY(buf_finish(code, "the compiled code", err));
            return artifact_read_module(donor, &module, room, err);
        }
    }
    return FAIL(err, ERR_NOT_FOUND, "the artifact has no such module");
}

struct draft {
    size_t count;
    struct artifact_module directory[COMPONENT_MODULES_MAX];
    struct buf code[COMPONENT_MODULES_MAX];
};

static void draft_free(struct draft *draft) {
    for (size_t i = 0; i < draft->count; i++) {
        buf_free(&draft->code[i]);
    }
}

static result write_part(struct blob_writer *writer, struct slice part, struct err *err) {
    uint64_t len = part.len;
    TRY(blob_write(writer, SLICE_OF(len), err));
    return blob_write(writer, part, err);
}

static result write_draft(struct draft *draft, struct slice annotations, struct slice plan, struct blob_writer *writer,
                          struct err *err) {
    const struct slice parts[] = {slice_new(draft->directory, draft->count * sizeof *draft->directory), annotations,
                                  plan};
    uint64_t offset = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        offset += sizeof(uint64_t) + parts[i].len;
    }
    for (size_t i = 0; i < draft->count; i++) {
        draft->directory[i].offset = offset;
        draft->directory[i].size = draft->code[i].len;
        offset += draft->code[i].len;
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        TRY(write_part(writer, parts[i], err));
    }
    for (size_t i = 0; i < draft->count; i++) {
        TRY(blob_write(writer, buf_slice(&draft->code[i]), err));
    }
    return OK;
}

result artifact_build(struct slice wasm, const struct digest *wasm_hash, artifact_finder find, void *context,
                      struct blob_writer *writer, uint32_t *reused, struct err *err) {
    DEFER(flattened_free) struct flattened flattened = {0};
    TRY(component_flatten(wasm, &flattened, err));
    DEFER(buf_free) struct buf annotations = buf_with_limit(ANNOTATIONS_MAX_BYTES);
    TRY(annotations_extract(wasm, &annotations, err));
    DEFER(draft_free) struct draft draft = {.count = flattened.module_count};
    for (size_t i = 0; i < draft.count; i++) {
        struct module_id *id = &draft.directory[i].id;
        struct buf *code = &draft.code[i];
        struct artifact donor;
        TRY(module_identify(flattened.modules[i], id, err));
        *code = buf_with_limit(MODULE_CODE_MAX_BYTES);
        if (find(context, id, i, draft.count, &donor) && !failed(copy_module(&donor, id, code, err))) {
            ++*reused;
            continue;
        }
        buf_free(code);
        *code = buf_with_limit(MODULE_CODE_MAX_BYTES);
        TRY(engine_compile(flattened.modules[i], code, err));
    }
    DEFER(key_wipe) struct key secret = {0};
    TRY(secret_for(wasm_hash, &secret, err));
    TRY(blob_writer_bind(writer, &secret, err));
    return write_draft(&draft, buf_slice(&annotations), buf_slice(&flattened.plan), writer, err);
}
