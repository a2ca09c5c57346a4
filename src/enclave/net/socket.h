// A TCP connection that the host drives for us. Nothing here waits except socket_wait and socket_await_connection.
#pragma once

#include "abi/messages.h"
#include "base/err.h"
#include "base/slice.h"

struct account;
struct socket;

// How much input may be buffered for a socket: always the first, and up to the second while an account pays for it.
#define SOCKET_WINDOW_MIN_BYTES (16 * KIB)
#define SOCKET_WINDOW_MAX_BYTES (256 * KIB)

// Takes a client that the host has accepted. Sets `out` to NULL, having closed the connection, if there is no memory.
RESULT socket_accept(uint64_t id, struct socket **out, struct err *err);
// Starts connecting, and has the host end the connection after `lifetime_ns`. See socket_is_connected.
RESULT socket_connect(const char *host, uint16_t port, bool may_be_private, uint64_t lifetime_ns, struct socket **out,
                      struct err *err);
// Closes the connection. The host still writes what was sent, unless socket_abort was called.
void socket_free(struct socket *socket);
// Ends the stream now, in both directions.
void socket_abort(struct socket *socket, enum abi_status why);

// Calls `notify` whenever bytes or the end arrive, or writing becomes possible again. It runs between slices, must not
// wait, and may free the socket. NULL stops that.
void socket_watch(struct socket *socket, void (*notify)(void *), void *context);
// Sleeps until one of those happens. Fails as task_wait does.
RESULT socket_wait(struct socket *socket, uint64_t deadline_ns, struct err *err);
// Sleeps until an outbound socket is connected, or fails with the reason why it never will be.
RESULT socket_await_connection(struct socket *socket, struct err *err);

bool socket_is_connected(const struct socket *socket);
bool socket_has_input(const struct socket *socket);
// Whether nothing more will arrive, though input may still be buffered. `why` may be NULL.
bool socket_has_ended(const struct socket *socket, enum abi_status *why);
// Takes up to `size` buffered bytes.
size_t socket_read(struct socket *socket, void *out, size_t size);

// False while the peer or the host is behind. The socket is then notified once they have caught up.
bool socket_can_write(struct socket *socket);
// For the few bytes that end a stream. They fit after any TLS record, and wait in the ring's backlog if need be.
bool socket_can_write_last(const struct socket *socket, size_t len);
// Sends at most ABI_PAYLOAD_MAX bytes, after one of those.
void socket_write(struct socket *socket, struct slice bytes);

// Lets the input window grow at the account's expense, for a bulk transfer. NULL ends that.
void socket_set_account(struct socket *socket, struct account *account);
// Moves the time at which the host ends an outbound connection.
void socket_set_lifetime(struct socket *socket, uint64_t lifetime_ns);

// For the loop. ERR_HOST if the message breaks the protocol.
RESULT socket_on_message(const struct abi_message *message, struct slice payload, struct err *err);
// Notifies the sockets that wait for room in the ring, if there is some. True if any still wait.
bool sockets_resume_writers(void);
size_t sockets_count(bool outbound);
