// What outlasts an enclave: the clock, the dice, the host's mood, and what clients know to be true.
//
// A life is one process, which holds one enclave and its host. The world is mapped into all lives, and only one runs at
// a time. So a run depends on nothing but its seed.
#pragma once

#include "abi/messages.h"
#include "base/buf.h"

#define CLIENT_COUNT 3
// Part of every name and value that clients and the upstream send. The host must never see it.
#define SECRET "plaintext"
#define ADMIN_TOKEN "the-operators-token"
#define UPSTREAM_NAME "upstream.test"

enum life {
    LIFE_ISSUE = 'i',  // makes the certificates, since an enclave must be the first in its process to use OpenSSL
    LIFE_COMPILE = 'c',
    LIFE_RESUME = 'r',  // a server that starts from the stored pages
};

enum mood {
    MOOD_PROMPT,
    MOOD_SLOW,  // splits, delays and reorders, within the rules
    MOOD_LYING,
};

enum ending {
    ENDING_NONE,
    ENDING_FINISHED,
    ENDING_KILLED,   // by the host
    ENDING_STOPPED,  // by the enclave, which said why
};

struct parcel {
    size_t len;
    uint8_t bytes[ABI_PAYLOAD_MAX];
};

// Something that a client overwrites. Bit n stands for version n, and version 0 for nothing.
struct cell {
    unsigned last_sent;
    unsigned last_acknowledged;
    uint64_t in_doubt;  // writes that failed, and so may or may not take effect
};

struct knowledge {
    struct cell value, file, document, app;
};

// All that a run changes. It is put back before the next.
struct run {
    char name[64];
    uint64_t dice;
    uint64_t now_ns;
    uint64_t trace;
    size_t disk_bytes;
    enum mood mood;
    uint32_t lie_kinds;
    unsigned lie_odds;
    unsigned lies_told;
    int64_t clock_error_ns, calendar_error_ns;
    bool may_be_rolled_back;
    bool tolerates_failure;
    unsigned right_answers, failures;
    struct knowledge clients[CLIENT_COUNT];
    enum ending ending;
};

// What the enclave holds once it is idle and its caches are empty.
struct holdings {
    size_t tenants_bytes, runtime_pages_bytes, blocks, tasks, sockets;
};

struct world {
    struct run run;
    bool is_verbose;
    struct parcel ca_cert, upstream_cert, ca_key, upstream_key;
    struct parcel job, outcome;
    // From the last run of a sweep.
    struct holdings holdings;
    uint64_t chances;
    void *fault_frames[32];
    int fault_frame_count;
    _Alignas(8) uint8_t disk[256 * MIB];
};

extern struct world *world;
// Whether the code that is running is the simulation's, and not the enclave's.
extern bool is_outside;

// Maps a new world, or the one that the parent process has.
void world_open(bool is_new);
// Runs a life in a new process, to its end. False if it broke a promise or crashed.
MUST_USE bool world_run_life(enum life life);
// In the child, returns true. In the parent, waits, and sets *has_passed as world_run_life would.
MUST_USE bool world_fork(bool *has_passed);
_Noreturn void world_end_life(enum ending ending);

// Reports a broken promise, and ends the process.
_Noreturn void violation(const char *format, ...) PRINTF(1, 2);
#define MUST(condition) ((condition) ? (void)0 : violation("%s:%d: %s", __FILE__, __LINE__, #condition))
// Prints, if the run is verbose.
void narrate(const char *format, ...) PRINTF(1, 2);
void trace_add(struct slice bytes);

uint64_t roll(uint64_t sides);
void roll_bytes(void *out, size_t len);
static inline bool one_in(uint64_t odds) {
    return roll(odds) == 0;
}
// From 1 to `most`, with each order of magnitude as likely as the next.
uint64_t roll_size(uint64_t most);

void parcel_set(struct parcel *parcel, struct slice bytes);
static inline struct slice parcel_slice(const struct parcel *parcel) {
    return slice_new(parcel->bytes, parcel->len);
}

static inline bool contains(struct slice bytes, struct slice part) {
    return bytes.len && memmem(bytes.data, bytes.len, part.data, part.len);
}

static inline struct buf buf_unlimited(void) {
    return buf_with_limit(GIB);
}
