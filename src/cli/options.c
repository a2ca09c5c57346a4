#include "cli/options.h"

#include "abi/region.h"
#include "abi/sgx.h"
#include "cli/commands.h"
#include "cli/kit/option_shapes.h"
#include "host/address.h"
#include "host/log.h"
#include "host/platform.h"
#include "local/data_files.h"
#include "wire/url.h"

#define DAY_MS ((uint64_t)24 * 60 * 60 * 1000)

#define ADDRESS TEXT("ADDR:PORT"), .check = check_address
#define PROFILE TEXT("NAME"), .check = check_profile
#define ENCLAVE_SIZE SIZE, .min = ABI_MEMORY_MIN_BYTES, .max = ABI_MEMORY_MAX_BYTES

#define IMAGE_HELP "The enclave's image (default cloister-enclave beside this program)"
#define DATA_HELP "The server's folder (default $" DATA_VARIABLE ", or ./" DATA_DEFAULT_FOLDER ")"

static result check_address(const char *text, struct err *err) {
    return address_parse(slice_from_text(text), &(struct address){0}, err);
}

static result check_url(const char *text, struct err *err) {
    return url_parse(slice_from_text(text), &(struct url){0}, err);
}

static result check_platform(const char *text, struct err *err) {
    return platform_kind_parse(text, &(enum platform_kind){0}, err);
}

static result check_log_format(const char *text, struct err *err) {
    return log_format_parse(text, &(enum log_format){0}, err);
}

static result check_profile(const char *text, struct err *err) {
    struct slice name = slice_from_text(text);
    REQUIRE(slice_is(name, SGX_PROFILE_1) || slice_is(name, SGX_PROFILE_2), err, ERR_MALFORMED,
            "'%s' is not " SGX_PROFILE_1 " or " SGX_PROFILE_2, PRINTABLE(name));
    return OK;
}

const struct option serve_settings[] = {
    {"data", TEXT("DIR"), .help = DATA_HELP},
    {"listen", ADDRESS, .fallback = "127.0.0.1:8443", .help = "Where to listen; port 0 picks a free one"},
    {"proxy-listen", ADDRESS, .help = "Also listen here, for a load balancer that sends the PROXY protocol"},
    {"memory", ENCLAVE_SIZE, .help = "The enclave's memory budget (default 256M, or 200M with sgx1)"},
    {"platform", TEXT("NAME"), .check = check_platform, .fallback = "sim",
     .help = "What runs the enclave: sim, gramine-direct or sgx"},
    {"sgx-profile", PROFILE, .help = "sgx1 for first-generation SGX (default sgx2, or none on sim)"},
    {"signed", TEXT("DIR"), .help = "Run what `cloister sign` wrote, instead of signing at each start"},
    {"server-name", LIST("NAME"), .help = "Another DNS name or IP address for the server's certificate"},
    {"ca-cert", TEXT("FILE"), .help = "A CA of your own to sign the server's certificates, PEM or DER"},
    {"ca-key", TEXT("FILE"), .help = "That CA's private key"},
    {"client-timeout", DURATION, .max = DAY_MS, .fallback = "10s", .help = "For a handshake or a request's head"},
    {"drain-timeout", DURATION_OR_ZERO, .max = DAY_MS, .fallback = "10s",
     .help = "How long a stop waits for requests under way"},
    {"no-restart", .help = "Exit if the enclave dies, instead of restarting it"},
    {"egress-ca", LIST("FILE"), .help = "Roots that apps trust besides the system's, PEM or DER"},
    {"egress-deadline", DURATION, .max = DAY_MS, .fallback = "60s", .help = "The longest that a fetch may take"},
    {"allow-private-egress", .help = "Let every app reach loopback, private and link-local addresses"},
    {"collateral", TEXT("FILE|URL"), .help = "Intel's collateral, or a PCCS, for other enclaves' quotes"},
    {"accept-peer-tcb", LIST("STATUS"), .help = "A TCB status that they may have besides UpToDate"},
    {"allow-simulated-peers", .help = "Accept other enclaves' simulated quotes, which prove nothing"},
    {"attestation-servers", TEXT("URL,..."), .help = "Attestation servers that apps' policies may name"},
    {"attestation-token-file", TEXT("FILE"), .help = "The bearer token that those servers are sent"},
    {"dns-server", ADDRESS, .help = "Ask this DNS server instead of the system's"},
    {"oidc-issuer", TEXT("URL"), .check = check_url, .help = "An OpenID provider whose managers act as the operator"},
    {"oidc-audience", TEXT("NAME"), .help = "The audience that its tokens must name"},
    {"time-server", LIST("HOST[:PORT]"), .help = "Take the time from this NTS server instead of this machine"},
    {"time-ca", TEXT("FILE"), .help = "The only roots that vouch for time servers"},
    {"time-interval", DURATION, .max = DAY_MS, .fallback = "64s", .help = "How often time servers are asked"},
    {"reset-clock", .help = "Let the clock go back, after it was wrongly ahead"},
    {"compile-memory", ENCLAVE_SIZE, .help = "The memory cap of each compile (default 2G, or 200M with sgx1)"},
    {"enclave-path", TEXT("FILE"), .help = IMAGE_HELP},
    {"log-format", TEXT("NAME"), .check = check_log_format, .help = "text or json (default text only on a terminal)"},
    {"log-connections", .help = "Log each client's address, bytes and time when its connection ends"},
    {0},
};

const struct option doctor_settings[] = {
    {"sgx-profile", PROFILE, .help = "The profile to check (default the newest that this machine can run)"},
    {"signed", TEXT("DIR"), .help = "What `cloister sign` wrote, so that no signing tools are needed"},
    {"enclave-path", TEXT("FILE"), .help = IMAGE_HELP},
    {0},
};

const struct option folder_settings[] = {
    {"data", TEXT("DIR"), .help = DATA_HELP},
    {0},
};

const struct option backup_options[] = {
    {"without-keys", .help = "Leave out admin.token and the CA, which you then keep elsewhere"},
    {0},
};

const struct option restore_options[] = {
    {"keys", TEXT("DIR"), .help = "Take admin.token, the CA and any simulated sealing key from this folder"},
    {0},
};

const struct option sign_options[] = {
    {"out", TEXT("DIR"), .fallback = "cloister-signed", .help = "Where to write the folder for `serve --signed`"},
    {"key", TEXT("FILE"), .help = "An RSA-3072 key with exponent 3 (default a new one, which is not kept)"},
    {0},
};

const struct option sign_settings[] = {
    {"sgx-profile", PROFILE, .fallback = SGX_PROFILE_2, .help = "sgx1 for first-generation SGX, or sgx2"},
    {"enclave-path", TEXT("FILE"), .help = IMAGE_HELP},
    {0},
};

const struct option new_options[] = {
    {"lang", TEXT("LANGUAGE"), .check = new_check_language, .fallback = "c", .help = "c, rust, js or python"},
    {0},
};

const struct option client_settings[] = {
    // A folder beside a URL sends its admin token there, which only the command line may ask for.
    {"url", TEXT("URL"), .rival = "data", .help = "A server elsewhere, as https://HOST:PORT"},
    {"data", TEXT("DIR"), .rival = "url", .help = DATA_HELP},
    {"mrenclave", TEXT("HEX"), .help = "The code that its enclave must run (default the login's)"},
    {"collateral", TEXT("FILE|URL"), .help = "Intel's collateral for checking its quote, or a PCCS"},
    {"collateral-ca", TEXT("FILE"), .help = "Roots for that PCCS (default the system's)"},
    {"accept-tcb", LIST("STATUS"), .help = "A TCB status to accept besides UpToDate"},
    {"allow-simulated", .help = "Accept a simulated quote, which proves nothing"},
    {"ca", TEXT("FILE"), .help = "Also require a certificate from this CA"},
    {"token-file", TEXT("FILE"), .help = "A tenant's secret, or a token (default the folder's admin.token)"},
    {0},
};

const struct option deploy_options[] = {
    {"name", TEXT("APP"), .help = "The app's name (default from the file's)"},
    {"public", .setting = "access", .help = "Anyone may call it"},
    {"private", .setting = "access", .help = "Only you and holders of its call tokens may call it"},
    {"permissions", TEXT("FILE"), .setting = "permissions", .help = "Who may call each function, through OIDC"},
    {"owner", LIST("SUBJECT"), .setting = "owner", .help = "Whom the policy `owner` admits"},
    {"set", LIST("KEY=VALUE"), .setting = "set", .help = "A plain setting, for wasi:config and the environment"},
    {"allow-host", LIST("HOST[:PORT]"), .setting = "allow_host",
     .help = "Where it may connect: *.domain, * or none too"},
    {"require-caller", LIST("MRENCLAVE[:CODE_HASH]"), .setting = "require_caller",
     .help = "Only these attested enclaves may call; none ends that"},
    {"app-memory", SIZE, .min = 1, .setting = "memory_bytes", .help = "Guest memory of all its calls together"},
    {"fuel", COUNT, .setting = "fuel", .help = "Fuel for one call, about one for each instruction"},
    {"timeout", DURATION, .setting = "timeout_ms", .help = "A call's deadline, with queueing and waiting"},
    {"egress-deadline", DURATION, .setting = "egress_deadline_ms", .help = "The deadline of each outbound request"},
    {"max-calls", COUNT, .setting = "max_calls", .help = "Calls that run at once; more wait"},
    {"max-connections", COUNT, .setting = "max_connections", .help = "Outbound connections open at once"},
    {"max-handles", COUNT, .setting = "max_handles", .help = "Resource handles that one call may hold"},
    {"max-table-elements", COUNT, .setting = "max_table_elements", .help = "Table elements of one call"},
    {0},
};

const struct option logs_options[] = {
    {"follow", .letter = 'f', .help = "Go on printing lines as they come"},
    {0},
};

const struct option top_options[] = {
    {"interval", DURATION_OR_ZERO, .min = 100, .max = DAY_MS, .fallback = "1s", .help = "The time between readings"},
    {"frames", COUNT_OR_ZERO, .help = "Stop after so many; 0 never stops (default 0 on a terminal, otherwise 1)"},
    {0},
};

const struct option certificate_options[] = {
    {"cert", TEXT("FILE"), .help = "The certificate and then its issuers, PEM or DER"},
    {"key", TEXT("FILE"), .help = "Its private key, PEM or DER (default the one in that file)"},
    {0},
};

const struct option asking_options[] = {
    {"yes", .help = "Do not ask first"},
    {0},
};

#define APP_PIN_OPTIONS                                                                                                \
    {"app", TEXT("FILE.wasm"), .help = "The code that an app must run"},                                               \
        {"name", TEXT("APP"), .help = "That app's name (default from the file's)"}

const struct option verify_options[] = {
    APP_PIN_OPTIONS,
    {0},
};

const struct option login_options[] = {
    APP_PIN_OPTIONS,
    {"yes", .help = "Do not ask first"},
    {0},
};

const struct option limit_options[] = {
    {"weight", COUNT, .setting = "weight", .help = "Its share of time, from 1 to 100"},
    {"memory", SIZE, .min = 1, .setting = "memory_bytes", .help = "All the memory that it may hold"},
    {"app-memory", SIZE, .min = 1, .setting = "app_memory_bytes", .help = "The ceiling on an app's guest memory"},
    {"fuel", COUNT, .setting = "fuel", .help = "The ceiling on a call's fuel"},
    {"timeout", DURATION, .setting = "timeout_ms", .help = "The ceiling on a call's deadline"},
    {"egress-deadline", DURATION, .setting = "egress_deadline_ms", .help = "The ceiling on an outbound request's"},
    {"max-calls", COUNT, .setting = "max_calls", .help = "The ceiling on an app's calls at once"},
    {"max-connections", COUNT, .setting = "max_connections", .help = "The ceiling on an app's outbound connections"},
    {"max-handles", COUNT, .setting = "max_handles", .help = "The ceiling on a call's resource handles"},
    {"max-table-elements", COUNT, .setting = "max_table_elements", .help = "The ceiling on a call's table elements"},
    {"disk", SIZE, .min = 1, .setting = "disk_bytes", .help = "All that it may store"},
    {"max-apps", COUNT, .setting = "max_apps", .help = "How many apps it may have"},
    {"allow-private", LIST("HOST:PORT"), .setting = "private_hosts", .help = "Private hosts open to it, or none"},
    {0},
};
