#include "enclave/calls/world.h"

#include "enclave/guest/caller.h"
#include "enclave/guest/config.h"
#include "enclave/guest/docs.h"
#include "enclave/guest/enclave_os.h"
#include "enclave/guest/https.h"
#include "enclave/guest/keyvalue.h"
#include "enclave/guest/wasi.h"
#include "enclave/web/interfaces.h"

static const struct host_interface *const interfaces[] = {
    &enclave_os_https,
    &enclave_os_crypto,
    &enclave_os_keystore,
    &enclave_os_auth,
    &enclave_os_attestation,
    &enclave_os_sealing,
    &enclave_os_ledger,
    &cloister_attestation_caller,
    &wasi_io_error,
    &wasi_io_poll,
    &wasi_io_streams,
    &wasi_cli_environment,
    &wasi_cli_exit,
    &wasi_cli_stdin,
    &wasi_cli_stdout,
    &wasi_cli_stderr,
    &wasi_cli_terminal_input,
    &wasi_cli_terminal_output,
    &wasi_cli_terminal_stdin,
    &wasi_cli_terminal_stdout,
    &wasi_cli_terminal_stderr,
    &wasi_clocks_monotonic_clock,
    &wasi_clocks_wall_clock,
    &wasi_random_random,
    &wasi_random_insecure,
    &wasi_random_insecure_seed,
    &wasi_filesystem_types,
    &wasi_filesystem_preopens,
    &wasi_sockets_network,
    &wasi_sockets_instance_network,
    &wasi_sockets_tcp,
    &wasi_sockets_tcp_create_socket,
    &wasi_sockets_udp,
    &wasi_sockets_udp_create_socket,
    &wasi_sockets_ip_name_lookup,
    &wasi_config_store,
    &wasi_config_store_draft,
    &wasi_keyvalue_store,
    &wasi_keyvalue_atomics,
    &wasi_keyvalue_batch,
    &cloister_docs_collections,
    &web_errors,
    &web_fields,
    &web_messages,
    &web_bodies,
    &web_options,
    &web_futures,
    &web_outparams,
    &web_outgoing_handler,
};

const struct host_imports guest_world = {interfaces, COUNT_OF(interfaces)};
