#include "cli/commands.h"

#include "abi/region.h"

#include <stdlib.h>

#define DAY_MS ((uint64_t)24 * 60 * 60 * 1000)

#define COUNT .placeholder = "N", .kind = OPTION_NUMBER, .quantity = QUANTITY_COUNT, .min = 1
#define SIZE .placeholder = "SIZE", .kind = OPTION_NUMBER, .quantity = QUANTITY_SIZE
#define DURATION .placeholder = "DURATION", .kind = OPTION_NUMBER, .quantity = QUANTITY_DURATION, .min = 1
#define TEXT(shape) .placeholder = (shape), .kind = OPTION_TEXT
#define LIST(shape) .placeholder = (shape), .kind = OPTION_LIST
#define ENCLAVE_SIZE SIZE, .min = ABI_MEMORY_MIN_BYTES, .max = ABI_MEMORY_MAX_BYTES

#define DATA_HELP "The server's folder (default $" DATA_VARIABLE ", or ./" DATA_DEFAULT_FOLDER ")"

static const struct option serve_options[] = {
    {"data", TEXT("DIR"), .help = DATA_HELP},
    {"listen", TEXT("ADDR:PORT"), .fallback = "127.0.0.1:8443", .help = "Where to listen; port 0 picks a free one"},
    {"memory", ENCLAVE_SIZE, .fallback = "256M", .help = "The enclave's memory budget"},
    {"platform", TEXT("NAME"), .fallback = "sim", .help = "What runs the enclave; only sim so far"},
    {"server-name", LIST("NAME"), .help = "Another DNS name or IP address for the server's certificate"},
    {"client-timeout", DURATION, .max = DAY_MS, .fallback = "10s", .help = "For a handshake or a request's head"},
    {"egress-ca", LIST("FILE"), .help = "Roots that apps trust besides the system's, PEM or DER"},
    {"egress-deadline", DURATION, .max = DAY_MS, .fallback = "60s", .help = "The longest that a fetch may take"},
    {"allow-private-egress", .help = "Let every app reach loopback, private and link-local addresses"},
    {"dns-server", TEXT("ADDR:PORT"), .help = "Ask this DNS server instead of the system's"},
    {"compile-memory", ENCLAVE_SIZE, .fallback = "2G", .help = "The memory cap of each compile"},
    {"enclave-path", TEXT("FILE"), .help = "The enclave's image (default cloister-enclave beside this program)"},
    {0},
};

const struct command cli_commands[] = {
    {.name = "serve",
     .operands = "",
     .summary = "Run a server",
     .example = "cloister serve --listen 0.0.0.0:8443 --server-name apps.example.com --memory 512M",
     .options = {serve_options},
     .run = command_serve},
    {0},
};

const char *cli_data_folder(const struct args *args) {
    const char *folder = args_text(args, "data") ? args_text(args, "data") : getenv(DATA_VARIABLE);
    return folder && *folder ? folder : DATA_DEFAULT_FOLDER;
}
