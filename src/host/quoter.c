#include "host/quoter.h"

#include "attest/simulated.h"
#include "host/log.h"
#include "host/quote_library.h"
#include "host/worker.h"
#include "local/file.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <unistd.h>

struct quoter {
    struct worker *worker;
    size_t job_count;

    // The thread's.
    bool is_sgx;
    struct quote_library library;
    int image_fd;  // opened at the start, since the file may be replaced while we run
    bool has_image_hash;
    uint8_t image_hash[QUOTE_MRENCLAVE_BYTES];
};

struct job {
    struct list_node node;
    struct instance *instance;
    struct abi_message request;
    uint8_t report[SGX_REPORT_BYTES];
    struct buf answer;
    struct err failure;
};

DEFINE_FREEP(EVP_MD_CTX, EVP_MD_CTX_free)

static result hash_image(struct quoter *quoter, struct err *err) {
    DEFER(EVP_MD_CTX_freep) EVP_MD_CTX *hash = EVP_MD_CTX_new();
    REQUIRE_MEMORY(hash && EVP_DigestInit(hash, EVP_sha256()), err);
    uint8_t chunk[64 * KIB];
    ssize_t len = 0;
    for (off_t offset = 0; (len = pread(quoter->image_fd, chunk, sizeof chunk, offset)) > 0; offset += len) {
        REQUIRE_MEMORY(EVP_DigestUpdate(hash, chunk, (size_t)len), err);
    }
    REQUIRE(len == 0 && EVP_DigestFinal(hash, quoter->image_hash, NULL), err, ERR_IO,
            "cannot read the enclave's image");
    quoter->has_image_hash = true;
    return OK;
}

static result job_run(struct quoter *quoter, struct job *job, struct err *err) {
    if (job->request.kind == ABI_QUOTE_TARGET) {
        REQUIRE(quoter->is_sgx, err, ERR_UNSUPPORTED, "there is no quoting enclave without SGX");
        return quote_library_target(&quoter->library, &job->answer, err);
    }
    if (quoter->is_sgx) {
        return quote_library_sign(&quoter->library, job->report, &job->answer, err);
    }
    if (!quoter->has_image_hash) {
        TRY(hash_image(quoter, err));
    }
    return simulated_quote(quoter->image_hash, job->report + SGX_REPORT_DATA_OFFSET, &job->answer, err);
}

static void run_jobs(void *owner, struct list *jobs) {
    LIST_EACH (job, jobs, struct job, node) {
        job->failure.code = job_run(owner, job, &job->failure).code;
    }
}

static void answer(struct instance *instance, uint64_t id, enum abi_status status, struct slice payload) {
    instance_send(instance, (struct abi_message){.kind = ABI_DONE, .id = id, .a = status}, payload);
}

static void on_done(void *owner, struct list_node *node) {
    struct quoter *quoter = owner;
    struct job *job = CONTAINER_OF(node, struct job, node);
    struct instance *instance = job->instance;
    if (job->failure.code) {
        log_event(LOG_ERROR, "quote_failed", NULL, "cannot get a quote: %s", job->failure.message);
        answer(instance, job->request.id, ABI_FAILED, SLICE(""));
    } else {
        answer(instance, job->request.id, ABI_OK, buf_slice(&job->answer));
    }
    quoter->job_count--;
    buf_free(&job->answer);
    free(job);
    // Last, since it may end the instance and with that the quoter.
    instance_release(instance);
}

void quoter_free(struct quoter *quoter) {
    if (quoter->worker) {
        worker_free(quoter->worker);
    }
    fd_close(&quoter->image_fd);
    free(quoter);
}

DEFINE_FREEP(struct quoter, quoter_free)

result quoter_new(uv_loop_t *loop, bool is_sgx, const char *image_path, struct quoter **out, struct err *err) {
    DEFER(quoter_freep) struct quoter *quoter = malloc(sizeof *quoter);
    REQUIRE_MEMORY(quoter, err);
    *quoter = (struct quoter){.is_sgx = is_sgx, .image_fd = -1};
    if (is_sgx) {
        TRY(quote_library_load(QUOTE_LIBRARY_NAME, &quoter->library, err));
    } else {
        TRY(file_open(image_path, &quoter->image_fd, err));
    }
    TRY(worker_new(loop, (struct worker_events){.run = run_jobs, .on_done = on_done}, quoter, &quoter->worker, err));
    *out = TAKE(quoter);
    return OK;
}

bool quoter_serve(struct quoter *quoter, struct instance *instance, const struct abi_message *message,
                  struct slice payload) {
    if (message->kind != ABI_QUOTE_TARGET && message->kind != ABI_QUOTE) {
        return false;
    }
    DEFER(freep) struct job *job = quoter->job_count < QUOTER_JOBS_MAX ? malloc(sizeof *job) : NULL;
    if (!job) {
        answer(instance, message->id, ABI_NO_RESOURCES, SLICE(""));
        return true;
    }
    *job = (struct job){.instance = instance, .request = *message, .answer = buf_with_limit(QUOTE_MAX_BYTES)};
    if (message->kind == ABI_QUOTE && !slice_take_copy(&payload, job->report, sizeof job->report)) {
        answer(instance, message->id, ABI_FAILED, SLICE(""));
        return true;
    }
    quoter->job_count++;
    instance_hold(instance);
    worker_submit(quoter->worker, &TAKE(job)->node);
    return true;
}
