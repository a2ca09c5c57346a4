#include "client/client.h"

#include "client/connection.h"
#include "client/document.h"
#include "local/data_files.h"
#include "local/file.h"
#include "wire/http_parser.h"
#include "wire/json_scan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct client {
    struct authority server;
    char token[TOKEN_MAX_BYTES];
    struct transport *transport;
    struct http_parser parser;
    struct slice unparsed;
    struct buf reply;
    struct client_watcher *watcher;  // of the current request
    int reply_timeout_ms;
    bool may_continue;  // the server has said 100 Continue
    bool is_sent;       // all of the request went out before the reply came
    bool wants_stream;  // the body of a successful reply is for client_read
    bool is_streaming;  // and its head has come
    bool has_reply;     // to its end
};

static const struct {
    unsigned status;
    enum err_code code;
} refusals[] = {
    {400, ERR_MALFORMED}, {401, ERR_UNAUTHENTICATED}, {403, ERR_DENIED}, {404, ERR_NOT_FOUND}, {405, ERR_UNSUPPORTED},
    {408, ERR_TIMEOUT},   {409, ERR_CONFLICT},        {413, ERR_LIMIT},  {414, ERR_LIMIT},     {431, ERR_LIMIT},
    {500, ERR_TRAP},      {423, ERR_LOCKED},          {503, ERR_BUSY},   {504, ERR_TIMEOUT},
};

static result parse_server_url(struct slice text, struct authority *out, struct err *err) {
    struct url url;
    TRY(url_parse(text, &url, err));
    REQUIRE(!url.target.len || slice_is(url.target, "/"), err, ERR_MALFORMED, "it should have no path");
    *out = url.authority;
    return OK;
}

result client_parse_url(const char *url, struct authority *out, struct err *err) {
    struct slice text = slice_from_text(url);
    TRY_CTX(parse_server_url(text, out, err), err, "cannot use the URL '%s'", PRINTABLE(text));
    return OK;
}

result client_connect(const struct authority *server, const struct transport_options *options, struct client **out,
                      struct err *err) {
    DEFER(client_closep) struct client *client = calloc(1, sizeof *client);
    REQUIRE_MEMORY(client, err);
    client->server = *server;
    client->reply = buf_with_limit(CONNECTION_REPLY_MAX_BYTES);
    client->reply_timeout_ms = CONNECTION_REPLY_TIMEOUT_MS;
    http_parser_init_response(&client->parser);
    TRY(transport_open(server, options, &client->transport, err));
    *out = TAKE(client);
    return OK;
}

result client_entrust(struct client *client, const char *token, struct err *err) {
    struct slice text = slice_from_text(token ? token : "");
    REQUIRE(http_is_field_value(text) && slice_to_text(text, client->token, sizeof client->token), err, ERR_MALFORMED,
            "the token holds a control character, or is longer than %d bytes", TOKEN_MAX_BYTES - 1);
    client->reply.limit = CLIENT_REPLY_MAX_BYTES;
    client->reply_timeout_ms = TRANSPORT_WAIT_FOREVER;
    return OK;
}

SSL *client_tls(const struct client *client) {
    return transport_tls(client->transport);
}

static bool is_answered(const struct client *client) {
    return client->has_reply || client->is_streaming;
}

bool client_has_reply(const struct client *client) {
    return client->has_reply;
}

bool client_is_reusable(struct client *client) {
    struct err unused;
    return client->is_sent && client->has_reply && client->parser.head.keeps_alive && !client->unparsed.len &&
           !failed(transport_receive(client->transport, 0, &client->unparsed, &unused)) && !client->unparsed.len;
}

struct slice client_header(const struct client *client, const char *name) {
    struct slice value;
    return is_answered(client) && http_head_find(&client->parser.head, name, &value) ? value : SLICE("");
}

void client_close(struct client *client) {
    if (client->transport) {
        transport_close(client->transport);
    }
    http_parser_free(&client->parser);
    buf_free(&client->reply);
    explicit_bzero(client->token, sizeof client->token);
    free(client);
}

static result parse_input(struct client *client, struct err *err) {
    struct http_event event = {0};
    do {
        TRY_CTX(http_parser_feed(&client->parser, &client->unparsed, &event, err), err, "the server's reply");
        if (event.kind == HTTP_GOT_HEAD) {
            client->is_streaming = client->wants_stream && client->parser.head.status / 100 == 2;
        } else if (event.kind == HTTP_GOT_BODY) {
            buf_put(&client->reply, event.body);
            TRY(buf_finish(&client->reply, "the server's reply", err));
        } else if (event.kind == HTTP_GOT_END && client->parser.head.status < 200) {
            client->may_continue = true;
            struct slice stage;
            if (client->watcher && http_head_find(&client->parser.head, "cloister-progress", &stage)) {
                client->watcher->on_stage(client->watcher, stage);
            }
            http_parser_next(&client->parser);
        } else if (event.kind == HTTP_GOT_END) {
            client->has_reply = true;
        }
    } while (event.kind != HTTP_NEED_INPUT && !is_answered(client));
    return OK;
}

// Reads until there is an answer, `*until` is set, or the server has been silent for `timeout_ms`.
static result read_reply(struct client *client, int timeout_ms, const bool *until, struct err *err) {
    while (!is_answered(client) && !*until) {
        if (!client->unparsed.len) {
            TRY_CTX(transport_receive(client->transport, timeout_ms, &client->unparsed, err), err,
                    "no reply, so the outcome is unknown");
        }
        if (!client->unparsed.len) {
            break;
        }
        TRY(parse_input(client, err));
    }
    return OK;
}

// A server that refuses a request may stop reading it. Then its reply says more than our failed write.
static result send_unless_refused(struct client *client, struct slice bytes, struct err *err) {
    while (bytes.len && !is_answered(client)) {
        result sent = transport_send(client->transport, slice_take_up_to(&bytes, SOURCE_STEP_BYTES), err);
        if (failed(sent)) {
            struct err unused;
            ignore(read_reply(client, 0, &client->has_reply, &unused));  // has_reply tells
            client->is_sent = false;
            return client->has_reply ? OK : sent;
        }
        TRY(read_reply(client, 0, &client->has_reply, err));
    }
    client->is_sent = client->is_sent && !bytes.len;
    return OK;
}

static const char *content_type(const struct client_request *request) {
    if (request->wasm_path || request->source) {
        return request->wasm_path ? "application/wasm" : "application/octet-stream";
    }
    if (request->frames.len) {
        return "application/vnd.cloister.frames";
    }
    return request->text.len ? "text/plain; charset=utf-8" : "application/json";
}

static result send_head(struct client *client, const struct client_request *request, uint64_t body_bytes,
                        bool asks_first, struct err *err) {
    DEFER(buf_free) struct buf head = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    buf_printf(&head, "%s ", request->method);
    buf_put(&head, request->target);
    buf_put_text(&head, " HTTP/1.1\r\nHost: ");
    authority_put(&head, &client->server);
    buf_put_text(&head, "\r\nUser-Agent: cloister/" CLOISTER_VERSION "\r\n");
    if (client->token[0]) {
        buf_printf(&head, "Authorization: Bearer %s\r\n", client->token);
    }
    if (body_bytes) {
        buf_printf(&head, "Content-Type: %s\r\n", content_type(request));
    }
    buf_put_text(&head, request->watcher ? "Cloister-Progress: yes\r\n" : "");
    buf_put_text(&head, asks_first ? "Expect: 100-continue\r\n" : "");
    if (body_bytes == CLOISTER_UNKNOWN_LENGTH) {
        buf_put_text(&head, "Transfer-Encoding: chunked\r\n\r\n");
    } else {
        buf_printf(&head, "Content-Length: %" PRIu64 "\r\n\r\n", body_bytes);
    }
    TRY(buf_finish(&head, "the request's head", err));
    TRY(send_unless_refused(client, buf_slice(&head), err));
    return asks_first ? read_reply(client, CLIENT_CONTINUE_WAIT_MS, &client->may_continue, err) : OK;
}

// The last chunk, which is empty, goes out only at the source's true end. So a source that fails stores nothing.
static result send_chunks(struct client *client, struct source *source, struct err *err) {
    struct slice step = {0};
    do {
        if (is_answered(client)) {
            client->is_sent = false;
            break;
        }
        TRY(source->read(source, &step, err));
        char size[sizeof "ffffffffffffffff\r\n"];
        (void)snprintf(size, sizeof size, "%zx\r\n", step.len);
        TRY(send_unless_refused(client, slice_from_text(size), err));
        TRY(send_unless_refused(client, step, err));
        TRY(send_unless_refused(client, SLICE("\r\n"), err));
    } while (step.len);
    return OK;
}

static result send_with_source(struct client *client, const struct client_request *request, struct source *source,
                               struct err *err) {
    uint64_t left = source->length;
    TRY(send_head(client, request, left, left > (request->wasm_path ? 0 : SOURCE_STEP_BYTES), err));
    if (left == CLOISTER_UNKNOWN_LENGTH) {
        return send_chunks(client, source, err);
    }
    while (left && !is_answered(client)) {
        struct slice step = {0};
        TRY(source->read(source, &step, err));
        REQUIRE(step.len, err, ERR_IO, "%s has ended %" PRIu64 " bytes short of its length", source->name, left);
        step = slice_take_up_to(&step, left);
        if (request->watcher) {
            request->watcher->on_upload(request->watcher, source->length - left + step.len, source->length);
        }
        TRY(send_unless_refused(client, step, err));
        left -= step.len;
    }
    client->is_sent = client->is_sent && !left;
    return OK;
}

static result send_with_file(struct client *client, const struct client_request *request, struct err *err) {
    const char *path = request->wasm_path;
    DEFER(fd_close) int fd = -1;
    TRY(file_open(path, &fd, err));
    struct stat status;
    REQUIRE(fstat(fd, &status) == 0 && S_ISREG(status.st_mode), err, ERR_MALFORMED, "%s is not a regular file", path);
    struct fd_source file = {{fd_source_read, (uint64_t)status.st_size, path}, fd};
    return send_with_source(client, request, &file.source, err);
}

static result send_request(struct client *client, const struct client_request *request, struct err *err) {
    if (request->wasm_path) {
        return send_with_file(client, request, err);
    }
    if (request->source) {
        return send_with_source(client, request, request->source, err);
    }
    struct slice body = request->text.len ? request->text : request->json;
    body = request->frames.len ? request->frames : body;
    TRY(send_head(client, request, body.len, false, err));
    return send_unless_refused(client, body, err);
}

enum err_code client_code_for_status(uint64_t status) {
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (refusals[i].status == status) {
            return refusals[i].code;
        }
    }
    return ERR_IO;
}

static result fail_with_refusal(const struct client *client, struct err *err) {
    unsigned status = client->parser.head.status;
    enum err_code code = client_code_for_status(status);
    DEFER(json_object_putp) struct json_object *body = NULL;
    ignore(document_parse(buf_slice(&client->reply), &body, err));  // the status is all there is to tell, then
    const char *message = *document_text(body, "error") ? document_text(body, "error") : document_text(body, "message");
    REQUIRE(*message, err, code, "the server answered with status %u", status);
    return FAIL(err, code, "%s", message);
}

static result exchange(struct client *client, const struct client_request *request, bool wants_stream,
                       struct err *err) {
    if (client->has_reply) {
        http_parser_next(&client->parser);
    }
    client->has_reply = client->may_continue = client->is_streaming = false;
    client->wants_stream = wants_stream;
    client->watcher = request->watcher;
    client->is_sent = true;
    buf_clear(&client->reply);
    TRY(send_request(client, request, err));
    TRY(read_reply(client, client->reply_timeout_ms, &client->has_reply, err));
    REQUIRE(is_answered(client), err, ERR_CLOSED, "no reply in %d s", client->reply_timeout_ms / 1000);
    return client->parser.head.status >= 300 ? fail_with_refusal(client, err) : OK;
}

result client_request(struct client *client, const struct client_request *request, struct slice *reply,
                      struct err *err) {
    TRY(exchange(client, request, false, err));
    *reply = buf_slice(&client->reply);
    return OK;
}

result client_start(struct client *client, const struct client_request *request, struct err *err) {
    return exchange(client, request, true, err);
}

result client_read(struct client *client, int timeout_ms, struct slice *out, struct err *err) {
    *out = (struct slice){0};
    while (!client->has_reply && !out->len) {
        struct http_event event = {0};
        TRY_CTX(http_parser_feed(&client->parser, &client->unparsed, &event, err), err, "the server's reply");
        *out = event.body;
        client->has_reply = event.kind == HTTP_GOT_END;
        if (event.kind == HTTP_NEED_INPUT) {
            TRY_CTX(transport_receive(client->transport, timeout_ms, &client->unparsed, err), err,
                    "the reply is incomplete");
            if (!client->unparsed.len) {
                break;
            }
        }
    }
    return OK;
}

bool client_state_version(const struct client *client, uint64_t *version) {
    return slice_to_u64(client_header(client, "cloister-state-version"), version);
}

result client_call(struct client *client, const char *app, const char *function, struct slice arguments,
                   struct slice *value, struct err *err) {
    DEFER(buf_free) struct buf target = buf_with_limit(URL_MAX_BYTES);
    buf_put_text(&target, "/rpc/");
    url_put_encoded(&target, slice_from_text(app), "");
    buf_put_text(&target, "/");
    url_put_encoded(&target, slice_from_text(function), ":@/");
    TRY(buf_finish(&target, "the name", err));
    struct client_request request = {.method = "POST", .target = buf_slice(&target), .json = arguments};
    struct slice reply = {0};
    TRY(client_request(client, &request, &reply, err));
    struct slice returns = {0};
    struct slice first = {0};
    *value = SLICE("null");
    REQUIRE(json_scan_member(reply, "returns", &returns) &&
                (!json_scan_first(returns, &first) || json_scan_member(first, "value", value)),
            err, ERR_MALFORMED, "the server's reply holds no result");
    return OK;
}
