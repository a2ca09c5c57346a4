#include "cli/advice.h"
#include "cli/aliases.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/kit/output.h"
#include "cli/kit/settings.h"
#include "host/log.h"
#include "wire/json_write.h"

#include <fcntl.h>
#include <unistd.h>

// docs/cli.md lists these.
enum exit_status {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE,
    EXIT_NO_SERVER,
    EXIT_NOT_ALLOWED,
    EXIT_NOT_FOUND,
    EXIT_BUSY,
    EXIT_LOCKED,
};

static enum exit_status exit_status_for(enum err_code code) {
    switch (code) {
    case ERR_CLOSED:
    case ERR_TLS:
        return EXIT_NO_SERVER;
    case ERR_UNAUTHENTICATED:
    case ERR_DENIED:
        return EXIT_NOT_ALLOWED;
    case ERR_NOT_FOUND:
        return EXIT_NOT_FOUND;
    case ERR_BUSY:
        return EXIT_BUSY;
    case ERR_LOCKED:
        return EXIT_LOCKED;
    default:
        return EXIT_FAILED;
    }
}

// Otherwise a socket or a secret file could get one of these numbers, and be printed to.
static bool open_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) {
            return false;
        }
    }
    return true;
}

static void report(FILE *stream, const struct buf *text) {
    struct err err;
    // There is nowhere left to say that this failed.
    ignore(output_write(stream, text, &err));
}

static void report_cause(const struct err *cause) {
    struct err err;
    const char *advice = advice_for(cause);
    ignore(output_complain(&err, "%s\n%s", cause->message, advice ? advice : ""));  // likewise
}

static void report_usage_error(const struct args *args, const struct err *err) {
    report_cause(err);
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    buf_put_u8(&text, '\n');
    if (args->command) {
        help_put_usage(&text, args->command);
        buf_printf(&text, "`cloister %s --help` says more.\n", command_name(args->command).text);
    } else {
        help_put_overview(&text, cli_commands, args->group);
    }
    report(stderr, &text);
}

// It goes by the words, since they may be what could not be parsed.
static void report_as_json(const char *const *words, const char *code, const struct err *err) {
    while (*words && strcmp(*words, "--") != 0 && strcmp(*words, "--json") != 0 && strcmp(*words, "-json") != 0) {
        words++;
    }
    if (*words && strcmp(*words, "--") != 0) {
        DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
        json_open(&text, '{');
        json_member_text(&text, "error", err->message);
        json_member_text(&text, "code", code);
        json_close(&text, '}');
        buf_put_u8(&text, '\n');
        report(stdout, &text);
    }
}

static void put_version(struct buf *out, bool as_json) {
    buf_put_text(out, as_json ? "{\"cloister\":\"" CLOISTER_VERSION "\",\"wasmtime\":\"" CLOISTER_WASMTIME_VERSION
                                "\"}\n"
                              : "cloister " CLOISTER_VERSION " (wasmtime " CLOISTER_WASMTIME_VERSION ")\n");
}

static result dispatch(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    if (args->wants_version) {
        put_version(&text, args_text(args, "json"));
    } else if (!args->command) {
        help_put_overview(&text, cli_commands, args->group);
    } else if (args->wants_help) {
        help_put_command(&text, args->command);
    } else {
        return args->command->run(args, err);
    }
    return output_write(stdout, &text, err);
}

static result reported(result outcome, const struct err *err) {
    if (failed(outcome)) {
        report_cause(err);
    }
    return outcome;
}

static result read_arguments(const char *const *words, struct aliases *aliases, struct args *args,
                             struct settings_values *values, struct err *err) {
    TRY(reported(aliases_translate(&words, aliases, err), err));
    result parsed = args_parse(cli_commands, words, args, err);
    if (failed(parsed)) {
        report_usage_error(args, err);
        return parsed;
    }
    return args->wants_help || args->wants_version ? OK
                                                   : reported(settings_apply(cli_commands, args, values, err), err);
}

int main(int argc, char **argv) {
    if (argc < 1 || !open_standard_streams()) {
        return EXIT_FAILED;
    }
    struct args args;
    struct err err = {0};
    struct aliases aliases;
    DEFER(settings_values_free) struct settings_values values = {0};
    const char *const *words = (const char *const *)argv + 1;
    if (failed(read_arguments(words, &aliases, &args, &values, &err))) {
        report_as_json(words, "usage", &err);
        return EXIT_USAGE;
    }
    if (!failed(dispatch(&args, &err))) {
        return EXIT_DONE;
    }
    // A search that finds nothing has nothing to say, and some commands have said it.
    if (!*err.message) {
        return EXIT_FAILED;
    }
    if (log_is_json()) {
        log_event(LOG_ERROR, "failed", LOG_FIELDS({"code", err_code_name(err.code)}), "%s", err.message);
    } else {
        report_cause(&err);
    }
    report_as_json(words, err_code_name(err.code), &err);
    return args.command && args.command->exits_as_grep ? EXIT_USAGE : (int)exit_status_for(err.code);
}
