#include "host/serve.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "host/log.h"

#include <string.h>

static result parse_address(const char *text, struct address *out, struct err *err) {
    return text ? address_parse(slice_from_text(text), out, err) : OK;
}

static void announce(const char *url) {
    log_line("the sim platform does not use SGX, and does not protect apps or data from this machine's owner");
    struct err err;
    // A server whose output nobody reads serves all the same.
    ignore(output_printf(stdout, &err, "listening on %s\n", url));
}

result command_serve(const struct args *args, struct err *err) {
    const char *platform = args_text(args, "platform");
    REQUIRE(strcmp(platform, "sim") == 0, err, ERR_UNSUPPORTED,
            "--platform %s is not available in this version; only sim is, which runs without SGX", platform);
    struct args_list egress_cas = args_list(args, "egress-ca");
    struct args_list server_names = args_list(args, "server-name");
    struct serve_options options = {
        .data_path = cli_data_folder(args),
        .enclave_path = args_text(args, "enclave-path"),
        .memory_bytes = args_number(args, "memory"),
        .compile_memory_bytes = args_number(args, "compile-memory"),
        .egress_deadline_ms = args_number(args, "egress-deadline"),
        .client_timeout_ms = args_number(args, "client-timeout"),
        .allows_private_egress = args_text(args, "allow-private-egress") != NULL,
        .oidc_issuer = args_text(args, "oidc-issuer"),
        .oidc_audience = args_text(args, "oidc-audience"),
        .egress_ca_paths = egress_cas.items,
        .server_names = server_names.items,
        .on_ready = announce,
    };
    REQUIRE(!options.oidc_issuer == !options.oidc_audience, err, ERR_MALFORMED,
            "give both --oidc-issuer and --oidc-audience, or neither");
    TRY(parse_address(args_text(args, "listen"), &options.listen, err));
    TRY(parse_address(args_text(args, "dns-server"), &options.dns_server, err));
    return serve_run(&options, err);
}
