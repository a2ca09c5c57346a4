#include "workload.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define DOCUMENTS "/v1/docs/" SECRET
#define FILE_STEP                                                                                                      \
    "{\"action\":\"%s\",\"path\":\"/" SECRET "-%u-%u\",\"text\":\"%s\",\"slot\":0,\"offset\":0,\"size\":%zu}"
#define VERSION_COUNT 64

// What a request is about, and what depends on that alone.
struct subject {
    unsigned client, version;
    char line[48];
    size_t size;
};

struct request {
    const char *method;
    struct buf target, headers, body;
};

static struct subject subject_of(unsigned client, unsigned version) {
    // Within a page, across pages, and across one and two chunks of a blob.
    static const size_t sizes[] = {40, 70000, 900, 5000, 140000, 300, 20000};
    struct subject subject = {client, version, .size = sizes[(version + 3 * client) % COUNT_OF(sizes)] + version};
    (void)snprintf(subject.line, sizeof subject.line, SECRET " %u of client %u;", version, client);
    return subject;
}

static void put_repeated(struct buf *out, const struct subject *subject, const char *ending) {
    char line[sizeof subject->line + 1];
    size_t len = (size_t)snprintf(line, sizeof line, "%s%s", subject->line, ending);
    for (size_t left = subject->size; left; left -= min_u64(left, len)) {
        buf_put(out, slice_new(line, min_u64(left, len)));
    }
}

static uint32_t crc_of(const struct subject *subject) {
    static uint32_t table[256];
    for (uint32_t byte = 0; !table[255]; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        }
        table[byte] = crc;
    }
    DEFER(buf_free) struct buf bytes = buf_unlimited();
    put_repeated(&bytes, subject, "");
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < bytes.len; i++) {
        crc = crc >> 8 ^ table[(crc ^ bytes.data[i]) & 255];
    }
    return ~crc;
}

// Each of these writes a request, and what its right reply holds.

static void call(const struct subject *subject, struct request *request, struct buf *right) {
    buf_put_text(&request->target, "/rpc/hello/hello");
    buf_printf(&request->body, "{\"name\":\"%s\"}", subject->line);
    buf_printf(right, "\"Hello, %s!\"", subject->line);
}

static void fetch(const struct subject *subject, struct request *request, struct buf *right) {
    buf_put_text(&request->target, "/rpc/fetcher/get");
    buf_printf(&request->body, "{\"url\":\"https://" UPSTREAM_NAME "/" SECRET "/%u\"}", subject->version);
    buf_printf(right, "\"preview\":\"/" SECRET "/%u\"", subject->version);
}

static void proxy(const struct subject *subject, struct request *request, struct buf *right) {
    buf_put_text(&request->target, "/apps/gateway/proxy");
    buf_put_text(&request->headers, "x-authority: " UPSTREAM_NAME "\r\nx-path: /" SECRET "\r\n");
    put_repeated(&request->body, subject, "");
    buf_put_text(right, "/" SECRET);
    buf_put(right, buf_slice(&request->body));
}

static void set_value(const struct subject *subject, struct request *request, struct buf *right) {
    buf_put_text(&request->target, "/rpc/keeper/set");
    buf_printf(&request->body, "{\"bucket\":\"\",\"item\":{\"key\":\"" SECRET "%u\",\"seed\":\"%s\",\"size\":%zu}}",
               subject->client, subject->line, subject->size);
    buf_put_text(right, "{\"ok\":null}");
}

static void get_value(const struct subject *subject, struct request *request, struct buf *right) {
    buf_put_text(&request->target, "/rpc/keeper/get");
    buf_printf(&request->body, "{\"bucket\":\"\",\"key\":\"" SECRET "%u\"}", subject->client);
    buf_printf(right, "{\"crc\":%u,\"key\":\"" SECRET "%u\",\"size\":%zu}", crc_of(subject), subject->client,
               subject->size);
}

// Each version is a new file, since one that is overwritten can be left half way.
static void write_file(const struct subject *subject, struct request *request, struct buf *right) {
    buf_put_text(&request->target, "/rpc/filer/run");
    buf_printf(&request->body, "{\"steps\":[" FILE_STEP "]}", "put", subject->client, subject->version, subject->line,
               subject->size);
    buf_put_text(right, "[\"\"]");
}

static void read_file(const struct subject *subject, struct request *request, struct buf *right) {
    buf_put_text(&request->target, "/rpc/filer/run");
    buf_printf(&request->body, "{\"steps\":[" FILE_STEP "]}", "check", subject->client, subject->version, subject->line,
               subject->size);
    buf_printf(right, "[\"%zu\"]", subject->size);
}

static void upload(const struct subject *subject, struct request *request, struct buf *right) {
    request->method = "PUT";
    buf_printf(&request->target, DOCUMENTS "/documents/" SECRET "%u", subject->client);
    put_repeated(&request->body, subject, "\n");
    buf_printf(right, "\"bytes\":%zu,", subject->size);
}

static void download(const struct subject *subject, struct request *request, struct buf *right) {
    request->method = "GET";
    buf_printf(&request->target, DOCUMENTS "/documents/" SECRET "%u", subject->client);
    put_repeated(right, subject, "\n");
}

static void search(const struct subject *subject, struct request *request, struct buf *right) {
    buf_put_text(&request->target, DOCUMENTS "/search");
    buf_printf(&request->body,
               "{\"patterns\":[\";\"],\"fixed\":true,\"report\":\"counts\",\"prefix\":\"" SECRET "%u\"}",
               subject->client);
    buf_printf(right, "\"count\":%zu}\n{\"statistics\"", (subject->size + 1) / (strlen(subject->line) + 1));
}

static void put_component(struct buf *out, const char *name) {
    char path[4096];
    (void)snprintf(path, sizeof path, GUESTS_FOLDER "/%s.wasm", name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    if (size <= 0 || pread(fd, buf_extend(out, (size_t)size), (size_t)size, 0) != size) {
        violation("cannot read %s", path);
    }
    close(fd);
}

// Each version is other code: the answer's lowest seven bits are replaced.
static void deploy(const struct subject *subject, struct request *request, struct buf *right) {
    static const uint8_t constant[] = {0x41, 0xb2, 0xf2, 0x19};  // i32.const 424242
    request->method = "PUT";
    buf_printf(&request->target, "/v1/apps/answerer%u", subject->client);
    put_component(&request->body, "tests/guests/answerer");
    uint8_t *found = memmem(request->body.data, request->body.len, constant, sizeof constant);
    MUST(found);
    found[1] = (uint8_t)(0x80 | subject->version);
    buf_put_text(right, "\"code_hash\"");
}

static void call_deployed(const struct subject *subject, struct request *request, struct buf *right) {
    buf_printf(&request->target, "/rpc/answerer%u/answer", subject->client);
    buf_put_text(&request->body, "{}");
    buf_printf(right, "\"value\":%u}", (424242 & ~0x7fU) | subject->version);
}

static void list_apps(const struct subject *subject, struct request *request, struct buf *right) {
    (void)subject;
    request->method = "GET";
    buf_put_text(&request->target, "/v1/apps");
    buf_put_text(right, "},{\"name\":\"keeper\",");
}

static void set_secret(const struct subject *subject, struct request *request, struct buf *right) {
    request->method = "PUT";
    buf_put_text(&request->target, "/v1/apps/hello/secrets/" SECRET);
    buf_put_text(&request->body, subject->line);
    buf_put_text(right, "{\"name\":\"" SECRET "\"");
}

// The default is to read, which is what a body that had lost its member would get.
static void grant(const struct subject *subject, struct request *request, struct buf *right) {
    (void)subject;
    request->method = "PUT";
    buf_put_text(&request->target, DOCUMENTS "/grants/hello");
    buf_put_text(&request->body, "{\"access\":\"write\"}");
    buf_put_text(right, "\"access\":\"write\"");
}

static void prepare(const struct subject *subject, struct request *request, struct buf *right) {
    static const char *const apps[PREPARE_COUNT - 1] = {"examples/hello", "examples/fetcher", "tests/guests/gateway",
                                                        "tests/guests/keeper", "tests/guests/filer"};
    request->method = "PUT";
    if (subject->version < COUNT_OF(apps)) {
        buf_printf(&request->target, "/v1/apps%s?access=public", strrchr(apps[subject->version], '/'));
        put_component(&request->body, apps[subject->version]);
    } else {
        buf_put_text(&request->target, DOCUMENTS);
    }
    buf_put_text(right, "\"name\"");
}

#define CELL(member) .has_cell = true, .cell = offsetof(struct knowledge, member)

static const struct kind {
    const char *name;
    void (*describe)(const struct subject *, struct request *, struct buf *right);
    size_t cell;
    bool has_cell;
    bool writes;          // and the next operation reads the same
    bool is_exact;        // the reply is all of `right`, and one that is cut short is the start of it
    const char *absence;  // what a reply holds if there is nothing to read
} kinds[] = {
    [CALL] = {"call", call},
    [FETCH] = {"fetch", fetch},
    [PROXY] = {"proxy", proxy, .is_exact = true},
    [SET_VALUE] = {"set-value", set_value, CELL(value), .writes = true},
    [GET_VALUE] = {"get-value", get_value, CELL(value), .absence = "{\"ok\":null}"},
    [WRITE_FILE] = {"write-file", write_file, CELL(file), .writes = true},
    [READ_FILE] = {"read-file", read_file, CELL(file), .absence = "!44\""},
    [UPLOAD] = {"upload", upload, CELL(document), .writes = true},
    [DOWNLOAD] = {"download", download, CELL(document), .is_exact = true},
    [SEARCH] = {"search", search, CELL(document), .absence = "\"documents\":0"},
    [DEPLOY] = {"deploy", deploy, CELL(app), .writes = true},
    [CALL_DEPLOYED] = {"call-deployed", call_deployed, CELL(app)},
    [LIST_APPS] = {"list-apps", list_apps},
    [SET_SECRET] = {"set-secret", set_secret},
    [GRANT] = {"grant", grant},
    [PREPARE] = {"prepare", prepare},
};

const char *operation_name(enum operation operation) {
    return kinds[operation].name;
}

enum operation operation_witness(enum operation operation) {
    return operation + kinds[operation].writes;
}

static struct cell *cell_of(const struct attempt *attempt) {
    return (void *)((char *)&world->run.clients[attempt->client] + kinds[attempt->operation].cell);
}

static struct request request_new(void) {
    return (struct request){"POST", buf_unlimited(), buf_unlimited(), buf_unlimited()};
}

static void request_free(struct request *request) {
    buf_free(&request->target);
    buf_free(&request->headers);
    buf_free(&request->body);
}

static unsigned pick_version(const struct attempt *attempt) {
    static unsigned prepared;
    const struct kind *kind = &kinds[attempt->operation];
    if (!kind->has_cell) {
        return attempt->operation == PREPARE ? prepared++ : world->run.mood == MOOD_PROMPT ? 1 : (unsigned)roll(50);
    }
    struct cell *cell = cell_of(attempt);
    if (!kind->writes) {
        return cell->last_acknowledged;
    }
    MUST(++cell->last_sent < VERSION_COUNT);
    cell->in_doubt |= (uint64_t)1 << cell->last_sent;
    return cell->last_sent;
}

void workload_write_request(struct attempt *attempt, struct buf *out) {
    attempt->version = pick_version(attempt);
    struct subject subject = subject_of(attempt->client, attempt->version);
    DEFER(request_free) struct request request = request_new();
    DEFER(buf_free) struct buf right = buf_unlimited();
    kinds[attempt->operation].describe(&subject, &request, &right);
    narrate("client %u: %s, version %u", attempt->client, operation_name(attempt->operation), attempt->version);
    buf_printf(out, "%s %.*s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " ADMIN_TOKEN "\r\n", request.method,
               (int)request.target.len, request.target.data);
    buf_put(out, buf_slice(&request.headers));
    buf_printf(out, "Content-Length: %zu\r\n\r\n", request.body.len);
    buf_put(out, buf_slice(&request.body));
}

static bool fits_version(const struct attempt *attempt, unsigned version, const struct reply *reply) {
    const struct kind *kind = &kinds[attempt->operation];
    struct subject subject = subject_of(attempt->client, version);
    DEFER(request_free) struct request request = request_new();
    DEFER(buf_free) struct buf right = buf_unlimited();
    kind->describe(&subject, &request, &right);
    struct slice rest = buf_slice(&right);
    if (kind->is_exact) {
        return slice_equal(reply->body, reply->is_whole ? rest : slice_take_up_to(&rest, reply->body.len));
    }
    return contains(reply->body, rest);
}

static bool fits(const struct attempt *attempt, const struct reply *reply) {
    const struct kind *kind = &kinds[attempt->operation];
    uint64_t versions = (uint64_t)1 << attempt->version;
    if (kind->has_cell && !kind->writes && attempt->operation != READ_FILE) {
        const struct cell *cell = cell_of(attempt);
        versions |= world->run.may_be_rolled_back ? ((uint64_t)2 << cell->last_sent) - 1 : cell->in_doubt;
    }
    for (; versions; versions &= versions - 1) {
        if (fits_version(attempt, (unsigned)__builtin_ctzll(versions), reply)) {
            return true;
        }
    }
    return false;
}

static bool admits_failure(const struct attempt *attempt, const struct reply *reply) {
    const struct kind *kind = &kinds[attempt->operation];
    bool may_be_absent = world->run.may_be_rolled_back;
    if (reply->status != 200) {
        return !reply->status || reply->status >= 500 || reply->status == 408 || reply->status == 423 || may_be_absent;
    }
    if (kind->is_exact) {
        return !reply->is_whole && fits(attempt, reply);
    }
    if (kind->absence && contains(reply->body, slice_from_text(kind->absence))) {
        return may_be_absent;
    }
    if (attempt->operation == READ_FILE || attempt->operation == WRITE_FILE) {
        // The filer gives an errno behind "!". A file takes several commits, so an older store may have part of it.
        return !reply->is_whole || contains(reply->body, SLICE("!")) || may_be_absent;
    }
    return !reply->is_whole || contains(reply->body, SLICE("{\"err\":"));
}

bool workload_judge(const struct attempt *attempt, const struct reply *reply) {
    const struct kind *kind = &kinds[attempt->operation];
    bool is_right = reply->status == 200 && reply->is_whole && fits(attempt, reply);
    int shown = (int)min_u64(reply->body.len, 300);
    narrate("client %u: %u %.*s", attempt->client, reply->status, shown, reply->body.data);
    bool is_wrong = !is_right && !admits_failure(attempt, reply);
    if (is_wrong || !(is_right || world->run.tolerates_failure || world->run.lies_told)) {
        violation("%s %s: %u %.*s", kind->name, is_wrong ? "got a wrong answer" : "failed", reply->status, shown,
                  reply->body.data);
    }
    if (is_right && kind->writes) {
        cell_of(attempt)->last_acknowledged = attempt->version;
        cell_of(attempt)->in_doubt &= ~((uint64_t)1 << attempt->version);
    }
    *(is_right ? &world->run.right_answers : &world->run.failures) += 1;
    return is_right;
}
