#include "cli/kit/prompt.h"

#include "cli/kit/output.h"
#include "local/file.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

// A terminal drops what is typed beyond this on one line, and does not say so.
#define TERMINAL_LINE_MAX_BYTES 4095

static struct termios saved_terminal;

static result read_line(struct buf *out, struct err *err) {
    for (uint8_t byte = 0; byte != '\n' && !out->failure;) {
        ssize_t len = read(STDIN_FILENO, &byte, 1);
        REQUIRE(len >= 0, err, ERR_IO, "cannot read standard input: %s", strerror(errno));
        if (!len) {
            break;
        }
        buf_put_u8(out, byte);
    }
    return OK;
}

result prompt_confirm(const struct args *args, const char *question, struct err *err) {
    if (args_text(args, "yes")) {
        return OK;
    }
    DEFER(buf_free) struct buf line = buf_with_limit(KIB);
    TRY(output_printf(stderr, err, "%s [y/N]%s", question, isatty(STDIN_FILENO) ? " " : "\n"));
    TRY(read_line(&line, err));
    struct slice answer = slice_trim(buf_slice(&line));
    REQUIRE(slice_is_nocase(answer, "y") || slice_is_nocase(answer, "yes"), err, ERR_CANCELLED,
            "nothing was done; answer yes, or give --yes");
    return OK;
}

// Flushing keeps the rest of a pasted secret from the shell.
static void restore_terminal(void) {
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved_terminal);
}

static void restore_and_die(int number) {
    restore_terminal();
    (void)raise(number);
}

static result hide_typing(struct err *err) {
    static const int fatal[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    REQUIRE(tcgetattr(STDIN_FILENO, &saved_terminal) == 0, err, ERR_IO, "cannot use the terminal: %s", strerror(errno));
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        sigaction(fatal[i], &(struct sigaction){.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND}, NULL);
    }
    struct termios quiet = saved_terminal;
    quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    REQUIRE(tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet) == 0, err, ERR_IO, "cannot turn off the terminal's echo: %s",
            strerror(errno));
    return OK;
}

static result read_typed(const char *name, struct buf *out, struct err *err) {
    TRY(output_printf(stderr, err, "Value of %s (not shown): ", name));
    TRY(read_line(out, err));
    REQUIRE(out->len < TERMINAL_LINE_MAX_BYTES, err, ERR_LIMIT,
            "a terminal takes at most %d bytes on a line; redirect standard input from a file",
            TERMINAL_LINE_MAX_BYTES);
    return buf_finish(out, "the value", err);
}

result prompt_read_hidden(const char *name, struct buf *out, struct err *err) {
    if (!isatty(STDIN_FILENO)) {
        return file_read_fd(STDIN_FILENO, "standard input", out, err);
    }
    TRY(hide_typing(err));
    result typed = read_typed(name, out, err);
    restore_terminal();
    return typed;
}
