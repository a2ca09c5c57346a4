// Every message that crosses the boundary. Each is one `struct abi_message` and up to ABI_PAYLOAD_MAX more bytes.
// Nothing that the host sends is believed: the enclave checks each field, and stops if the host breaks these rules.
#pragma once

#include "base/defs.h"

#define ABI_PAYLOAD_MAX (32 * KIB)

struct abi_message {
    uint32_t kind;  // enum abi_kind
    uint32_t len;   // of the payload
    uint64_t id;    // the connection or request that it is about
    uint64_t a;
    uint64_t b;
};

enum abi_kind {
    // Start-up. The host sends the settings, then START. A serving enclave answers READY or FATAL.
    ABI_SETTING = 1,  // host: a = enum abi_setting. The payload is appended to that setting's value.
    ABI_START,        // host: a = enum abi_role. For a compiler, the payload is the sealed job.
    ABI_READY,        // enclave: it now takes connections.
    ABI_FATAL,        // enclave: it is about to exit. The payload says why, and holds nothing of a tenant's.

    // Connections. The host numbers inbound ones from 1 upwards. The enclave numbers outbound ones, with
    // ABI_OUTBOUND set. No id is used twice. Both sides ignore messages about a connection that they have forgotten.
    ABI_ACCEPTED,   // host: a client has connected.
    ABI_CONNECT,    // enclave: the payload is a host name or an IP address without brackets.
                    //   a = port | ABI_CONNECT_PRIVATE, b = milliseconds until the host ends the connection.
    ABI_CONNECTED,  // host: the outbound connection is open.
    ABI_DATA,       // either: the payload is the next bytes of the stream, within the windows below.
    ABI_CREDIT,     // enclave: a = how many bytes of the stream, counted from its start, the host may have delivered.
    ABI_WRITTEN,    // host: a = how many bytes of the stream, counted from its start, the socket has taken.
    ABI_DEADLINE,   // enclave: a = milliseconds from now until the host ends this outbound connection.
    ABI_ENDED,      // host: no more bytes will come. a = enum abi_status, ABI_OK for the peer's FIN. Sent at most
                    //   once, after all bytes that could be read. Later DATA is written if the socket still allows.
    ABI_CLOSE,      // enclave: forget the connection. Every connection gets one, even after ENDED. a = 0 writes
                    //   what is queued first, for up to ABI_LINGER_MS; a = 1 drops it.

    // Requests. The enclave picks the id, and the host answers each with exactly one DONE, in any order.
    ABI_BLOB_WRITE,   // enclave: the payload is a struct abi_blob_io. Creates the blob if it is new.
    ABI_BLOB_READ,    // enclave: the same. DONE has b = the bytes read, which are fewer only at the end of the blob.
    ABI_BLOB_SYNC,    // enclave: the payload is a blob's name. Makes the blob and its name durable.
    ABI_BLOB_DELETE,  // enclave: the payload is a blob's name. A missing blob is no failure.
    ABI_COMPILE,      // enclave: the payload is a sealed job for a new compiling instance; a = milliseconds of CPU time
                      //   that it may use. DONE's payload is the sealed outcome, and comes once that instance has
                      //   exited. It has b = that instance's memory cap.
    ABI_CANCEL,       // enclave: stop the COMPILE with this id. Its DONE still comes.
    ABI_DONE,         // host: a = enum abi_status.

    ABI_COMPILED,  // compiling enclave: the payload is the sealed outcome. It exits when its doorbell closes.

    // Requests for the store. Pages are numbered within a space, and a = the space.
    ABI_PAGE_READ,     // enclave: b = the page. DONE's payload is its bytes.
    ABI_PAGE_CHANGES,  // enclave: the payload is a struct abi_page_changes. The DONE of the last part comes once all
                       //   the parts are durable. If it reports a failure, none of them has been applied.

    ABI_DATAGRAM,  // enclave: a request. The payload is a host name behind its u32 length, then a datagram for its UDP
                   //   port a; b = milliseconds to wait. DONE's payload is the reply, and b = nanoseconds since
                   //   sending.
    ABI_NOTICE,    // enclave: the payload is a line for the operator's log, and holds nothing of a tenant's.

    // Requests for quotes, in the terms of abi/sgx.h.
    ABI_QUOTE_TARGET,  // enclave: DONE's payload is the TARGETINFO of the quoting enclave. Only with SGX.
    ABI_QUOTE,         // enclave: the payload is a REPORT for that target. DONE's payload is the quote.

    ABI_STOP,  // enclave: the operator has asked for the server to stop.

    // Requests by which a compiler and the server talk during a COMPILE whose b, a number for the job, is not 0.
    ABI_COMPILE_QUESTION,  // compiling enclave: the payload is sealed. DONE's payload is the server's answer.
    ABI_COMPILE_ANSWER,    // enclave: b = the job's number; the payload is the sealed answer to its last question, if
                           //   any. DONE's payload is the next question, and it fails once the job has ended.

    // A gentle stop. The host accepts no more clients, and closes the doorbell once it has written their last bytes.
    ABI_DRAIN,    // host: finish the requests under way, and close every client's connection.
    ABI_DRAINED,  // enclave: that is done.

    ABI_KIND_COUNT,
};

enum abi_role {
    ABI_ROLE_SERVER = 1,
    ABI_ROLE_COMPILER,
};

// A number is 8 bytes, little-endian. A compiler gets only the first setting.
enum abi_setting {
    ABI_SETTING_SIMULATED_KEY,       // 32 bytes that stand in for the CPU's sealing key where there is no SGX
    ABI_SETTING_CA_CERT,             // DER: the operator's CA, which signs the enclave's leaves, and any above it
    ABI_SETTING_CA_KEY,              // DER
    ABI_SETTING_SERVER_NAMES,        // DNS names and IP addresses for that certificate, each ended by LF
    ABI_SETTING_ADMIN_TOKEN,         // text
    ABI_SETTING_EGRESS_ROOTS,        // DER certificates, back to back
    ABI_SETTING_EGRESS_DEADLINE_MS,  // number
    ABI_SETTING_CLIENT_TIMEOUT_MS,   // number: how long a client may take over a handshake or a request's head
    ABI_SETTING_TIME_SERVERS,        // HOST[:PORT], each ended by LF
    ABI_SETTING_TIME_ROOTS,          // DER certificates, back to back; none for the egress roots
    ABI_SETTING_TIME_INTERVAL_MS,    // number
    ABI_SETTING_RESET_CLOCK,         // any byte: start without the clock's floor
    ABI_SETTING_OIDC_ISSUER,         // text: the platform's OpenID provider, or empty
    ABI_SETTING_OIDC_AUDIENCE,       // text
    ABI_SETTING_COLLATERAL,          // for other enclaves' quotes: a PCCS's URL, or a file's JSON, or nothing
    ABI_SETTING_SIMULATED_PEERS,     // any byte lets their simulated quotes count
    ABI_SETTING_PEER_TCB,            // the TCB statuses that their hardware may have besides UpToDate, each ended by LF
    ABI_SETTING_ATTESTATION_SERVERS,  // URLs, separated by commas
    ABI_SETTING_ATTESTATION_TOKEN,    // text: the bearer token for all of them
    ABI_SETTING_COUNT,
};

#define ABI_SETTING_MAX_BYTES (2 * MIB)

// Why something ended or failed. The enclave turns these into its own words, and shows no text of the host's.
enum abi_status {
    ABI_OK,
    ABI_FAILED,
    ABI_NO_SUCH_NAME,     // the name has no address
    ABI_DNS_FAILED,       // the resolver failed or did not answer
    ABI_PRIVATE_ADDRESS,  // every address is loopback, private or link-local, and that is not allowed
    ABI_REFUSED,
    ABI_UNREACHABLE,
    ABI_RESET,
    ABI_TIMED_OUT,
    ABI_NO_RESOURCES,  // the host is out of descriptors or memory
    ABI_NO_SUCH_BLOB,
    ABI_DISK_FULL,
    ABI_OUT_OF_MEMORY,  // the compiler reached its memory cap
    ABI_CRASHED,        // the compiler exited without an outcome
    ABI_NO_SUCH_PAGE,
    ABI_NO_SUCH_SPACE,  // there is no page in the whole space
    ABI_STATUS_COUNT,
};

#define ABI_OUTBOUND ((uint64_t)1 << 63)
// The operator has opened this destination to the calling tenant, so a private address is allowed.
#define ABI_CONNECT_PRIVATE ((uint64_t)1 << 16)

// What the host may deliver on a new connection before the first CREDIT.
#define ABI_FIRST_CREDIT (4 * KIB)
// The enclave keeps at most this many bytes beyond the last WRITTEN in flight. The host sends WRITTEN each time that
// the socket has taken another ABI_WRITTEN_STEP, so small replies cost no message.
#define ABI_SEND_WINDOW (256 * KIB)
#define ABI_WRITTEN_STEP (32 * KIB)
#define ABI_LINGER_MS 10000

// A compiler gets about a tenth of a busy core, so it may take this many times its CPU time by the clock.
#define ABI_COMPILE_WALL_FACTOR 12

// The host cuts a longer reply short.
#define ABI_DATAGRAM_MAX_BYTES (4 * KIB)

#define ABI_BLOB_NAME_BYTES 16

// The enclave owns all slots. It lends one to the host from a request until that request's DONE.
struct abi_blob_io {
    uint8_t name[ABI_BLOB_NAME_BYTES];
    uint64_t offset;
    uint32_t slot;
    uint32_t len;  // at most ABI_SLOT_BYTES
};

// A part of a set of changes to one space. The slot holds changes back to back, each followed by `len` bytes.
struct abi_page_changes {
    uint32_t slot;
    uint32_t len;
    uint32_t is_first;  // so parts of an earlier set that was given up are dropped
    uint32_t is_last;
};

struct abi_change {
    uint32_t kind;
    uint32_t len;
    uint64_t id;
};

enum abi_change_kind {
    ABI_CHANGE_PUT_PAGE = 1,  // id = the page, and its bytes follow
    ABI_CHANGE_DROP_PAGE,     // id = the page
    ABI_CHANGE_KEEP_BLOB,     // a blob's name follows. At start, the host deletes the blobs that are not kept.
    ABI_CHANGE_FORGET_BLOB,   // a blob's name follows
    ABI_CHANGE_DROP_SPACE,    // id = any space, whose pages and blobs are erased
};
