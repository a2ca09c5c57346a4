#include "enclave/http/stream.h"

#include "enclave/task/task.h"

// A body can come in chunks of one byte, and a head in headers of four.
#define EVENT_COST_NS 100
#define FRAMING_BYTE_COST_NS 4

void http_stream_free(struct http_stream *stream) {
    if (stream->tls) {
        tls_close(stream->tls);
        SSL_free(stream->tls);
    }
    if (stream->socket) {
        socket_free(stream->socket);
    }
    http_parser_free(&stream->parser);
    buf_free(&stream->record);
    *stream = (struct http_stream){0};
}

static result parse(struct http_stream *stream, struct http_event *event, struct err *err) {
    size_t before = stream->unparsed.len;
    TRY(http_parser_feed(&stream->parser, &stream->unparsed, event, err));
    return task_step(EVENT_COST_NS + FRAMING_BYTE_COST_NS * (before - stream->unparsed.len - event->body.len), err);
}

result http_stream_poll(struct http_stream *stream, struct http_event *event, struct err *err) {
    stream->record.limit = TLS_RECORD_BYTES;
    for (;;) {
        TRY(parse(stream, event, err));
        if (event->kind != HTTP_NEED_INPUT || stream->is_closed) {
            return OK;
        }
        enum tls_progress progress = TLS_BLOCKED;
        TRY(tls_read(stream->tls, &stream->record, &progress, err));
        stream->unparsed = buf_slice(&stream->record);
        stream->is_closed = progress == TLS_CLOSED;
        // No step may come between this and the caller's wait, or it would miss what arrived meanwhile.
        if (progress == TLS_BLOCKED) {
            buf_free(&stream->record);
            stream->unparsed = (struct slice){0};
            return OK;
        }
    }
}

result http_stream_offer(struct http_stream *stream, struct slice *bytes, bool *is_blocked, struct err *err) {
    enum tls_progress progress = TLS_BLOCKED;
    TRY(tls_write(stream->tls, bytes, &progress, err));
    *is_blocked = progress == TLS_BLOCKED;
    if (!*is_blocked) {
        task_pause(0);
    }
    return OK;
}

bool http_stream_has_input(struct http_stream *stream) {
    return stream->unparsed.len || tls_has_input(stream->tls);
}

void http_stream_next(struct http_stream *stream) {
    http_parser_next(&stream->parser);
    if (!stream->unparsed.len) {
        buf_free(&stream->record);
        stream->unparsed = (struct slice){0};
    }
}
