#include "enclave/task/sliced.h"

#include "enclave/memory/heap.h"
#include "enclave/memory/ledger.h"
#include "enclave/task/task.h"
#include "enclave/task/wipe.h"

#include <string.h>

result sliced_copy(void *to, struct slice from, struct err *err) {
    for (uint8_t *at = to; from.len;) {
        struct slice step = slice_take_up_to(&from, TASK_STEP_BYTES);
        memcpy(at, step.data, step.len);
        at += step.len;
        TRY(task_step(sliced_copy_cost_ns(step.len), err));
    }
    return OK;
}

result sliced_reserve(struct buf *buf, size_t extra, const char *what, struct err *err) {
    if (buf->failure || extra <= buf->capacity - buf->len || extra > buf->limit - buf->len) {
        return buf_reserve(buf, extra) ? OK : buf_finish(buf, what, err);
    }
    size_t capacity = buf_capacity_for(buf, extra);
    if (capacity > HEAP_SMALL_MAX_BYTES) {
        wipe_to_make_room(capacity);
        TRY_CTX(account_check(heap_account(), capacity, err), err, "not enough memory for %s", what);
    }
    // realloc would copy the contents in one step.
    DEFER(buf_free) struct buf grown = buf_with_limit(buf->limit);
    if (!buf_reserve(&grown, capacity)) {
        return buf_finish(&grown, what, err);
    }
    TRY(sliced_copy(buf_extend(&grown, buf->len), buf_slice(buf), err));
    buf_free(buf);
    *buf = buf_move(&grown);
    return OK;
}

result sliced_append(struct buf *buf, struct slice bytes, const char *what, struct err *err) {
    TRY(sliced_reserve(buf, bytes.len, what, err));
    return sliced_copy(buf_extend(buf, bytes.len), bytes, err);
}
