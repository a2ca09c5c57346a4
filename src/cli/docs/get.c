#include "cli/docs/ask.h"
#include "cli/docs/commands.h"
#include "cli/docs/draft.h"
#include "cli/docs/printer.h"
#include "cli/kit/output.h"
#include "cli/kit/progress.h"

#include <inttypes.h>

struct download {
    const struct args *args;
    struct session session;
    struct frames frames;
    struct progress progress;
    uint64_t documents;
    uint64_t skipped;
};

static void download_end(struct download *download) {
    progress_hide(&download->progress);
    frames_free(&download->frames);
    session_close(&download->session);
}

static result start(struct download *download, const char *name, struct err *err) {
    struct session *session = &download->session;
    TRY(ask_prepare(session, download->args, err));
    frames_free(&download->frames);
    download->frames.client = session->client;
    return session_check(
        session, docs_get(&download->frames, download->args->operands[0], name, 0, CLOISTER_UNKNOWN_LENGTH, err), err);
}

static result print(struct download *download, const char *name, struct err *err) {
    DEFER(printer_free) struct printer printer = printer_new(false);
    TRY(start(download, name, err));
    struct slice bytes = {0};
    do {
        TRY(docs_read(&download->frames, &bytes, err));
        printer_put(&printer, bytes, !bytes.len);
        TRY(printer_flush(&printer, true, err));
    } while (bytes.len);
    return OK;
}

static result save(struct download *download, const char *name, struct draft *draft, struct err *err) {
    TRY(start(download, name, err));
    if (args_text(download->args, "out")) {
        // Without it, the bar shows only how much has come.
        (void)!slice_to_u64(client_header(download->session.client, "cloister-document-bytes"),
                            &download->progress.total_bytes);
    }
    struct slice bytes = {0};
    do {
        TRY(docs_read(&download->frames, &bytes, err));
        TRY(draft_write(draft, bytes, err));
        progress_add(&download->progress, bytes.len);
    } while (bytes.len);
    download->documents++;
    return draft_commit(draft, err);
}

// One name that cannot be a path here does not keep the other documents from being saved.
static result save_in_folder(struct download *download, const char *name, struct err *err) {
    DEFER(draft_close) struct draft draft = DRAFT_NONE;
    result opened = draft_open_inside(&draft, args_text(download->args, "folder"), name, err);
    if (opened.code == ERR_MALFORMED || opened.code == ERR_CONFLICT) {
        download->skipped++;
        progress_hide(&download->progress);
        return output_complain(err, "%s", err->message);
    }
    TRY(opened);
    return save(download, name, &draft, err);
}

static result save_listed(struct download *download, struct err *err) {
    const struct args *args = download->args;
    struct pager pager = {{DOCS_LIST, args->operands[0], .prefix = args_text(args, "prefix")}};
    while (!pager.is_done) {
        TRY(ask_page(&download->session, args, &pager, err));
        struct json_object *page = document_member(download->session.reply, "documents");
        for (size_t i = 0; i < document_count(page); i++) {
            TRY(save_in_folder(download, document_text(document_item(page, i), "name"), err));
        }
    }
    return OK;
}

static result check_options(const struct args *args, struct err *err) {
    const char *const *names = args->operands + 1;
    bool has_out = args_text(args, "out");
    bool has_folder = args_text(args, "folder");
    REQUIRE(!has_out || (!has_folder && names[0] && !names[1]), err, ERR_MALFORMED,
            "--out is for one NAME; use --folder alone for several");
    REQUIRE(names[0] || has_folder, err, ERR_MALFORMED, "name a document, or a folder for all of them with --folder");
    REQUIRE(!names[0] || !args_text(args, "prefix"), err, ERR_MALFORMED, "give either names or --prefix");
    REQUIRE(has_out || has_folder || !args_text(args, "json"), err, ERR_MALFORMED, "--json needs --out or --folder");
    return OK;
}

static result report(struct download *download, const char *place, struct err *err) {
    progress_hide(&download->progress);
    uint64_t count = download->documents;
    uint64_t bytes = download->progress.done_bytes;
    REQUIRE(!download->skipped, err, ERR_IO, "%" PRIu64 " of %" PRIu64 " documents were not saved", download->skipped,
            download->skipped + count);
    if (args_text(download->args, "json")) {
        return output_printf(stdout, err, "{\"documents\":%" PRIu64 ",\"bytes\":%" PRIu64 "}\n", count, bytes);
    }
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    buf_printf(&text, "Saved %" PRIu64 " document%s (%s) to ", count, count == 1 ? "" : "s",
               quantity_format(QUANTITY_SIZE, bytes).text);
    output_put_shell_word(&text, slice_from_text(place));
    buf_put_u8(&text, '\n');
    return output_write(stderr, &text, err);
}

result command_docs_get(const struct args *args, struct err *err) {
    TRY(check_options(args, err));
    const char *out = args_text(args, "out");
    const char *folder = args_text(args, "folder");
    DEFER(download_end) struct download download = {.args = args};
    if (out) {
        DEFER(draft_close) struct draft draft = DRAFT_NONE;
        TRY(draft_open(&draft, out, err));
        TRY(save(&download, args->operands[1], &draft, err));
        return report(&download, out, err);
    }
    if (!args->operands[1]) {
        TRY(save_listed(&download, err));
    }
    for (const char *const *name = args->operands + 1; *name; name++) {
        TRY((folder ? save_in_folder : print)(&download, *name, err));
    }
    return folder ? report(&download, folder, err) : OK;
}
