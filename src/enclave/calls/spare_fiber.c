#include "enclave/calls/spare_fiber.h"

#include "enclave/calls/call.h"

struct wish {
    struct call *call;
    size_t bytes;
};

bool spare_fiber_reserve(const struct call *call, size_t bytes) {
    struct app *app = call->app;
    struct spare_fiber *spare = &app->spare_fiber;
    if (spare->borrower || spare->account.prepaid >= bytes) {
        return true;
    }
    if (!spare->account.prepaid) {
        account_init(&spare->account, &app->account, "the app's spare fiber", SIZE_MAX);
    }
    struct err refusal;
    // Many guests never need it, so a tenant whose limit has no room for it can still run one call at a time.
    return !failed(account_prepay(&spare->account, bytes, &refusal)) || !app->tenant->running_calls;
}

static bool try_to_get(void *context) {
    const struct wish *wish = context;
    struct account *runtime = &wish->call->runtime;
    struct spare_fiber *spare = &wish->call->app->spare_fiber;
    size_t total = max_u64(runtime->used + wish->bytes, runtime->prepaid);
    struct err refusal;
    if (!failed(account_prepay(runtime, total, &refusal))) {
        return true;
    }
    if (spare->account.prepaid < wish->bytes) {
        // With no other call to wait for, let the guest be refused now.
        return call_counts().running == 1;
    }
    spare->borrower = wish->call;
    spare->lent_bytes = spare->account.prepaid;
    account_release_prepaid(&spare->account);
    account_force_prepaid(runtime, total);
    return true;
}

result spare_fiber_await(struct call *call, size_t bytes, struct err *err) {
    struct app *app = call->app;
    return gate_pass(&app->spare_fiber.waiters, try_to_get, &(struct wish){call, bytes}, &app->inbox, 0,
                     "a second stack for the guest within the app's memory", err);
}

void spare_fiber_release(const struct call *call) {
    struct spare_fiber *spare = &call->app->spare_fiber;
    if (spare->borrower == call) {
        spare->borrower = NULL;
        account_force_prepaid(&spare->account, spare->lent_bytes);
    }
    if (!call->app->running_calls) {
        account_release_prepaid(&spare->account);
    }
}
