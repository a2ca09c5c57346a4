// A user of libcloister.so for tests, since Python cannot load a sanitized library. Usage: library-user [NAME VALUE]...
// It connects with those options, and then takes lines of `ACTION COLLECTION`. Each outcome is a line with the status
// and the message.
#include <cloister.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OPTIONS_MAX 8
#define BYTES(text) ((struct cloister_bytes){(text), sizeof(text) - 1})
#define MUST(condition) ((condition) ? (void)0 : give_up(#condition))
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        enum cloister_status status = (call);                                                                          \
        if (status) {                                                                                                  \
            return status;                                                                                             \
        }                                                                                                              \
    } while (0)

static struct cloister *handle;

static _Noreturn void give_up(const char *condition) {
    (void)fprintf(stderr, "not so: %s\n", condition);
    abort();
}

static bool holds(struct cloister_bytes bytes, const char *text) {
    return bytes.len == strlen(text) && memcmp(bytes.data, text, bytes.len) == 0;
}

static enum cloister_status create(const char *collection) {
    return cloister_docs_create(handle, collection);
}

static void *feed_and_cancel(void *sink) {
    static const char more_than_a_pipe_holds[1 << 20];
    MUST(write(*(int *)sink, more_than_a_pipe_holds, sizeof more_than_a_pipe_holds) > 0);
    cloister_cancel(handle);
    return NULL;
}

static enum cloister_status cancel_an_upload(const char *collection) {
    int ends[2];
    pthread_t feeder = 0;
    MUST(pipe(ends) == 0 && pthread_create(&feeder, NULL, feed_and_cancel, &ends[1]) == 0);
    enum cloister_status status = cloister_docs_put_fd(handle, collection, "a", ends[0], CLOISTER_UNKNOWN_LENGTH);
    MUST(close(ends[0]) == 0 && pthread_join(feeder, NULL) == 0 && close(ends[1]) == 0);
    return status;
}

static bool give_once(void *context, struct cloister_bytes *out) {
    struct cloister_bytes *left = context;
    *out = *left;
    left->len = 0;
    return true;
}

static enum cloister_status use_documents(const char *collection) {
    const struct cloister_document batch[] = {{BYTES("b1"), BYTES("one")}, {BYTES("b2"), BYTES("two")}};
    struct cloister_list list;
    struct cloister_bytes piece;
    uint64_t count = 0;
    TRY(cloister_docs_put(handle, collection, "a", give_once, &BYTES("first"), CLOISTER_UNKNOWN_LENGTH));
    TRY(cloister_docs_put_batch(handle, collection, batch, 2));
    TRY(cloister_docs_list(handle, collection, NULL, "a", 1, &list));
    MUST(list.count == 1 && strcmp(list.entries[0].name, "b1") == 0 && list.next);
    TRY(cloister_docs_get(handle, collection, "a", 1, 3));
    TRY(cloister_docs_read(handle, &piece));
    MUST(holds(piece, "irs"));
    cloister_docs_stop(handle);
    TRY(cloister_docs_remove(handle, collection, "a"));
    TRY(cloister_docs_remove_prefix(handle, collection, "b", &count));
    MUST(count == 2);
    return CLOISTER_OK;
}

// The server must have the app `hello`.
static enum cloister_status use_access(const char *collection) {
    struct cloister_list list;
    struct cloister_bytes value;
    char id[64];
    TRY(cloister_docs_issue_token(handle, collection, "label", true, &list));
    TRY(cloister_docs_tokens(handle, collection, &list));
    MUST(list.count == 1 && list.entries[0].may_write && snprintf(id, sizeof id, "%s", list.entries[0].id) > 0);
    TRY(cloister_docs_revoke_token(handle, collection, id));
    TRY(cloister_docs_grant(handle, collection, "hello", NULL, false));
    TRY(cloister_docs_grants(handle, collection, &list));
    MUST(list.count == 1 && strcmp(list.entries[0].name, "hello") == 0);
    TRY(cloister_docs_revoke_grant(handle, collection, "hello"));
    TRY(cloister_call(handle, "hello", "hello", BYTES("{\"name\":\"you\"}"), &value));
    MUST(holds(value, "\"Hello, you!\""));
    return CLOISTER_OK;
}

static enum cloister_status destroy(const char *collection) {
    struct cloister_list list;
    TRY(cloister_docs_collections(handle, &list));
    size_t before = list.count;
    TRY(cloister_docs_destroy(handle, collection));
    TRY(cloister_docs_collections(handle, &list));
    MUST(list.count == before - 1);
    return CLOISTER_OK;
}

static const struct action {
    const char *name;
    enum cloister_status (*run)(const char *collection);
} actions[] = {
    {"create", create},     {"cancel", cancel_an_upload}, {"documents", use_documents},
    {"access", use_access}, {"destroy", destroy},         {0},
};

static void report(enum cloister_status status) {
    MUST(printf("%d %s\n", status, status ? cloister_message(handle) : "") > 0 && fflush(stdout) == 0);
}

int main(int argc, char **argv) {
    struct cloister_option options[OPTIONS_MAX + 1] = {0};
    MUST(argc % 2 == 1 && argc / 2 <= OPTIONS_MAX);
    for (int i = 1; i < argc; i += 2) {
        options[i / 2] = (struct cloister_option){argv[i], argv[i + 1]};
    }
    report(cloister_connect(options, &handle));
    for (char name[16], collection[64]; scanf("%15s %63s", name, collection) == 2;) {
        const struct action *action = actions;
        while (action->name && strcmp(action->name, name) != 0) {
            action++;
        }
        MUST(action->name);
        report(action->run(collection));
    }
    cloister_close(handle);
    return 0;
}
