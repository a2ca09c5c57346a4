#include "talker.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void exports_talker_say(talker_list_string_t *pieces, uint32_t pause_millis) {
    for (size_t i = 0; i < pieces->len; i++) {
        fwrite(pieces->ptr[i].ptr, 1, pieces->ptr[i].len, stdout);
        fflush(stdout);
        usleep(pause_millis * 1000);
    }
}

__attribute__((noinline)) static void reconcile_the_books(void) {
    fputs("last words", stderr);
    abort();
}

void exports_talker_stumble(void) {
    reconcile_the_books();
}
