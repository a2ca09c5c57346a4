#include "cli/commands.h"

#include "abi/region.h"
#include "abi/sgx.h"
#include "cli/docs/commands.h"
#include "client/destination.h"
#include "host/address.h"
#include "host/platform.h"
#include "wire/url.h"

#define DAY_MS ((uint64_t)24 * 60 * 60 * 1000)

#define COUNT .placeholder = "N", .kind = OPTION_NUMBER, .quantity = QUANTITY_COUNT, .min = 1
#define SIZE .placeholder = "SIZE", .kind = OPTION_NUMBER, .quantity = QUANTITY_SIZE
#define DURATION .placeholder = "DURATION", .kind = OPTION_NUMBER, .quantity = QUANTITY_DURATION, .min = 1
#define TEXT(shape) .placeholder = (shape), .kind = OPTION_TEXT
#define LIST(shape) .placeholder = (shape), .kind = OPTION_LIST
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

static result check_profile(const char *text, struct err *err) {
    struct slice name = slice_from_text(text);
    REQUIRE(slice_is(name, SGX_PROFILE_1) || slice_is(name, SGX_PROFILE_2), err, ERR_MALFORMED,
            "'%s' is not " SGX_PROFILE_1 " or " SGX_PROFILE_2, PRINTABLE(name));
    return OK;
}

static const struct option serve_options[] = {
    {"data", TEXT("DIR"), .help = DATA_HELP},
    {"listen", ADDRESS, .fallback = "127.0.0.1:8443", .help = "Where to listen; port 0 picks a free one"},
    {"memory", ENCLAVE_SIZE, .help = "The enclave's memory budget (default 256M, or 200M with sgx1)"},
    {"platform", TEXT("NAME"), .check = check_platform, .fallback = "sim",
     .help = "What runs the enclave: sim, gramine-direct or sgx"},
    {"sgx-profile", PROFILE, .help = "sgx1 for first-generation SGX (default sgx2, or none on sim)"},
    {"signed", TEXT("DIR"), .help = "Run what `cloister sign` wrote, instead of signing at each start"},
    {"server-name", LIST("NAME"), .help = "Another DNS name or IP address for the server's certificate"},
    {"ca-cert", TEXT("FILE"), .help = "A CA of your own to sign the server's certificates, PEM or DER"},
    {"ca-key", TEXT("FILE"), .help = "That CA's private key"},
    {"client-timeout", DURATION, .max = DAY_MS, .fallback = "10s", .help = "For a handshake or a request's head"},
    {"egress-ca", LIST("FILE"), .help = "Roots that apps trust besides the system's, PEM or DER"},
    {"egress-deadline", DURATION, .max = DAY_MS, .fallback = "60s", .help = "The longest that a fetch may take"},
    {"allow-private-egress", .help = "Let every app reach loopback, private and link-local addresses"},
    {"collateral", TEXT("FILE|URL"), .help = "Intel's collateral, or a PCCS, for other enclaves' quotes"},
    {"accept-peer-tcb", LIST("STATUS"), .help = "A TCB status that they may have besides UpToDate"},
    {"allow-simulated-peers", .help = "Accept other enclaves' simulated quotes, which prove nothing"},
    {"dns-server", ADDRESS, .help = "Ask this DNS server instead of the system's"},
    {"oidc-issuer", TEXT("URL"), .check = check_url, .help = "An OpenID provider whose managers act as the operator"},
    {"oidc-audience", TEXT("NAME"), .help = "The audience that its tokens must name"},
    {"time-server", LIST("HOST[:PORT]"), .help = "Take the time from this NTS server instead of this machine"},
    {"time-ca", TEXT("FILE"), .help = "The only roots that vouch for time servers"},
    {"time-interval", DURATION, .max = DAY_MS, .fallback = "64s", .help = "How often time servers are asked"},
    {"reset-clock", .help = "Let the clock go back, after it was wrongly ahead"},
    {"compile-memory", ENCLAVE_SIZE, .help = "The memory cap of each compile (default 2G, or 200M with sgx1)"},
    {"enclave-path", TEXT("FILE"), .help = IMAGE_HELP},
    {0},
};

static const struct option sign_options[] = {
    {"sgx-profile", PROFILE, .fallback = SGX_PROFILE_2, .help = "sgx1 for first-generation SGX, or sgx2"},
    {"out", TEXT("DIR"), .fallback = "cloister-signed", .help = "Where to write the folder for `serve --signed`"},
    {"key", TEXT("FILE"), .help = "An RSA-3072 key with exponent 3 (default a new one, which is not kept)"},
    {"enclave-path", TEXT("FILE"), .help = IMAGE_HELP},
    {"json", .help = "Print JSON"},
    {0},
};

static const struct option client_options[] = {
    {"data", TEXT("DIR"), .help = DATA_HELP},
    {"url", TEXT("URL"), .help = "A server elsewhere, as https://HOST:PORT"},
    {"mrenclave", TEXT("HEX"), .help = "The code that its enclave must run (default the login's)"},
    {"collateral", TEXT("FILE|URL"), .help = "Intel's collateral for checking its quote, or a PCCS"},
    {"collateral-ca", TEXT("FILE"), .help = "Roots for that PCCS (default the system's)"},
    {"accept-tcb", LIST("STATUS"), .help = "A TCB status to accept besides UpToDate"},
    {"allow-simulated", .help = "Accept a simulated quote, which proves nothing"},
    {"ca", TEXT("FILE"), .help = "Also require a certificate from this CA"},
    {"token-file", TEXT("FILE"), .help = "A tenant's secret, or a token (default the folder's admin.token)"},
    {"json", .help = "Print JSON"},
    {0},
};

static const struct option deploy_options[] = {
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
    {"max-calls", COUNT, .setting = "max_calls", .help = "Calls that run at once; more wait"},
    {"max-connections", COUNT, .setting = "max_connections", .help = "Outbound connections open at once"},
    {"max-handles", COUNT, .setting = "max_handles", .help = "Resource handles that one call may hold"},
    {"max-table-elements", COUNT, .setting = "max_table_elements", .help = "Table elements of one call"},
    {0},
};

static const struct option tenant_new_options[] = {
    {"json", .help = "Print JSON"},
    {0},
};

static const struct option asking_options[] = {
    {"yes", .help = "Do not ask first"},
    {0},
};

#define APP_PIN_OPTIONS                                                                                                \
    {"app", TEXT("FILE.wasm"), .help = "The code that an app must run"},                                               \
        {"name", TEXT("APP"), .help = "That app's name (default from the file's)"}

static const struct option verify_options[] = {
    APP_PIN_OPTIONS,
    {0},
};

static const struct option login_options[] = {
    APP_PIN_OPTIONS,
    {"yes", .help = "Do not ask first"},
    {0},
};

static const struct option limit_options[] = {
    {"weight", COUNT, .setting = "weight", .help = "Its share of time, from 1 to 100"},
    {"memory", SIZE, .min = 1, .setting = "memory_bytes", .help = "All the memory that it may hold"},
    {"app-memory", SIZE, .min = 1, .setting = "app_memory_bytes", .help = "The ceiling on an app's guest memory"},
    {"fuel", COUNT, .setting = "fuel", .help = "The ceiling on a call's fuel"},
    {"timeout", DURATION, .setting = "timeout_ms", .help = "The ceiling on a call's deadline"},
    {"max-calls", COUNT, .setting = "max_calls", .help = "The ceiling on an app's calls at once"},
    {"max-connections", COUNT, .setting = "max_connections", .help = "The ceiling on an app's outbound connections"},
    {"max-handles", COUNT, .setting = "max_handles", .help = "The ceiling on a call's resource handles"},
    {"max-table-elements", COUNT, .setting = "max_table_elements", .help = "The ceiling on a call's table elements"},
    {"disk", SIZE, .min = 1, .setting = "disk_bytes", .help = "All that it may store"},
    {"max-apps", COUNT, .setting = "max_apps", .help = "How many apps it may have"},
    {"allow-private", LIST("HOST:PORT"), .setting = "private_hosts", .help = "Private hosts open to it, or none"},
    {0},
};

const struct command cli_commands[] = {
    {.name = "serve",
     .operands = "",
     .summary = "Run a server",
     .example = "cloister serve --listen 0.0.0.0:8443 --server-name apps.example.com --memory 512M",
     .options = {serve_options},
     .run = command_serve},
    {.name = "sign",
     .operands = "",
     .summary = "Sign the enclave for SGX, and print its MRENCLAVE",
     .example = "cloister sign --sgx-profile sgx1 --out signed",
     .options = {sign_options},
     .run = command_sign},
    {.name = "deploy",
     .operands = "FILE.wasm",
     .summary = "Deploy a WebAssembly component, or replace one",
     .example = "cloister deploy fetcher.wasm --allow-host api.example.com --timeout 30s",
     .options = {deploy_options, client_options},
     .run = command_deploy},
    {.name = "call",
     .operands = "APP FUNCTION [JSON]",
     .summary = "Call a function; JSON may also be @FILE, or - for standard input",
     .example = "cloister call hello hello '{\"name\":\"Ada\"}'",
     .options = {client_options},
     .run = command_call},
    {.name = "apps",
     .operands = "",
     .summary = "List your apps",
     .example = "cloister apps --url https://apps.example.com:8443 --token-file acme.secret",
     .options = {client_options},
     .run = command_apps},
    {.name = "remove",
     .operands = "APP",
     .summary = "Remove an app",
     .example = "cloister remove hello",
     .options = {client_options},
     .run = command_remove},
    {.group = "secret",
     .name = "set",
     .operands = "APP NAME",
     .summary = "Give an app a secret variable, with its value from standard input",
     .example = "cloister secret set shop STRIPE_KEY < stripe.key",
     .options = {client_options},
     .run = command_secret_set},
    {.group = "secret",
     .name = "ls",
     .operands = "APP",
     .summary = "List the names of an app's secrets",
     .example = "cloister secret ls shop",
     .options = {client_options},
     .run = command_secret_ls},
    {.group = "secret",
     .name = "rm",
     .operands = "APP NAME",
     .summary = "Remove a secret",
     .example = "cloister secret rm shop STRIPE_KEY",
     .options = {client_options},
     .run = command_secret_rm},
    {.group = "token",
     .name = "issue",
     .operands = "APP [LABEL]",
     .summary = "Print a new token for calling a private app",
     .example = "cloister token issue shop \"the till\" > till.token",
     .options = {client_options},
     .run = command_token_issue},
    {.group = "token",
     .name = "ls",
     .operands = "APP",
     .summary = "List an app's call tokens",
     .example = "cloister token ls shop",
     .options = {client_options},
     .run = command_token_ls},
    {.group = "token",
     .name = "revoke",
     .operands = "APP ID",
     .summary = "Revoke a call token",
     .example = "cloister token revoke shop 5f0c2b7a91d3e846",
     .options = {client_options},
     .run = command_token_revoke},
    {.group = "docs",
     .name = "create",
     .operands = "COLLECTION",
     .summary = "Create a collection of documents",
     .example = "cloister docs create notes",
     .options = {client_options},
     .run = command_docs_create},
    {.group = "docs",
     .name = "put",
     .operands = "COLLECTION [FILE...]",
     .summary = "Store files, folders or standard input",
     .example = "cloister docs put notes reports/ minutes.txt",
     .options = {docs_put_options, client_options},
     .run = command_docs_put},
    {.group = "docs",
     .name = "ls",
     .operands = "[COLLECTION]",
     .summary = "List your collections, or a collection's documents",
     .example = "cloister docs ls notes --prefix reports/",
     .options = {docs_ls_options, client_options},
     .run = command_docs_ls},
    {.group = "docs",
     .name = "get",
     .operands = "COLLECTION [NAME...]",
     .summary = "Print documents, or save them",
     .example = "cloister docs get notes --prefix reports/ --folder restored",
     .options = {docs_get_options, client_options},
     .run = command_docs_get},
    {.group = "docs",
     .name = "rm",
     .operands = "COLLECTION [NAME...]",
     .summary = "Remove documents, or the whole collection",
     .example = "cloister docs rm notes minutes.txt",
     .options = {docs_rm_options, client_options},
     .run = command_docs_rm},
    {.group = "docs",
     .name = "search",
     .operands = "COLLECTION [PATTERN]",
     .summary = "Search a collection, as grep does",
     .example = "cloister docs search -in notes 'invoice [0-9]+'",
     .options = {docs_search_options, client_options},
     .exits_as_grep = true,
     .run = command_docs_search},
    {.group = "docs",
     .name = "grant",
     .operands = "COLLECTION APP",
     .summary = "Let an app use a collection",
     .example = "cloister docs grant notes indexer --write",
     .options = {docs_grant_options, client_options},
     .run = command_docs_grant},
    {.group = "docs",
     .name = "revoke",
     .operands = "COLLECTION [APP]",
     .summary = "End an app's grant, or revoke a token",
     .example = "cloister docs revoke notes indexer",
     .options = {docs_revoke_options, client_options},
     .run = command_docs_revoke},
    {.group = "docs",
     .name = "token",
     .operands = "COLLECTION [LABEL]",
     .summary = "Print a new token for one collection",
     .example = "cloister docs token notes auditor > auditor.token",
     .options = {docs_token_options, client_options},
     .run = command_docs_token},
    {.name = "verify",
     .operands = "[URL]",
     .summary = "Check what a server, or one of its apps, runs",
     .example = "cloister verify --app shop.wasm",
     .options = {verify_options, client_options},
     .run = command_verify},
    {.name = "login",
     .operands = "URL",
     .summary = "Pin what a server runs, for all later commands",
     .example = "cloister login https://apps.example.com:8443 --mrenclave HEX --collateral https://pccs.example.com",
     .options = {login_options, client_options},
     .run = command_login},
    {.name = "recover",
     .operands = "",
     .summary = "See what has changed on the server, and unlock your tenant",
     .example = "cloister recover --token-file acme.secret",
     .options = {asking_options, client_options},
     .run = command_recover},
    {.group = "tenant",
     .name = "new",
     .operands = "FILE",
     .summary = "Write a new tenant's secret, and print its public id",
     .example = "cloister tenant new acme.secret",
     .options = {tenant_new_options},
     .run = command_tenant_new},
    {.group = "tenant",
     .name = "add",
     .operands = "NAME ID",
     .summary = "Admit a tenant by its public id",
     .example = "cloister tenant add acme \"$(cloister tenant new acme.secret)\"",
     .options = {client_options},
     .run = command_tenant_add},
    {.group = "tenant",
     .name = "ls",
     .operands = "",
     .summary = "List the tenants",
     .example = "cloister tenant ls",
     .options = {client_options},
     .run = command_tenant_ls},
    {.group = "tenant",
     .name = "limit",
     .operands = "NAME",
     .summary = "Show a tenant's limits, after changing those that are given",
     .example = "cloister tenant limit acme --weight 2 --memory 64M --allow-private db.internal:8443",
     .options = {limit_options, client_options},
     .run = command_tenant_limit},
    {.group = "tenant",
     .name = "suspend",
     .operands = "NAME",
     .summary = "Refuse a tenant's requests and calls of its apps, but keep its data",
     .example = "cloister tenant suspend acme",
     .options = {client_options},
     .run = command_tenant_suspend},
    {.group = "tenant",
     .name = "resume",
     .operands = "NAME",
     .summary = "End a tenant's suspension",
     .example = "cloister tenant resume acme",
     .options = {client_options},
     .run = command_tenant_resume},
    {.group = "tenant",
     .name = "rm",
     .operands = "NAME",
     .summary = "Remove a tenant, and destroy its key and data",
     .example = "cloister tenant rm acme",
     .options = {asking_options, client_options},
     .run = command_tenant_rm},
    {0},
};

const char *cli_data_folder(const struct args *args) {
    return destination_folder(args_text(args, "data"));
}
