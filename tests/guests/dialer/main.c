#include "dialer.h"

bool exports_dialer_tcp(dialer_error_code_t *err) {
    wasi_sockets_tcp_own_tcp_socket_t socket;
    return wasi_sockets_tcp_create_socket_create_tcp_socket(WASI_SOCKETS_NETWORK_IP_ADDRESS_FAMILY_IPV4, &socket,
                                                            err) &&
           wasi_sockets_tcp_method_tcp_socket_start_listen(wasi_sockets_tcp_borrow_tcp_socket(socket), err);
}

bool exports_dialer_udp(dialer_error_code_t *err) {
    wasi_sockets_udp_own_udp_socket_t socket;
    return wasi_sockets_udp_create_socket_create_udp_socket(WASI_SOCKETS_NETWORK_IP_ADDRESS_FAMILY_IPV6, &socket, err);
}

bool exports_dialer_look_up(dialer_string_t *name, dialer_error_code_t *err) {
    wasi_sockets_ip_name_lookup_own_resolve_address_stream_t stream;
    return wasi_sockets_ip_name_lookup_resolve_addresses(
        wasi_sockets_network_borrow_network(wasi_sockets_instance_network_instance_network()), name, &stream, err);
}

int32_t exports_dialer_utc_offset(void) {
    return wasi_clocks_timezone_utc_offset(&(wasi_clocks_timezone_datetime_t){0});
}
