#include "fuzz.h"

#include "enclave/json/reader.h"
#include "enclave/task/scheduler.h"
#include "enclave/task/share.h"
#include "enclave/task/task.h"
#include "enclave/trust/crypto.h"

#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>

#define BUF_MAX_BYTES (256 * KIB)
#define TICK_NS (100 * NS_PER_US)
#define DEADLINE_NS (200 * NS_PER_MS)

struct block {
    struct block *next;
    void *memory;
    struct buf buf;
};

struct err fuzz_err[1];
static struct block *blocks;

bool fuzz_ok(result outcome) {
    if (!failed(outcome)) {
        return true;
    }
    bool is_text = *fuzz_err->message;
    for (const char *letter = fuzz_err->message; *letter; letter++) {
        is_text = is_text && (uint8_t)*letter >= ' ' && *letter != 0x7F;
    }
    if (!is_text || outcome.code != fuzz_err->code) {
        fprintf(stderr, "a bad error: %s\n", PRINTABLE(slice_from_text(fuzz_err->message)));
        abort();
    }
    *fuzz_err = (struct err){0};
    return false;
}

void fuzz_must(result outcome) {
    if (failed(outcome)) {
        fprintf(stderr, "an unexpected error: %s\n", fuzz_err->message);
        abort();
    }
}

uint64_t fuzz_number(struct slice *in, size_t bytes) {
    uint64_t number = 0;
    struct slice taken = slice_take_up_to(in, bytes);
    ASSERT(slice_take_copy(&taken, &number, taken.len));
    return number;
}

uint8_t fuzz_u8(struct slice *in) {
    return (uint8_t)fuzz_number(in, 1);
}

static struct block *add_block(void *memory) {
    struct block *block = malloc(sizeof *block);
    ASSERT(block);
    *block = (struct block){blocks, memory, buf_with_limit(BUF_MAX_BYTES)};
    return blocks = block;
}

void *fuzz_zeroed(size_t bytes) {
    return add_block(calloc(1, bytes))->memory;
}

struct buf *fuzz_buf(void) {
    return &add_block(NULL)->buf;
}

struct slice fuzz_copy(struct slice bytes) {
    // Empty slices in the product are often NULL.
    return bytes.len ? slice_new(memcpy(fuzz_zeroed(bytes.len), bytes.data, bytes.len), bytes.len) : (struct slice){0};
}

struct slice fuzz_part(struct slice *in) {
    const uint8_t *end = in->len ? memmem(in->data, in->len, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR)) : NULL;
    struct slice part = slice_take_up_to(in, end ? (size_t)(end - in->data) : in->len);
    slice_skip_prefix(in, FUZZ_SEPARATOR);
    return fuzz_copy(part);
}

void fuzz_expect_json(const struct buf *text) {
    if (text->failure) {
        return;
    }
    result checked = json_check(buf_slice(text), fuzz_err);
    if (checked.code == ERR_TIMEOUT || checked.code == ERR_LIMIT) {
        return;
    }
    fuzz_must(checked);
    json_tokener *tokener = json_tokener_new_ex(2 * JSON_DEPTH_MAX);
    json_object *tree = json_tokener_parse_ex(tokener, (const char *)text->data, (int)text->len);
    if (json_tokener_get_error(tokener) == json_tokener_continue) {
        tree = json_tokener_parse_ex(tokener, "", 1);
    }
    ASSERT(json_tokener_get_error(tokener) == json_tokener_success);
    json_object_put(tree);
    json_tokener_free(tokener);
}

struct job {
    void (*body)(struct slice in);
    struct slice in;
};

static void run_job(void *argument) {
    const struct job *job = argument;
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){.deadline_ns = task_now_ns() + DEADLINE_NS});
    job->body(job->in);
}

void fuzz_in_task(void (*body)(struct slice in), struct slice in, void (*between)(void)) {
    struct job job = {body, in};
    fuzz_must(task_spawn(share_root(), run_job, &job, NULL, fuzz_err));
    while (scheduler_task_count()) {
        if (!scheduler_run_slice()) {
            scheduler_note_sleep();
        }
        if (between) {
            between();
        }
    }
}

static uint64_t read_clock_ns(void) {
    static uint64_t now_ns;
    return now_ns += TICK_NS;
}

__attribute__((weak)) void fuzz_set_up(void) {
}

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    fuzz_must(crypto_init(fuzz_err));
    scheduler_init(read_clock_ns);
    fuzz_set_up();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_one(slice_new(data, size));
    while (blocks) {
        struct block *block = blocks;
        blocks = block->next;
        free(block->memory);
        buf_free(&block->buf);
        free(block);
    }
    return 0;
}
