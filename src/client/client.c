#include "client/client.h"

#include "client/connection.h"
#include "client/document.h"
#include "local/data_files.h"
#include "local/file.h"
#include "wire/http_parser.h"
#include "wire/json_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define UPLOAD_STEP_BYTES (64 * KIB)

struct client {
    struct authority server;
    char token[TOKEN_MAX_BYTES];
    struct transport *transport;
    struct http_parser parser;
    struct slice unparsed;
    struct buf reply;
    int reply_timeout_ms;
    bool may_continue;  // the server has said 100 Continue
    bool has_reply;
};

static const struct {
    unsigned status;
    enum err_code code;
} refusals[] = {
    {400, ERR_MALFORMED}, {401, ERR_UNAUTHENTICATED}, {403, ERR_DENIED},
    {404, ERR_NOT_FOUND}, {405, ERR_UNSUPPORTED},     {408, ERR_TIMEOUT},
    {409, ERR_CONFLICT},  {413, ERR_LIMIT},           {431, ERR_LIMIT},
    {500, ERR_TRAP},      {423, ERR_LOCKED},          {503, ERR_BUSY},
    {504, ERR_TIMEOUT},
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

struct slice client_header(const struct client *client, const char *name) {
    struct slice value;
    return client->has_reply && http_head_find(&client->parser.head, name, &value) ? value : SLICE("");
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
        if (event.kind == HTTP_GOT_BODY) {
            buf_put(&client->reply, event.body);
            TRY(buf_finish(&client->reply, "the server's reply", err));
        } else if (event.kind == HTTP_GOT_END && client->parser.head.status < 200) {
            client->may_continue = true;
            http_parser_next(&client->parser);
        } else if (event.kind == HTTP_GOT_END) {
            client->has_reply = true;
        }
    } while (event.kind != HTTP_NEED_INPUT && !client->has_reply);
    return OK;
}

// Reads until there is a whole reply, `*until` is set, or the server has been silent for `timeout_ms`.
static result read_reply(struct client *client, int timeout_ms, const bool *until, struct err *err) {
    while (!client->has_reply && !*until) {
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
    while (bytes.len && !client->has_reply) {
        result sent = transport_send(client->transport, slice_take_up_to(&bytes, UPLOAD_STEP_BYTES), err);
        if (failed(sent)) {
            struct err unused;
            ignore(read_reply(client, 0, &client->has_reply, &unused));  // has_reply tells
            return client->has_reply ? OK : sent;
        }
        TRY(read_reply(client, 0, &client->has_reply, err));
    }
    return OK;
}

static result send_head(struct client *client, const struct client_request *request, uint64_t body_bytes,
                        struct err *err) {
    DEFER(buf_free) struct buf head = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    buf_printf(&head, "%s ", request->method);
    buf_put(&head, request->target);
    buf_put_text(&head, " HTTP/1.1\r\nHost: ");
    authority_put(&head, &client->server);
    buf_put_text(&head, "\r\nUser-Agent: cloister/" CLOISTER_VERSION "\r\n");
    if (client->token[0]) {
        buf_printf(&head, "Authorization: Bearer %s\r\n", client->token);
    }
    if (request->wasm_path) {
        buf_put_text(&head, "Content-Type: application/wasm\r\n");
        buf_put_text(&head, body_bytes ? "Expect: 100-continue\r\n" : "");
    } else if (body_bytes) {
        buf_printf(&head, "Content-Type: %s\r\n", request->text.len ? "text/plain; charset=utf-8" : "application/json");
    }
    buf_printf(&head, "Content-Length: %" PRIu64 "\r\n\r\n", body_bytes);
    TRY(buf_finish(&head, "the request's head", err));
    return send_unless_refused(client, buf_slice(&head), err);
}

static result send_with_file(struct client *client, const struct client_request *request, struct err *err) {
    const char *path = request->wasm_path;
    DEFER(fd_close) int fd = -1;
    TRY(file_open(path, &fd, err));
    struct stat status;
    REQUIRE(fstat(fd, &status) == 0 && S_ISREG(status.st_mode), err, ERR_MALFORMED, "%s is not a regular file", path);
    uint64_t left = (uint64_t)status.st_size;
    TRY(send_head(client, request, left, err));
    TRY(read_reply(client, CLIENT_CONTINUE_WAIT_MS, &client->may_continue, err));
    while (left && !client->has_reply) {
        uint8_t step[UPLOAD_STEP_BYTES];
        ssize_t len = read(fd, step, min_u64(left, sizeof step));
        REQUIRE(len > 0, err, ERR_IO, "cannot read %s: %s", path, len ? strerror(errno) : "it has become shorter");
        TRY(send_unless_refused(client, slice_new(step, (size_t)len), err));
        left -= (uint64_t)len;
    }
    return OK;
}

static result fail_with_refusal(const struct client *client, struct err *err) {
    unsigned status = client->parser.head.status;
    enum err_code code = ERR_IO;
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        code = refusals[i].status == status ? refusals[i].code : code;
    }
    DEFER(json_object_putp) struct json_object *body = NULL;
    ignore(document_parse(buf_slice(&client->reply), &body, err));  // the status is all there is to tell, then
    const char *message = *document_text(body, "error") ? document_text(body, "error") : document_text(body, "message");
    REQUIRE(*message, err, code, "the server answered with status %u", status);
    return FAIL(err, code, "%s", message);
}

result client_request(struct client *client, const struct client_request *request, struct slice *reply,
                      struct err *err) {
    if (client->has_reply) {
        http_parser_next(&client->parser);
    }
    client->has_reply = client->may_continue = false;
    buf_clear(&client->reply);
    if (request->wasm_path) {
        TRY(send_with_file(client, request, err));
    } else {
        struct slice body = request->text.len ? request->text : request->json;
        TRY(send_head(client, request, body.len, err));
        TRY(send_unless_refused(client, body, err));
    }
    TRY(read_reply(client, client->reply_timeout_ms, &client->has_reply, err));
    REQUIRE(client->has_reply, err, ERR_CLOSED, "no reply in %d s", client->reply_timeout_ms / 1000);
    if (client->parser.head.status >= 300) {
        return fail_with_refusal(client, err);
    }
    *reply = buf_slice(&client->reply);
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
