// Wall-clock time, for certificates, tokens and guests: from the time servers if there are any, and otherwise the
// host's word. It never goes back; where its source does, it stands still. docs/time.md says what a host can still do.
// All times are nanoseconds since 1970, as of the start of this slice.
#pragma once

#include "enclave/trust/crypto.h"

struct clock_options {
    struct slice servers;  // a HOST[:PORT] on each line
    struct slice roots;    // DER certificates, back to back; none for the egress roots
    uint64_t interval_ns;
    bool forgets_floor;
};

// Adds the time servers and their roots to the posture. Call it after egress_init.
RESULT clock_init(const struct clock_options *options, const struct key *sealing_key, struct err *err);
// Waits until the time is known. No client may be let in before it returns, and until then every read gives 0.
RESULT clock_start(struct err *err);

// Never waits. The floor on the disk follows in the background.
uint64_t clock_wall_ns(void);
// Its two halves, for a caller that looks often whether some work is due, and hands the time out only if so.
uint64_t clock_peek_ns(void);
void clock_raise_floor(void);
// Call it before deciding that something has not expired. ERR_BUSY if the time is not known, or the time servers have
// been silent for so long that the clock has stopped.
RESULT clock_check(struct err *err);
// For a time that a tenant sees: checked, and returned only once no restart can undo it. The first read after a pause
// waits for one write to the disk, as a task.
RESULT clock_read_durably(uint64_t *wall_ns, struct err *err);

// Writes the members of the metrics' `clock` object.
void clock_write_metrics(struct buf *json);
