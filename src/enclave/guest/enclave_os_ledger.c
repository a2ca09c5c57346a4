// Enclave OS's ledger works only in a cluster's transaction, and no call here is in one.
#include "enclave/guest/enclave_os.h"

static result in_transaction(const struct host_call *call, struct err *err) {
    (void)err;
    place_bool(call->result, false);
    return OK;
}

static result refuse(struct service *service, struct err *err) {
    (void)service;
    return FAIL(err, ERR_UNSUPPORTED, "not in a cluster transaction; keep data in files or wasi:keyvalue");
}

static const struct host_function functions[] = {
    {"in-transaction", "() -> bool", in_transaction},
    SERVICE("get", BYTES, "option<" BYTES ">", refuse),
    SERVICE("put", BYTES ", " BYTES, "_", refuse),
    SERVICE("delete", BYTES, "_", refuse),
};

const struct host_interface enclave_os_ledger = {"privasys:enclave-os/ledger@0.1.0", functions, COUNT_OF(functions)};
