#include "lies.h"

#define DAY_NS (86400 * NS_PER_S)

static const char *const names[LIE_COUNT] = {
    "drop",      "repeat", "alter a header", "alter a payload", "invent", "move an index",    "rewrite",
    "move time", "refuse", "shirk",          "substitute",      "cut",    "shuffle a stream",
};

static struct abi_message recent[16];
static size_t sent_count;

bool lies(enum lie lie) {
    struct run *run = &world->run;
    // These have few chances, next to those that any message gives.
    bool is_rare = lie == LIE_REFUSE || lie == LIE_SHIRK || lie == LIE_SUBSTITUTE;
    if (run->mood != MOOD_LYING || !(run->lie_kinds >> lie & 1) || !one_in(run->lie_odds / (is_rare ? 8 : 1))) {
        return false;
    }
    run->lies_told++;
    narrate("lie: %s", names[lie]);
    return true;
}

static uint64_t distort(uint64_t number) {
    const uint64_t choices[] = {
        0,
        number + 1,
        number - 1,
        roll(ABI_STATUS_COUNT + 1),
        UINT64_MAX,
        number ^ (uint64_t)1 << roll(64),
        roll_size(UINT32_MAX),
        recent[roll(COUNT_OF(recent))].id,
    };
    return choices[roll(COUNT_OF(choices))];
}

static void alter_header(struct abi_message *message) {
    uint64_t *fields[] = {&message->id, &message->a, &message->b};
    if (one_in(4)) {
        message->kind = (uint32_t)roll(ABI_KIND_COUNT + 1);
    } else {
        uint64_t *field = fields[roll(COUNT_OF(fields))];
        *field = distort(*field);
    }
}

static void alter_payload(struct parcel *payload) {
    if (payload->len && one_in(2)) {
        size_t at = roll(payload->len);
        payload->bytes[at] ^= (uint8_t)(1 << roll(8));
    } else if (payload->len && one_in(2)) {
        payload->len = roll(payload->len);
    } else {
        size_t more = min_u64(roll_size(ABI_PAYLOAD_MAX), ABI_PAYLOAD_MAX - payload->len);
        roll_bytes(payload->bytes + payload->len, more);
        payload->len += more;
    }
}

void lie_or_send(struct channel *channel, struct abi_message message, struct slice payload) {
    static struct parcel altered;
    recent[sent_count++ % COUNT_OF(recent)] = message;
    if (lies(LIE_DROP)) {
        return;
    }
    if (lies(LIE_ALTER_HEADER)) {
        alter_header(&message);
    }
    if (lies(LIE_ALTER_PAYLOAD)) {
        parcel_set(&altered, payload);
        alter_payload(&altered);
        payload = parcel_slice(&altered);
    }
    MUST(channel_send(channel, message, payload));
    if (lies(LIE_REPEAT)) {
        MUST(channel_send(channel, message, payload));
    }
}

// Something like a recent message, since most random ones would be refused at the first check.
static void invent(struct channel *channel) {
    static struct parcel payload;
    struct abi_message message = recent[roll(COUNT_OF(recent))];
    message.id += roll(3);
    payload.len = 0;
    if (one_in(2)) {
        alter_header(&message);
    }
    if (one_in(2)) {
        alter_payload(&payload);
    }
    MUST(channel_send(channel, message, parcel_slice(&payload)));
}

static void move_index(struct abi_side *side) {
    struct abi_word *words[] = {&side->sent, &side->taken, &side->sleep};
    struct abi_word *word = words[roll(COUNT_OF(words))];
    word->value = one_in(2) ? distort(word->value) : word->value + roll_size(2 * ABI_RING_WORDS);
}

static void move_time(void) {
    bool is_calendar = one_in(2);
    int64_t ns = (int64_t)(roll_size((is_calendar ? 4000 * DAY_NS : DAY_NS / 24) / NS_PER_MS) * NS_PER_MS);
    *(is_calendar ? &world->run.calendar_error_ns : &world->run.clock_error_ns) = one_in(2) ? ns : -ns;
}

void lie_unprompted(struct channel *channel) {
    if (lies(LIE_INVENT)) {
        invent(channel);
    }
    if (lies(LIE_MOVE_INDEX)) {
        move_index(one_in(2) ? channel->ours : channel->theirs);
    }
    if (lies(LIE_MOVE_TIME)) {
        move_time();
    }
}

void lie_during_read(uint8_t *shared, size_t len) {
    if (len && lies(LIE_REWRITE)) {
        size_t from = roll(len);
        roll_bytes(shared + from, roll_size(len - from));
    }
}
