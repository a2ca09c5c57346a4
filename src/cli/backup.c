#include "host/backup.h"
#include "cli/commands.h"
#include "cli/kit/output.h"
#include "wire/json_write.h"

#include <inttypes.h>
#include <signal.h>

static void put_json(struct buf *out, const char *folder, const struct backup_summary *summary) {
    json_open(out, '{');
    json_member_text(out, "folder", folder);
    json_member_u64(out, "bytes", summary->bytes);
    json_member_u64(out, "blobs", summary->blobs);
    json_member_u64(out, "missing_blobs", summary->missing_blobs);
    json_member_bool(out, "has_admin_token", summary->has_admin_token);
    json_close(out, '}');
    buf_put_u8(out, '\n');
}

static void put_outcome(struct buf *out, const char *verb, const char *folder, const struct backup_summary *summary) {
    buf_printf(out, "%s %s, with %" PRIu64 " sealed file%s, to ", verb,
               quantity_format(QUANTITY_SIZE, summary->bytes).text, summary->blobs, summary->blobs == 1 ? "" : "s");
    output_put_shell_word(out, slice_from_text(folder));
    buf_put_u8(out, '\n');
}

result command_backup(const struct args *args, struct err *err) {
    const char *folder = args->operands[0];
    struct backup_summary summary;
    // A limit on files' sizes then comes as an error, after which the folder is cleared away.
    (void)signal(SIGXFSZ, SIG_IGN);
    TRY(backup_make(cli_data_folder(args), folder, !args_text(args, "without-keys"), &summary, err));
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    if (args_text(args, "json")) {
        put_json(&text, folder, &summary);
    } else {
        put_outcome(&text, "Backed up", folder, &summary);
        buf_put_text(&text, summary.has_admin_token
                                ? "It holds admin.token and the CA's key, so guard it as you guard those.\n"
                                : "It holds no key. Keep admin.token: without that, no other machine can open it.\n");
    }
    TRY(output_write(stdout, &text, err));
    if (!summary.missing_blobs) {
        return OK;
    }
    TRY(output_complain(err,
                        "the backup lacks %" PRIu64 " of the sealed files, which the data folder has lost; "
                        "keep your earlier backups",
                        summary.missing_blobs));
    return FAIL(err, ERR_IO, "%s", "");
}

result command_restore(const struct args *args, struct err *err) {
    const char *folder = cli_data_folder(args);
    struct backup_summary summary;
    (void)signal(SIGXFSZ, SIG_IGN);
    TRY(backup_restore(args->operands[0], args_text(args, "keys"), folder, &summary, err));
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    if (args_text(args, "json")) {
        put_json(&text, folder, &summary);
        return output_write(stdout, &text, err);
    }
    put_outcome(&text, "Restored", folder, &summary);
    buf_put_text(&text, summary.has_admin_token
                            ? "Start a server on it.\n"
                            : "Put the server's admin.token there, and then start a server on it.\n");
    buf_put_text(&text, summary.has_sealing_key
                            ? ""
                            : "Under another sealing key, each tenant is locked until it runs `cloister recover`.\n");
    return output_write(stdout, &text, err);
}
