#include "enclave/apps/attested.h"
#include "enclave/apps/configuration.h"
#include "enclave/files/files.h"
#include "enclave/guest/enclave_os.h"

static result set_extension(struct service *service, struct err *err) {
    uint32_t suffix = (uint32_t)value_unsigned(host_argument(service->call, 0));
    struct slice value;
    TRY(service_bytes(service, 1, &value, err));
    const struct guest_call *guest = service->guest;
    return attested_set_extension(guest->app, guest->release, guest->binding, suffix, value, err);
}

static result set_config_complete(struct service *service, struct err *err) {
    TRY(files_sync(service->guest->files, err));
    return configuration_complete(service->guest->app, service->guest->release, err);
}

static const struct host_function functions[] = {
    SERVICE("set-attestation-extension", "u32, " BYTES, "_", set_extension),
    SERVICE("set-config-complete", "", "_", set_config_complete),
};

const struct host_interface enclave_os_attestation = {"privasys:enclave-os/attestation@0.1.0", functions,
                                                      COUNT_OF(functions)};
