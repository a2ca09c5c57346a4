// The files of a server's data folder that local clients read too.
#pragma once

#define DATA_VARIABLE "CLOISTER_DATA"
#define DATA_DEFAULT_FOLDER "cloister-data"
// That of the systemd unit.
#define DATA_SERVICE_FOLDER "/var/lib/cloister"

#define DATA_CA_FILE "ca.pem"
#define DATA_TOKEN_FILE "admin.token"
// Holds the server's URL while it runs.
#define DATA_URL_FILE "url"

// Of a token or a URL, with the NUL that ends it. A token may be as long as any that the enclave accepts.
#define TOKEN_MAX_BYTES (16 * 1024 + 1)
#define DATA_URL_MAX_BYTES 512
