// The "insecure" interfaces get secure bytes too. OpenSSL needs more stack than a fiber can spare, hence `may_wait`.
#include "enclave/guest/wasi_table.h"
#include "enclave/task/task.h"

#include <inttypes.h>
#include <openssl/rand.h>

#define REQUEST_COST_NS 1000

static RESULT fill_randomly(uint8_t *out, size_t len, struct err *err) {
    for (size_t done = 0; done < len; done += TASK_STEP_BYTES) {
        size_t piece = min_u64(len - done, TASK_STEP_BYTES);
        REQUIRE(RAND_bytes(out + done, (int)piece) == 1, err, ERR_INTERNAL, "the random generator failed");
        TRY(task_step(REQUEST_COST_NS + piece / 2, err));
    }
    return OK;
}

static RESULT place_random_u64(struct place place, struct err *err) {
    uint64_t number = 0;
    TRY(fill_randomly((uint8_t *)&number, sizeof number, err));
    place_unsigned(place, number);
    return OK;
}

static RESULT get_bytes(const struct host_call *call, struct err *err) {
    uint64_t len = value_unsigned(host_argument(call, 0));
    REQUIRE(len <= WASI_RANDOM_MAX_BYTES, err, ERR_TRAP,
            "the guest asked for %" PRIu64 " random bytes at once: the limit is %zu", len, WASI_RANDOM_MAX_BYTES);
    struct place_list list;
    TRY(place_list(call->result, len, &list, err));
    return fill_randomly(place_list_bytes(list), len, err);
}

static RESULT get_u64(const struct host_call *call, struct err *err) {
    return place_random_u64(call->result, err);
}

static RESULT get_seed(const struct host_call *call, struct err *err) {
    TRY(place_random_u64(place_field(call->result, 0), err));
    return place_random_u64(place_field(call->result, 1), err);
}

const struct host_interface wasi_random_random = {
    "wasi:random/random@0.2.0",
    WASI_FUNCTIONS({"get-random-bytes", "(u64) -> list<u8>", get_bytes, .may_wait = true},
                   {"get-random-u64", "() -> u64", get_u64, .may_wait = true}),
};

const struct host_interface wasi_random_insecure = {
    "wasi:random/insecure@0.2.0",
    WASI_FUNCTIONS({"get-insecure-random-bytes", "(u64) -> list<u8>", get_bytes, .may_wait = true},
                   {"get-insecure-random-u64", "() -> u64", get_u64, .may_wait = true}),
};

const struct host_interface wasi_random_insecure_seed = {
    "wasi:random/insecure-seed@0.2.0",
    WASI_FUNCTIONS({"insecure-seed", "() -> tuple<u64, u64>", get_seed, .may_wait = true}),
};
