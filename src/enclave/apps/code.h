// An app's compiled code: its plan, and core modules that it may share with other apps. Each is in memory while calls
// use it, and afterwards for as long as nobody needs the room. Its pages are the runtime's; a tenant is charged for
// them while they are in use.
#pragma once

#include "enclave/apps/idle.h"
#include "enclave/apps/resident.h"
#include "enclave/tenants/tenant.h"

struct code_module;

// Set `artifact` and `needs`, leave the rest zero, and call code_describe or code_take. Until then it cannot be loaded.
struct code {
    struct artifact artifact;
    const struct component_needs *needs;  // what calls reserve for it, which loading checks too
    struct component *component;          // NULL while the plan is not loaded. Its modules are set by code_load.
    struct buf directory;
    struct code_module *modules;
    size_t module_count;
    enum stack_class stack_class;
    size_t users;
    struct charge charge;  // for the plan
    struct idle idle;
    struct lock loading;
    bool is_ready;  // it has been loaded since its first user came
};

// What guests may import. Call it before any code is loaded.
void code_init(const struct host_imports *imports);
// As artifact_load_outline, with those imports.
RESULT code_load_outline(const struct code *code, struct account *account, struct buf *directory,
                         struct component **out, struct err *err);

// Says which modules the artifact has, and offers them to later deploys. Loading checks it against the artifact.
RESULT code_describe(struct code *code, struct tenant *tenant, struct slice directory, enum stack_class stack_class,
                     struct err *err);
// That description, as fields of a stored record.
void code_put(const struct code *code, struct buf *record);
RESULT code_take(struct code *code, struct tenant *tenant, struct slice record, struct err *err);
// What the description takes.
size_t code_record_bytes(const struct code *code);
// It must have no users.
void code_end(struct code *code);

// What its first user is charged, if no other app of the tenant uses the same modules.
size_t code_cost_bytes(const struct code *code);
// Keeps the code from being evicted, until code_unpin. False if the account refuses. It never waits.
MUST_USE bool code_pin(struct code *code, struct account *account);
void code_unpin(struct code *code);
// Makes sure that pinned code is loaded. It waits for the host and takes steps.
RESULT code_load(struct code *code, struct err *err);
bool code_is_loaded(const struct code *code);

// How often a call or a deploy has had to load any part of an app.
uint64_t code_load_count(void);
