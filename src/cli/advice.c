#include "cli/advice.h"

#include <string.h>

// The first row counts whose code it is and whose words are in the message.
static const struct {
    enum err_code code;
    const char *words;
    const char *advice;
} rows[] = {
    {ERR_NOT_FOUND, "there is no app", "`cloister apps` lists yours, and `cloister deploy` adds one."},
    {ERR_NOT_FOUND, "has no function", "`cloister apps` lists the functions of your apps."},
    {ERR_NOT_FOUND, "has no secret", "`cloister secret ls APP` lists them."},
    {ERR_NOT_FOUND, "has no call token", "`cloister token ls APP` lists them."},
    {ERR_NOT_FOUND, "has no metrics token", "`cloister metrics ls` lists them."},
    {ERR_NOT_FOUND, "given the host name", "`cloister host ls APP` lists them."},
    {ERR_NOT_FOUND, "has no client certificate", "`cloister client-cert ls APP` lists them."},
    {ERR_NOT_FOUND, "there is no collection", "`cloister docs ls` lists yours, and `cloister docs create` adds one."},
    {ERR_NOT_FOUND, "has no document", "`cloister docs ls COLLECTION` lists them."},
    {ERR_NOT_FOUND, "the collection has no token", "`cloister docs ls COLLECTION --tokens` lists them."},
    {ERR_NOT_FOUND, "is not granted", "`cloister docs ls COLLECTION --grants` lists the grants."},
    {ERR_NOT_FOUND, "there is no tenant", "`cloister tenant ls` lists them."},
    {ERR_UNAUTHENTICATED, "authentication required", "Name a file that holds the token with --token-file."},
    {ERR_DENIED, "suspended", "The operator can end that with `cloister tenant resume`."},
    {ERR_CONFLICT, "another tenant", "Choose another name; for `cloister deploy` that is --name."},
    {ERR_MALFORMED, "param '", "Give the arguments by name in one JSON object, such as '{\"name\":\"Ada\"}'."},
    {ERR_MALFORMED, "the body is not valid JSON", "Put single quotes around the JSON, or give it as @FILE."},
    {ERR_TRAP, "call failed", "Its owner can see the app's output and the trace with `cloister logs APP`."},
    {ERR_TIMEOUT, "the call passed", "Its owner can deploy it again with a longer --timeout."},
    {ERR_BUSY, "", "Try again shortly. `cloister top` shows what is busy."},
};

const char *advice_for(const struct err *failure) {
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].code == failure->code && strstr(failure->message, rows[i].words)) {
            return rows[i].advice;
        }
    }
    return NULL;
}
