#include "cli/docs/ask.h"
#include "cli/docs/commands.h"
#include "cli/kit/output.h"
#include "cli/kit/table.h"
#include "local/text.h"
#include "wire/json_write.h"

#include <string.h>

static const struct listing {
    const char *key;
    const char *heading;
    const char *members[5];  // a column each; those that end in _at are times
} listings[] = {
    [DOCS_COLLECTIONS] = {"collections", "NAME\tCREATED", {"name", "created_at"}},
    [DOCS_TOKENS] = {"tokens", "ID\tACCESS\tISSUED\tLABEL", {"id", "access", "issued_at", "label"}},
    [DOCS_GRANTS] = {"grants", "APP\tTENANT\tACCESS", {"app", "tenant", "access"}},
};

static result list_in_table(struct session *session, const struct args *args, enum docs_verb verb, struct err *err) {
    const struct listing *listing = &listings[verb];
    TRY(ask(session, args, &(struct docs_order){verb, args->operands[0]}, err));
    DEFER(table_free) struct table table = table_new(listing->heading);
    struct json_object *rows = document_member(session->reply, listing->key);
    for (size_t i = 0; i < document_count(rows); i++) {
        struct json_object *row = document_item(rows, i);
        for (const char *const *member = listing->members; *member; member++) {
            table_add(&table, strstr(*member, "_at") ? time_format(document_number(row, *member)).text
                                                     : document_text(row, *member));
        }
        table_end_row(&table);
    }
    TRY(table_put(&session->text, &table, err));
    return session_print(session, err);
}

// The columns have fixed widths, so that each page can be printed when it comes.
static void put_row(struct buf *out, struct json_object *document) {
    buf_printf(out, "%-10s  %s  ", quantity_format(QUANTITY_SIZE, document_number(document, "bytes")).text,
               time_format(document_number(document, "stored_at")).text);
    text_put_safe(out, slice_from_text(document_text(document, "name")));
    buf_put_u8(out, '\n');
}

static void put_object(struct buf *out, struct json_object *document) {
    json_open(out, '{');
    json_member_text(out, "name", document_text(document, "name"));
    json_member_u64(out, "bytes", document_number(document, "bytes"));
    json_member_u64(out, "stored_at", document_number(document, "stored_at"));
    json_close(out, '}');
}

static result list_documents(struct session *session, const struct args *args, struct err *err) {
    bool is_json = args_text(args, "json");
    struct pager pager = {{DOCS_LIST, args->operands[0], .prefix = args_text(args, "prefix"),
                           .after = args_text(args, "after"), .limit = args_number(args, "limit")}};
    DEFER(buf_free) struct buf out = buf_with_limit(OUTPUT_MAX_BYTES);
    buf_put_text(&out, is_json ? "{\"documents\":[" : "SIZE        STORED                NAME\n");
    while (!pager.is_done) {
        TRY(ask_page(session, args, &pager, err));
        struct json_object *page = document_member(session->reply, "documents");
        for (size_t i = 0; i < document_count(page); i++) {
            (is_json ? put_object : put_row)(&out, document_item(page, i));
        }
        if (!is_json) {
            TRY(output_write(stdout, &out, err));
            buf_clear(&out);
        }
    }
    if (is_json) {
        json_close(&out, ']');
        json_key(&out, "next");
        *pager.next ? json_string(&out, slice_from_text(pager.next)) : json_null(&out);
        buf_put_text(&out, "}\n");
    } else if (*pager.next) {
        buf_put_text(&out, "There are more: add --after ");
        output_put_shell_word(&out, slice_from_text(pager.next));
        buf_put_u8(&out, '\n');
    }
    return output_write(is_json ? stdout : stderr, &out, err);
}

result command_docs_ls(const struct args *args, struct err *err) {
    bool tokens = args_text(args, "tokens");
    bool grants = args_text(args, "grants");
    bool filters = args_text(args, "prefix") || args_text(args, "after") || args_text(args, "limit");
    REQUIRE(args->operands[0] || !(tokens || grants || filters), err, ERR_MALFORMED, "that option needs a COLLECTION");
    REQUIRE(tokens + grants + filters <= 1, err, ERR_MALFORMED,
            "--tokens and --grants go neither together, nor with --prefix, --after or --limit");
    DEFER(session_close) struct session session = {0};
    if (tokens || grants) {
        return list_in_table(&session, args, tokens ? DOCS_TOKENS : DOCS_GRANTS, err);
    }
    return args->operands[0] ? list_documents(&session, args, err)
                             : list_in_table(&session, args, DOCS_COLLECTIONS, err);
}
