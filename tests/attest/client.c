// libcloister under a root of the test's choice, which the command line never allows. It sends one request with a
// token. Usage: attesting-client URL ROOT_PIN MRENCLAVE COLLATERAL COLLATERAL_CA
#include "client/client.h"

#include <stdio.h>

static result visit(char **words, struct err *err) {
    struct root_pin root;
    struct trust trust = {.root = &root};
    ASSERT(slice_to_bytes_from_hex(slice_from_text(words[1]), root.key_hash, sizeof root) &&
           pins_set_hex(trust.pins.mrenclave, slice_from_text(words[2])) &&
           slice_to_text(slice_from_text(words[3]), trust.collateral.text, sizeof trust.collateral) &&
           slice_to_text(slice_from_text(words[4]), trust.collateral_ca.text, sizeof trust.collateral_ca));
    DEFER(client_closep) struct client *client = NULL;
    TRY(client_open(&(struct client_options){.url = words[0], .trust = &trust, .token = "the-token"}, &client, err));
    struct slice reply;
    return client_request(client, &(struct client_request){.method = "GET", .target = SLICE("/")}, &reply, err);
}

int main(int argc, char **argv) {
    ASSERT(argc == 6);
    struct err err = {0};
    return puts(failed(visit(argv + 1, &err)) ? err.message : "sent") < 0;
}
