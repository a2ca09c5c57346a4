// Requests whose right answers are known. Each client has a value, a file, a document and an app of its own.
#pragma once

#include "world.h"

enum operation {
    CALL,
    FETCH,
    PROXY,  // a wasi:http app streams the body to the upstream, and its echo back
    SET_VALUE,
    GET_VALUE,
    WRITE_FILE,
    READ_FILE,
    UPLOAD,
    DOWNLOAD,
    SEARCH,
    DEPLOY,
    CALL_DEPLOYED,
    LIST_APPS,
    SET_SECRET,
    GRANT,
    // Only for setting up: deploys the next of the apps that the others use, or at last makes their collection.
    PREPARE,
};
#define OPERATION_COUNT PREPARE
#define PREPARE_COUNT 6

struct attempt {
    unsigned client;
    enum operation operation;
    unsigned version;
};

struct reply {
    unsigned status;  // 0 if there was no head
    struct slice body;
    bool is_whole;
};

const char *operation_name(enum operation operation);
// The operation that shows what this one has done.
enum operation operation_witness(enum operation operation);

void workload_write_request(struct attempt *attempt, struct buf *out);
// True for the right answer, and false for a clean failure if the run tolerates one. All else is a violation.
bool workload_judge(const struct attempt *attempt, const struct reply *reply);
