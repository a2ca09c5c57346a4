#include "enclave/platform/device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct device_path {
    char text[256];
};

static struct device_path path_of(const char *folder, const char *name) {
    struct device_path path;
    ASSERT((size_t)snprintf(path.text, sizeof path.text, "%s/%s", folder, name) < sizeof path.text);
    return path;
}

static result open_file(const char *folder, const char *name, int flags, int *fd, struct err *err) {
    *fd = open(path_of(folder, name).text, flags | O_CLOEXEC);
    REQUIRE(*fd >= 0, err, ERR_IO, "cannot open %s/%s: %s", folder, name, strerror(errno));
    return OK;
}

result device_has(const char *folder, const char *name, bool *out, struct err *err) {
    *out = access(path_of(folder, name).text, F_OK) == 0;
    REQUIRE(*out || errno == ENOENT, err, ERR_IO, "cannot look for %s/%s: %s", folder, name, strerror(errno));
    return OK;
}

result device_read(const char *folder, const char *name, uint8_t *out, size_t len, struct err *err) {
    int fd = -1;
    TRY(open_file(folder, name, O_RDONLY, &fd, err));
    uint8_t excess = 0;
    bool is_whole = read(fd, out, len) == (ssize_t)len && read(fd, &excess, 1) == 0;
    close(fd);
    REQUIRE(is_whole, err, ERR_IO, "%s/%s does not hold %zu bytes", folder, name, len);
    return OK;
}

result device_write(const char *folder, const char *name, struct slice bytes, struct err *err) {
    int fd = -1;
    TRY(open_file(folder, name, O_WRONLY, &fd, err));
    bool is_written = write(fd, bytes.data, bytes.len) == (ssize_t)bytes.len;
    // Gramine acts on the bytes when the file is closed.
    REQUIRE(close(fd) == 0 && is_written, err, ERR_IO, "cannot write %s/%s", folder, name);
    return OK;
}
