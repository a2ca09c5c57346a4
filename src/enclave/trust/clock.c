#include "enclave/trust/clock.h"

#include "enclave/platform/platform.h"
#include "enclave/task/task.h"

// Asking for the time can leave the enclave, so between two questions we add the task clock.
#define ASK_EVERY_NS NS_PER_S

uint64_t clock_wall_ns(void) {
    static uint64_t asked_at_ns;
    static uint64_t answer_ns;
    static uint64_t latest_ns;
    uint64_t now_ns = task_now_ns();
    if (!answer_ns || now_ns - asked_at_ns > ASK_EVERY_NS) {
        asked_at_ns = now_ns;
        answer_ns = platform_wall_ns();
    }
    latest_ns = max_u64(latest_ns, answer_ns + (now_ns - asked_at_ns));
    return latest_ns;
}
