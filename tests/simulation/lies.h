// How a host in MOOD_LYING breaks the rules. Each run allows only some kinds, so that the mild ones get far.
#pragma once

#include "abi/channel.h"
#include "world.h"

enum lie {
    LIE_DROP,
    LIE_REPEAT,
    LIE_ALTER_HEADER,
    LIE_ALTER_PAYLOAD,
    LIE_INVENT,
    LIE_MOVE_INDEX,
    LIE_REWRITE,
    LIE_MOVE_TIME,
    LIE_REFUSE,      // fails a request, perhaps having carried it out
    LIE_SHIRK,       // acknowledges a write that it has not made
    LIE_SUBSTITUTE,  // gives an older page, or another page or chunk
    LIE_CUT,         // ends a connection, perhaps as if the peer had
    LIE_SHUFFLE_STREAM,
    LIE_COUNT,
};

// Whether to tell this lie now.
bool lies(enum lie lie);

// Sends the message, or nothing, or something else.
void lie_or_send(struct channel *channel, struct abi_message message, struct slice payload);
// Perhaps invents a message, or moves an index or a clock.
void lie_unprompted(struct channel *channel);
// Perhaps changes shared bytes that the enclave has begun to read.
void lie_during_read(uint8_t *shared, size_t len);
