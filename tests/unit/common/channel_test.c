#include "abi/channel.h"

#include "unit.h"

#define HEADER_WORDS (sizeof(struct abi_message) / 8)

static struct abi_region region;
static struct channel host;
static struct channel enclave;
static struct abi_message message;
static uint8_t payload[ABI_PAYLOAD_MAX];

static void start(void) {
    channel_free(&host);
    channel_free(&enclave);
    memset(&region, 0, sizeof region);
    channel_init(&host, &region.host, &region.enclave);
    channel_init(&enclave, &region.enclave, &region.host);
}

static struct slice pattern(uint64_t id, size_t len) {
    static uint8_t bytes[ABI_PAYLOAD_MAX];
    for (size_t i = 0; i < len; i++) {
        bytes[i] = (uint8_t)(id + i % 251);
    }
    return slice_new(bytes, len);
}

static void send_data(struct channel *channel, uint64_t id, size_t len) {
    assert_true(channel_send(channel, (struct abi_message){.kind = ABI_DATA, .id = id, .a = len}, pattern(id, len)));
}

static void expect_data(struct channel *channel, uint64_t id) {
    EXPECT_OK(channel_receive(channel, &message, payload, unit_err));
    assert_int_equal(message.kind, ABI_DATA);
    assert_int_equal(message.id, id);
    assert_true(slice_equal(slice_new(payload, message.len), pattern(id, message.a)));
}

static uint64_t fill(struct channel *channel) {
    uint64_t count = 0;
    while (channel_has_room(channel, ABI_PAYLOAD_MAX)) {
        send_data(channel, count++, ABI_PAYLOAD_MAX);
    }
    return count;
}

// Writes to the host's side as a host that ignores the rules would.
static result receive_forged(struct abi_message forged, uint64_t sent_words) {
    start();
    memcpy(region.host.ring, &forged, sizeof forged);
    region.host.sent.value = sent_words;
    return channel_receive(&enclave, &message, payload, unit_err);
}

TEST(channel_delivers_in_order_through_wrap_around_and_backlog) {
    start();
    uint64_t sent = 0;
    uint64_t received = 0;
    size_t longest_backlog = 0;
    while (host.sent < 8 * ABI_RING_WORDS) {
        for (uint64_t left = unit_random(150); left; left--) {
            send_data(&host, sent++, unit_random(unit_random(2) ? 20 : ABI_PAYLOAD_MAX + 1));
        }
        longest_backlog = max_u64(longest_backlog, host.backlog.count);
        for (uint64_t left = unit_random(150); left && received < sent; left--) {
            channel_flush(&host);
            expect_data(&enclave, received++);
        }
    }
    assert_true(longest_backlog > 0);
}

TEST(channel_carries_a_message_that_wraps_at_any_word) {
    for (uint64_t before_end = 1; before_end <= HEADER_WORDS + 3; before_end++) {
        start();
        host.sent = host.peer_taken = enclave.taken = enclave.peer_sent = ABI_RING_WORDS - before_end;
        send_data(&host, before_end, 19);
        expect_data(&enclave, before_end);
        assert_false(channel_has_input(&enclave));
    }
}

TEST(channel_pads_with_zeros_and_not_with_the_senders_memory) {
    start();
    assert_true(channel_send(&enclave, (struct abi_message){.kind = ABI_DATA}, slice_new("a secret", 1)));
    assert_int_equal(region.enclave.ring[HEADER_WORDS], 'a');
}

TEST(channel_refuses_an_impossible_count) {
    const uint64_t counts[] = {1, HEADER_WORDS - 1, ABI_RING_WORDS + 1, (uint64_t)1 << 61, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        EXPECT_ERR(receive_forged((struct abi_message){.kind = ABI_DATA}, counts[i]), ERR_HOST, "count is impossible");
    }
}

TEST(channel_refuses_a_count_that_goes_back) {
    start();
    send_data(&host, 1, 0);
    expect_data(&enclave, 1);
    region.host.sent.value = 0;
    EXPECT_ERR(channel_receive(&enclave, &message, payload, unit_err), ERR_HOST, "count is impossible");
}

TEST(channel_refuses_an_unknown_kind) {
    EXPECT_ERR(receive_forged((struct abi_message){0}, HEADER_WORDS), ERR_HOST, "unknown kind");
    EXPECT_ERR(receive_forged((struct abi_message){.kind = ABI_KIND_COUNT}, HEADER_WORDS), ERR_HOST, "unknown kind");
}

TEST(channel_refuses_a_payload_beyond_the_limit_or_the_count) {
    EXPECT_OK(receive_forged((struct abi_message){ABI_DATA, .len = 8}, HEADER_WORDS + 1));
    EXPECT_ERR(receive_forged((struct abi_message){ABI_DATA, .len = 9}, HEADER_WORDS + 1), ERR_HOST, "length");
    EXPECT_ERR(receive_forged((struct abi_message){ABI_DATA, ABI_PAYLOAD_MAX + 1}, ABI_RING_WORDS), ERR_HOST, "length");
    EXPECT_ERR(receive_forged((struct abi_message){ABI_DATA, UINT32_MAX}, ABI_RING_WORDS), ERR_HOST, "length");
}

TEST(channel_never_reads_back_its_own_counts) {
    start();
    for (uint64_t id = 0; id < 3; id++) {
        region.enclave.sent.value = region.enclave.taken.value = UINT64_MAX - id;
        send_data(&enclave, id, 100);
        expect_data(&host, id);
        send_data(&host, id, 100);
        expect_data(&enclave, id);
    }
}

TEST(channel_writes_only_inside_its_ring_whatever_the_peer_claims_to_have_taken) {
    start();
    for (uint64_t id = 0; id < 200; id++) {
        region.host.taken.value = unit_random(2) ? UINT64_MAX : unit_random(2 * enclave.sent + 1);
        send_data(&enclave, id, ABI_PAYLOAD_MAX);
        channel_flush(&enclave);
    }
    assert_true(enclave.sent > 2 * ABI_RING_WORDS);
    static const uint64_t untouched[ABI_SLOT_BYTES / 8];
    assert_memory_equal(region.slots[0], untouched, sizeof untouched);
}

TEST(channel_rings_once_and_only_for_a_peer_that_sleeps) {
    start();
    send_data(&host, 1, 0);
    assert_false(channel_should_ring(&host));
    assert_false(channel_try_sleep(&enclave, false));
    expect_data(&enclave, 1);
    assert_true(channel_try_sleep(&enclave, false));
    assert_false(channel_should_ring(&host));
    send_data(&host, 2, 0);
    assert_true(channel_should_ring(&host));
    send_data(&host, 3, 0);
    assert_false(channel_should_ring(&host));
}

TEST(channel_ends_a_nap_once_when_the_peer_runs_out_of_work) {
    start();
    assert_true(channel_try_sleep(&host, false));
    assert_false(channel_should_end_nap(&enclave));
    assert_true(channel_try_nap(&host));
    assert_true(channel_try_sleep(&enclave, false));
    assert_true(channel_should_end_nap(&enclave));
    assert_false(channel_should_end_nap(&enclave));
    assert_true(channel_try_sleep(&host, false));
    assert_false(channel_try_nap(&host));
}

TEST(channel_rings_for_room_only_when_the_peer_wants_it) {
    start();
    assert_false(channel_try_sleep(&host, true));
    fill(&host);
    assert_true(channel_try_sleep(&host, true));
    expect_data(&enclave, 0);
    assert_true(channel_should_ring(&enclave));
    assert_true(channel_try_sleep(&host, false));
    expect_data(&enclave, 1);
    assert_false(channel_should_ring(&enclave));
}

TEST(channel_keeps_a_small_message_behind_the_backlog) {
    start();
    uint64_t count = fill(&host);
    send_data(&host, count, ABI_PAYLOAD_MAX);
    assert_false(channel_has_room(&host, 0));
    send_data(&host, count + 1, 0);
    for (uint64_t id = 0; id < count + 2; id++) {
        expect_data(&enclave, id);
        channel_flush(&host);
    }
    assert_true(channel_has_room(&host, ABI_PAYLOAD_MAX));
}
