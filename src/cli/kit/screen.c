#include "cli/kit/screen.h"

#include "cli/kit/output.h"
#include "local/monotonic.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[2K"
#define CLEAR_BELOW "\033[J"

static volatile sig_atomic_t is_open;
static volatile sig_atomic_t has_keyboard;
static struct termios usual_mode;

bool screen_is_available(void) {
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && kind && strcmp(kind, "dumb") != 0;
}

// If this fails, so does the next drawing.
static void send_codes(struct slice codes) {
    ssize_t written = write(STDOUT_FILENO, codes.data, codes.len);
    (void)written;
}

void screen_close(void) {
    if (is_open) {
        send_codes(SLICE(LEAVE));
    }
    if (has_keyboard) {
        tcsetattr(STDIN_FILENO, TCSANOW, &usual_mode);
    }
    is_open = has_keyboard = false;
}

static void on_signal(int number) {
    screen_close();
    (void)raise(number);
}

void screen_open(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        sigaction(endings[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND}, NULL);
    }
    if (tcgetattr(STDIN_FILENO, &usual_mode) == 0) {
        struct termios mode = usual_mode;
        mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        mode.c_cc[VMIN] = 1;
        // Ctrl-Z would hand the shell a terminal in this mode.
        mode.c_cc[VSUSP] = _POSIX_VDISABLE;
        has_keyboard = true;
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
    is_open = true;
    send_codes(SLICE(ENTER));
}

static struct winsize screen_size(void) {
    struct winsize size = {0};
    bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col;
    return is_known ? size : (struct winsize){.ws_row = 24, .ws_col = 80};
}

size_t screen_rows(void) {
    return screen_size().ws_row;
}

result screen_draw(const struct buf *text, struct err *err) {
    TRY(buf_finish(text, "the output", err));
    struct winsize size = screen_size();
    DEFER(buf_free) struct buf codes = buf_with_limit(OUTPUT_MAX_BYTES);
    struct slice rest = buf_slice(text);
    for (unsigned row = 0; row < size.ws_row && rest.len; row++) {
        struct slice line = slice_take_field(&rest, '\n');
        buf_put_text(&codes, row ? "\r\n" CLEAR_LINE : HOME CLEAR_LINE);
        // Not the last column, which the code that clears below would wipe.
        for (size_t i = 0; i < min_u64(line.len, size.ws_col - 1U); i++) {
            buf_put_u8(&codes, line.data[i] >= ' ' && line.data[i] <= '~' ? line.data[i] : '?');
        }
    }
    buf_put_text(&codes, CLEAR_BELOW);
    TRY(buf_finish(&codes, "the output", err));
    REQUIRE(fwrite(codes.data, codes.len, 1, stdout) == 1 && fflush(stdout) == 0, err, ERR_IO,
            "cannot write the output: %s", strerror(errno));
    return OK;
}

bool screen_wait(uint64_t duration_ms) {
    struct pollfd keyboard = {.fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
    for (uint64_t now = monotonic_ms(), end = now + duration_ms; now < end; now = monotonic_ms()) {
        char key = 0;
        if (poll(&keyboard, 1, (int)min_u64(end - now, INT32_MAX)) > 0 &&
            (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')) {
            return false;
        }
    }
    return true;
}
