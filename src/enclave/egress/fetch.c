#include "enclave/egress/fetch.h"

#include "base/utf8.h"
#include "enclave/memory/heap.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#include <string.h>

#define PIECE_MAX_BYTES (256 * KIB)

struct piece {
    struct list_node node;
    size_t capacity;
    size_t len;
    uint8_t bytes[];
};

static void piece_free(struct piece *piece) {
    list_remove(&piece->node);
    arena_free(piece, sizeof *piece + piece->len);
}

void fetched_free(struct fetched *response) {
    buf_free(&response->headers);
    LIST_EACH (piece, &response->pieces, struct piece, node) {
        task_pause(sliced_copy_cost_ns(piece->len));
        piece_free(piece);
    }
}

result fetched_move_body(struct fetched *response, uint8_t *out, struct err *err) {
    LIST_EACH (piece, &response->pieces, struct piece, node) {
        TRY(sliced_copy(out, slice_new(piece->bytes, piece->len), err));
        out += piece->len;
        piece_free(piece);
    }
    return OK;
}

static result check_size(const struct fetched *response, uint64_t len, struct err *err) {
    size_t max = response->body_max ? response->body_max : FETCH_BODY_MAX_BYTES;
    REQUIRE(len <= max, err, ERR_LIMIT, "the response's body is larger than the limit of %zu bytes", max);
    return OK;
}

// Each piece is about as large as all before it, so little is held that is not used.
static result add_piece(struct fetched *response, size_t arrived_len, struct piece **out, struct err *err) {
    size_t wanted = sizeof **out + max_u64(arrived_len, response->body_len);
    size_t size = min_u64(round_up(wanted, ARENA_PAGE_BYTES), PIECE_MAX_BYTES);
    void *run = NULL;
    TRY_CTX(arena_alloc(heap_account(), size, &run, err), err, "not enough memory for the response's body");
    *out = run;
    (*out)->capacity = size - sizeof **out;
    list_push(&response->pieces, &(*out)->node);
    return OK;
}

static result gather_body(struct fetched *response, struct slice bytes, struct err *err) {
    TRY(check_size(response, response->body_len + bytes.len, err));
    task_spend(sliced_copy_cost_ns(bytes.len));
    while (bytes.len) {
        struct piece *piece = LIST_ENTRY_OF(response->pieces.last, struct piece, node);
        if (!piece || piece->len == piece->capacity) {
            TRY(add_piece(response, bytes.len, &piece, err));
        }
        struct slice part = slice_take_up_to(&bytes, piece->capacity - piece->len);
        memcpy(piece->bytes + piece->len, part.data, part.len);
        piece->len += part.len;
        response->body_len += part.len;
    }
    return OK;
}

static result gather_head(struct fetched *response, const struct http_head *head, struct err *err) {
    TRY(check_size(response, head->length, err));
    REQUIRE(utf8_is_valid(head->headers), err, ERR_MALFORMED, "a header of the response is not UTF-8");
    response->status = head->status;
    response->headers = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    buf_put(&response->headers, head->headers);
    return buf_finish(&response->headers, "the response's headers", err);
}

static result gather(struct transfer *transfer, struct slice body, struct fetched *response, struct err *err) {
    struct http_event event = {HTTP_NEED_INPUT};
    while (event.kind != HTTP_GOT_END || body.len) {
        TRY(transfer_write(transfer, &body, err));
        TRY(transfer_read(transfer, &event, err));
        TRY(event.kind == HTTP_GOT_HEAD ? gather_head(response, transfer_head(transfer), err)
                                        : gather_body(response, event.body, err));
    }
    return OK;
}

static result run(struct transfer *transfer, struct egress *egress, const struct outgoing *request, struct slice body,
                  struct fetched *response, struct err *err) {
    TRY(transfer_open(transfer, egress, request, err));
    result gathered = gather(transfer, body, response, err);
    if (!failed(gathered) || !transfer_may_repeat(transfer)) {
        return gathered;
    }
    TRY(transfer_repeat(transfer, err));
    return gather(transfer, body, response, err);
}

result fetch(struct transfer *transfer, struct egress *egress, const struct outgoing *request, struct slice body,
             struct fetched *response, struct err *err) {
    result outcome = run(transfer, egress, request, body, response, err);
    transfer_close(transfer);
    return outcome;
}

result fetch_small(struct egress *egress, const struct outgoing *request, struct slice body, struct fetched *response,
                   struct buf *answer, struct err *err) {
    response->body_max = answer->limit;
    TRY(fetch(&(struct transfer){0}, egress, request, body, response, err));
    uint8_t *room = buf_extend(answer, response->body_len);
    TRY(buf_finish(answer, "the response's body", err));
    return fetched_move_body(response, room, err);
}
