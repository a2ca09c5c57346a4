#include "cli/kit/destination.h"

result destination_find(const struct args *args, const char *url, const char *app, struct destination *out,
                        struct err *err) {
    struct cloister_option options[ARGS_MAX_OPTIONS + 1] = {0};
    for (size_t i = 0, count = 0; i < args->given_count; i++) {
        const struct given_option *given = &args->given[i];
        // A URL as an operand overrules a setting as --url would.
        if (!url || !given->option->rival || given->origin == ORIGIN_COMMAND_LINE) {
            options[count++] = (struct cloister_option){given->option->name, given->text};
        }
    }
    TRY(destination_resolve(options, url, out, err));
    destination_pin_app(out, app);
    return OK;
}
