// The WASI 0.2 interfaces that guests may import. Their context is a struct guest_call. docs/apps.md describes them.
#pragma once

#include "enclave/component/imports.h"

// One request for random bytes. More ends the call.
#define WASI_RANDOM_MAX_BYTES (16 * MIB)
// Pollables in one `poll`. More ends the call.
#define WASI_POLL_MAX 16384

extern const struct host_interface wasi_io_error;
extern const struct host_interface wasi_io_poll;
extern const struct host_interface wasi_io_streams;

extern const struct host_interface wasi_cli_environment;
extern const struct host_interface wasi_cli_exit;
extern const struct host_interface wasi_cli_stdin;
extern const struct host_interface wasi_cli_stdout;
extern const struct host_interface wasi_cli_stderr;
extern const struct host_interface wasi_cli_terminal_input;
extern const struct host_interface wasi_cli_terminal_output;
extern const struct host_interface wasi_cli_terminal_stdin;
extern const struct host_interface wasi_cli_terminal_stdout;
extern const struct host_interface wasi_cli_terminal_stderr;

extern const struct host_interface wasi_clocks_monotonic_clock;
extern const struct host_interface wasi_clocks_wall_clock;

extern const struct host_interface wasi_random_random;
extern const struct host_interface wasi_random_insecure;
extern const struct host_interface wasi_random_insecure_seed;

extern const struct host_interface wasi_filesystem_types;
extern const struct host_interface wasi_filesystem_preopens;

extern const struct host_interface wasi_sockets_network;
extern const struct host_interface wasi_sockets_instance_network;
extern const struct host_interface wasi_sockets_tcp;
extern const struct host_interface wasi_sockets_tcp_create_socket;
extern const struct host_interface wasi_sockets_udp;
extern const struct host_interface wasi_sockets_udp_create_socket;
extern const struct host_interface wasi_sockets_ip_name_lookup;
