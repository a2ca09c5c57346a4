#include "printer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

static void require(bool condition) {
    if (!condition) {
        abort();
    }
}

static uint32_t print_line(FILE *stream, const printer_string_t *text) {
    int written = fprintf(stream, "%.*s\n", (int)text->len, (const char *)text->ptr);
    require(written > 0 && fflush(stream) == 0);
    return (uint32_t)written;
}

uint32_t exports_printer_print(printer_string_t *text, uint32_t times) {
    uint32_t written = 0;
    for (uint32_t i = 0; i < times; i++) {
        written += print_line(stdout, text);
    }
    return written;
}

uint32_t exports_printer_complain(printer_string_t *text) {
    return print_line(stderr, text);
}

bool exports_printer_input_is_empty(void) {
    return getchar() == EOF && feof(stdin) && !ferror(stdin);
}

bool exports_printer_is_terminal(void) {
    return isatty(STDIN_FILENO) || isatty(STDOUT_FILENO) || isatty(STDERR_FILENO);
}

bool exports_printer_has_variable(printer_string_t *name) {
    char *text = strndup((const char *)name->ptr, name->len);
    require(text);
    bool is_set = getenv(text) != NULL;
    free(text);
    return is_set;
}

static uint64_t ask_clock(int (*ask)(clockid_t, struct timespec *), clockid_t clock) {
    struct timespec answer;
    require(ask(clock, &answer) == 0);
    return (uint64_t)answer.tv_sec * 1000000000 + answer.tv_nsec;
}

uint64_t exports_printer_wall_nanos(void) {
    return ask_clock(clock_gettime, CLOCK_REALTIME);
}

uint64_t exports_printer_monotonic_nanos(void) {
    return ask_clock(clock_gettime, CLOCK_MONOTONIC);
}

void exports_printer_resolution_nanos(printer_tuple2_u64_u64_t *ret) {
    ret->f0 = ask_clock(clock_getres, CLOCK_REALTIME);
    ret->f1 = ask_clock(clock_getres, CLOCK_MONOTONIC);
}

uint64_t exports_printer_nap(uint32_t millis) {
    uint64_t before = exports_printer_monotonic_nanos();
    require(usleep(millis * 1000) == 0);
    return exports_printer_monotonic_nanos() - before;
}

void exports_printer_random(uint32_t bytes, printer_list_u8_t *ret) {
    ret->len = bytes;
    ret->ptr = malloc(bytes + 1);
    // getentropy stops at 256 bytes.
    require(ret->ptr && __wasi_random_get(ret->ptr, bytes) == 0);
}

void exports_printer_quit(int32_t status) {
    exit(status);
}

int32_t exports_printer_open(printer_string_t *path) {
    char *text = strndup((const char *)path->ptr, path->len);
    require(text);
    FILE *file = fopen(text, "w");
    int error = file ? fclose(file) : errno;
    free(text);
    return error;
}
