#include "client/collateral_source.h"

#include "client/connection.h"
#include "local/file.h"
#include "local/text.h"

#include <string.h>

bool collateral_source_is_url(const char *source) {
    return strstr(source, "://") != NULL;
}

static result read_file(const char *path, struct collateral *out, struct err *err) {
    // UTF-16 takes twice the room.
    DEFER(buf_free) struct buf text = buf_with_limit(2 * COLLATERAL_MAX_BYTES);
    TRY(file_read(path, &text, err));
    TRY(text_decode(&text, err));
    TRY_CTX(collateral_parse(buf_slice(&text), out, err), err, "%s", path);
    return OK;
}

// A connection for each item, since nothing obliges a PCCS to keep one open.
static result fetch_item(struct slice text, const char *ca_path, enum pccs_item item, struct collateral *out,
                         struct err *err) {
    struct url url;
    TRY(url_parse(text, &url, err));
    struct transport_options options = {.checks_certificate = true, .ca_path = ca_path};
    options.sni = url.authority.is_address ? NULL : url.authority.host;
    DEFER(client_closep) struct client *client = NULL;
    result connected = client_connect(&url.authority, &options, &client, err);
    REQUIRE(connected.code != ERR_TLS, err, ERR_TLS, "%s; name its CA with --collateral-ca", err->message);
    TRY(connected);
    struct slice body = {0};
    TRY(client_request(client, &(struct client_request){.method = "GET", .target = url.target}, &body, err));
    const char *header = pccs_chain_header(item);
    return pccs_add_answer(out, item, header ? client_header(client, header) : SLICE(""), body, err);
}

result collateral_source_read(const char *source, const char *ca_path, const struct quote *quote,
                              struct collateral *out, struct err *err) {
    if (!collateral_source_is_url(source)) {
        return read_file(source, out, err);
    }
    struct pccs_plan plan;
    TRY(pccs_plan(quote, &plan, err));
    for (enum pccs_item item = 0; item < PCCS_ITEM_COUNT; item++) {
        DEFER(buf_free) struct buf url = buf_with_limit(URL_MAX_BYTES);
        pccs_put_url(&url, slice_from_text(source), &plan, item);
        TRY(buf_finish(&url, "the URL of the collateral", err));
        TRY_CTX(fetch_item(buf_slice(&url), ca_path, item, out, err), err, "%s", PRINTABLE(buf_slice(&url)));
    }
    return OK;
}
