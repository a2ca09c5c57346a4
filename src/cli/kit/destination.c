#include "cli/kit/destination.h"

result destination_find(const struct args *args, const char *url, const char *app, struct destination *out,
                        struct err *err) {
    struct cloister_option options[ARGS_MAX_OPTIONS + 1] = {0};
    for (size_t i = 0; i < args->given_count; i++) {
        options[i] = (struct cloister_option){args->given[i].option->name, args->given[i].text};
    }
    TRY(destination_resolve(options, url, out, err));
    destination_pin_app(out, app);
    return OK;
}
