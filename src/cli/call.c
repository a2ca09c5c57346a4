#include "cli/commands.h"
#include "cli/kit/output.h"
#include "cli/kit/session.h"
#include "local/file.h"
#include "local/text.h"

#include <string.h>
#include <unistd.h>

// Well above the server's own limit, so that its message is the one that users see.
#define ARGUMENTS_MAX_BYTES (256 * MIB)

static result read_arguments(const char *operand, struct buf *out, struct err *err) {
    if (operand && strcmp(operand, "-") == 0) {
        TRY(file_read_fd(STDIN_FILENO, "standard input", out, err));
    } else if (operand && operand[0] == '@') {
        TRY(file_read(operand + 1, out, err));
    } else {
        buf_put_text(out, operand ? operand : "{}");
    }
    TRY(buf_finish(out, "the JSON", err));
    return text_decode(out, err);
}

result command_call(const struct args *args, struct err *err) {
    // Read first: the server would not wait for someone who types.
    DEFER(buf_free) struct buf arguments = buf_with_limit(ARGUMENTS_MAX_BYTES);
    TRY(read_arguments(args->operands[2], &arguments, err));
    DEFER(session_close) struct session session = {.app = args->operands[0]};
    TRY(session_open(&session, args, SESSION_PUBLIC, err));
    struct slice value = {0};
    TRY(client_call(session.client, args->operands[0], args->operands[1], buf_slice(&arguments), &value, err));
    buf_put(&session.text, value);
    buf_put_u8(&session.text, '\n');
    return output_write(stdout, &session.text, err);
}
