// Every call gets a new instance, so nothing here is freed unless that is the point.
#include "poller.h"

#include <stdlib.h>
#include <string.h>

#define INPUT(method) wasi_io_streams_method_input_stream_##method
#define OUTPUT(method) wasi_io_streams_method_output_stream_##method

static void *allocate(size_t count, size_t size) {
    void *block = calloc(count + 1, size);
    if (!block) {
        abort();
    }
    return block;
}

static wasi_io_poll_borrow_pollable_t timer(uint64_t nanos) {
    return wasi_io_poll_borrow_pollable(wasi_clocks_monotonic_clock_subscribe_duration(nanos));
}

static wasi_io_streams_borrow_input_stream_t input(void) {
    return wasi_io_streams_borrow_input_stream(wasi_cli_stdin_get_stdin());
}

static wasi_io_streams_borrow_output_stream_t output(void) {
    return wasi_io_streams_borrow_output_stream(wasi_cli_stdout_get_stdout());
}

void exports_poller_race(poller_list_u64_t *nanos, poller_list_u32_t *ret) {
    wasi_io_poll_list_borrow_pollable_t timers = {allocate(nanos->len, sizeof *timers.ptr), nanos->len};
    for (size_t i = 0; i < timers.len; i++) {
        timers.ptr[i] = timer(nanos->ptr[i]);
    }
    wasi_io_poll_poll(&timers, ret);
}

uint32_t exports_poller_poll_many(uint32_t count) {
    wasi_io_poll_list_borrow_pollable_t timers = {allocate(count, sizeof *timers.ptr), count};
    wasi_io_poll_borrow_pollable_t due = timer(0);
    for (size_t i = 0; i < timers.len; i++) {
        timers.ptr[i] = due;
    }
    poller_list_u32_t ready;
    wasi_io_poll_poll(&timers, &ready);
    return ready.len;
}

void exports_poller_alarm(uint64_t nanos, poller_tuple3_bool_bool_bool_t *ret) {
    uint64_t instant = wasi_clocks_monotonic_clock_now() + nanos;
    wasi_io_poll_borrow_pollable_t alarm =
        wasi_io_poll_borrow_pollable(wasi_clocks_monotonic_clock_subscribe_instant(instant));
    ret->f0 = wasi_io_poll_method_pollable_ready(alarm);
    wasi_io_poll_method_pollable_block(alarm);
    ret->f1 = wasi_io_poll_method_pollable_ready(alarm);
    ret->f2 = wasi_clocks_monotonic_clock_now() >= instant;
}

void exports_poller_make_timers(uint32_t count, bool drop) {
    for (uint32_t i = 0; i < count; i++) {
        wasi_io_poll_own_pollable_t made = wasi_clocks_monotonic_clock_subscribe_duration(i);
        if (drop) {
            wasi_io_poll_pollable_drop_own(made);
        }
    }
}

static uint32_t is_closed(bool is_ok, const wasi_io_streams_stream_error_t *error) {
    return !is_ok && error->tag == WASI_IO_STREAMS_STREAM_ERROR_CLOSED;
}

uint32_t exports_poller_count_closed_reads(void) {
    wasi_io_streams_stream_error_t error;
    poller_list_u8_t bytes;
    uint64_t len = 0;
    uint32_t count = is_closed(INPUT(read)(input(), 1, &bytes, &error), &error);
    count += is_closed(INPUT(blocking_read)(input(), UINT64_MAX, &bytes, &error), &error);
    count += is_closed(INPUT(skip)(input(), 1, &len, &error), &error);
    count += is_closed(INPUT(blocking_skip)(input(), 1, &len, &error), &error);
    count += is_closed(OUTPUT(splice)(output(), input(), 1, &len, &error), &error);
    return count + is_closed(OUTPUT(blocking_splice)(output(), input(), 1, &len, &error), &error);
}

bool exports_poller_streams_are_ready(void) {
    return wasi_io_poll_method_pollable_ready(wasi_io_poll_borrow_pollable(INPUT(subscribe)(input()))) &&
           wasi_io_poll_method_pollable_ready(wasi_io_poll_borrow_pollable(OUTPUT(subscribe)(output())));
}

uint64_t exports_poller_check_write(void) {
    wasi_io_streams_stream_error_t error;
    uint64_t room = 0;
    return OUTPUT(check_write)(output(), &room, &error) ? room : 0;
}

bool exports_poller_write(uint32_t bytes, bool blocking) {
    wasi_io_streams_stream_error_t error;
    poller_list_u8_t contents = {allocate(bytes, 1), bytes};
    if (blocking) {
        return OUTPUT(blocking_write_and_flush)(output(), &contents, &error) &&
               OUTPUT(blocking_write_zeroes_and_flush)(output(), bytes, &error) &&
               OUTPUT(blocking_flush)(output(), &error);
    }
    return OUTPUT(write)(output(), &contents, &error) && OUTPUT(write_zeroes)(output(), bytes, &error) &&
           OUTPUT(flush)(output(), &error);
}

bool exports_poller_has_arguments_or_folder(void) {
    poller_list_string_t arguments;
    poller_string_t folder;
    wasi_cli_environment_get_arguments(&arguments);
    return arguments.len > 0 || wasi_cli_environment_initial_cwd(&folder);
}

void exports_poller_random_numbers(poller_tuple5_u64_u64_u64_u64_u64_t *ret) {
    poller_tuple2_u64_u64_t seed;
    poller_list_u8_t bytes;
    wasi_random_insecure_seed_insecure_seed(&seed);
    wasi_random_insecure_get_insecure_random_bytes(sizeof ret->f4, &bytes);
    ret->f0 = seed.f0;
    ret->f1 = seed.f1;
    ret->f2 = wasi_random_random_get_random_u64();
    ret->f3 = wasi_random_insecure_get_insecure_random_u64();
    memcpy(&ret->f4, bytes.ptr, sizeof ret->f4);
}

uint32_t exports_poller_count_random_bytes(uint64_t len) {
    poller_list_u8_t bytes;
    wasi_random_random_get_random_bytes(len, &bytes);
    return bytes.len;
}
