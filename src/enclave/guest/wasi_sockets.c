// Plain TCP, UDP and name lookups would show the host a tenant's data, so every way to a socket or a lookup is denied.
// No guest can then hold a handle to call any other function with, and those link as all missing WASI functions do.
#include "enclave/guest/wasi_table.h"

#define ERROR_CODE                                                                                                     \
    "enum{unknown, access-denied, not-supported, invalid-argument, out-of-memory, timeout, concurrency-conflict, "     \
    "not-in-progress, would-block, invalid-state, new-socket-limit, address-not-bindable, address-in-use, "            \
    "remote-unreachable, connection-refused, connection-reset, connection-aborted, datagram-too-large, "               \
    "name-unresolvable, temporary-resolver-failure, permanent-resolver-failure}"
#define ERROR_ACCESS_DENIED 1

static const struct host_resource network = {"network"};
static const struct host_resource tcp_socket = {"tcp-socket"};
static const struct host_resource udp_socket = {"udp-socket"};
static const struct host_resource lookup = {"resolve-address-stream"};

static RESULT instance_network(const struct host_call *call, struct err *err) {
    static char stateless;
    return place_resource(call->result, &network, &stateless, err);
}

static RESULT deny(const struct host_call *call, struct err *err) {
    (void)err;
    place_case(place_case(call->result, CASE_ERROR), ERROR_ACCESS_DENIED);
    return OK;
}

const struct host_interface wasi_sockets_network = {
    "wasi:sockets/network@0.2.0",
    WASI_FUNCTIONS({"network-error-code", "(borrow<error>) -> option<" ERROR_CODE ">", wasi_answer_none}),
    WASI_RESOURCES(&network),
};

const struct host_interface wasi_sockets_instance_network = {
    "wasi:sockets/instance-network@0.2.0",
    WASI_FUNCTIONS({"instance-network", "() -> own<network>", instance_network}),
};

const struct host_interface wasi_sockets_tcp = {"wasi:sockets/tcp@0.2.0", WASI_RESOURCES(&tcp_socket)};
const struct host_interface wasi_sockets_udp = {"wasi:sockets/udp@0.2.0", WASI_RESOURCES(&udp_socket)};

const struct host_interface wasi_sockets_tcp_create_socket = {
    "wasi:sockets/tcp-create-socket@0.2.0",
    WASI_FUNCTIONS({"create-tcp-socket", "(enum{ipv4, ipv6}) -> result<own<tcp-socket>, " ERROR_CODE ">", deny}),
};

const struct host_interface wasi_sockets_udp_create_socket = {
    "wasi:sockets/udp-create-socket@0.2.0",
    WASI_FUNCTIONS({"create-udp-socket", "(enum{ipv4, ipv6}) -> result<own<udp-socket>, " ERROR_CODE ">", deny}),
};

const struct host_interface wasi_sockets_ip_name_lookup = {
    "wasi:sockets/ip-name-lookup@0.2.0",
    WASI_FUNCTIONS({"resolve-addresses",
                    "(borrow<network>, string) -> result<own<resolve-address-stream>, " ERROR_CODE ">", deny}),
    WASI_RESOURCES(&lookup),
};
