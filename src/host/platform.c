#include "host/platform.h"

#include "abi/sgx.h"
#include "host/gramine.h"
#include "host/log.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const char *const names[] = {
    [PLATFORM_SIM] = "sim", [PLATFORM_GRAMINE_DIRECT] = "gramine-direct", [PLATFORM_SGX] = "sgx"};

result platform_kind_parse(const char *name, enum platform_kind *out, struct err *err) {
    for (*out = 0; *out < COUNT_OF(names); (*out)++) {
        if (strcmp(name, names[*out]) == 0) {
            return OK;
        }
    }
    return FAIL(err, ERR_MALFORMED, "'%s' is not sim, gramine-direct or sgx", PRINTABLE(slice_from_text(name)));
}

void platform_warn(const struct platform *platform) {
    if (platform->kind != PLATFORM_SGX) {
        log_event(LOG_WARNING, "unprotected", LOG_FIELDS({"platform", names[platform->kind]}),
                  "the %s platform does not use SGX, and does not protect apps or data from this machine's owner",
                  names[platform->kind]);
    }
}

bool platform_is_first_generation(const struct platform *platform) {
    return platform->profile && strcmp(platform->profile, SGX_PROFILE_1) == 0;
}

result platform_fit_memory(const struct platform *platform, const char *name, uint64_t usual_bytes, uint64_t *bytes,
                           struct err *err) {
    uint64_t most_bytes = platform_is_first_generation(platform) ? SGX1_MEMORY_MAX_BYTES : UINT64_MAX;
    *bytes = *bytes ? *bytes : min_u64(usual_bytes, most_bytes);
    REQUIRE(*bytes <= most_bytes, err, ERR_LIMIT,
            "%s asks for %" PRIu64 "M, but the " SGX_PROFILE_1 " profile's enclave of %zuM has room for %zuM", name,
            round_up(*bytes, MIB) / MIB, SGX1_ENCLAVE_BYTES / MIB, SGX1_MEMORY_MAX_BYTES / MIB);
    return OK;
}

static result name_image(const struct platform *platform, struct path *out, struct err *err) {
    if (platform->image_path) {
        REQUIRE(slice_to_text(slice_from_text(platform->image_path), out->text, sizeof out->text), err, ERR_LIMIT,
                "--enclave-path is too long");
        return OK;
    }
    struct path self = {0};
    REQUIRE(readlink("/proc/self/exe", self.text, sizeof self.text - 1) > 0, err, ERR_IO,
            "cannot find our own executable: %s; name the enclave with --enclave-path", strerror(errno));
    return path_join(out, dirname(self.text), GRAMINE_IMAGE_FILE, err);
}

result platform_find_image(const struct platform *platform, struct path *out, struct err *err) {
    TRY(name_image(platform, out, err));
    REQUIRE(access(out->text, R_OK) == 0, err, ERR_IO, "cannot start the enclave %s: %s", out->text, strerror(errno));
    return OK;
}

// Not in the data folder: a server must start on a full disk, so that tenants can delete.
static result make_scratch(struct enclave_command *command, struct err *err) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    TRY(path_join(&command->folder, parent, "cloister-XXXXXX", err));
    command->scratch = mkdtemp(command->folder.text) ? opendir(command->folder.text) : NULL;
    REQUIRE(command->scratch, err, ERR_IO, "cannot make a folder for Gramine in %s: %s", parent, strerror(errno));
    // systemd-tmpfiles leaves a locked folder alone, however old it is.
    flock(dirfd(command->scratch), LOCK_SH);
    return OK;
}

static result fill_folder(const struct platform *platform, const char *folder, struct err *err) {
    struct path image;
    TRY(platform_find_image(platform, &image, err));
    TRY(gramine_link_image(folder, image.text, err));
    TRY(gramine_write_manifest(folder, platform->profile, err));
    uint8_t mrenclave[GRAMINE_MRENCLAVE_BYTES];
    return platform->kind == PLATFORM_SGX ? gramine_sign(folder, platform->profile, NULL, mrenclave, err) : OK;
}

result platform_prepare(const struct platform *platform, struct enclave_command *out, struct err *err) {
    *out = (struct enclave_command){.profile = platform->profile};
    if (platform->kind == PLATFORM_SIM) {
        TRY(platform_find_image(platform, &out->image, err));
        out->program = out->image;
        return OK;
    }
    TRY(gramine_find(platform->kind == PLATFORM_SGX ? GRAMINE_SGX : GRAMINE_DIRECT, &out->program, err));
    if (platform->signed_path) {
        TRY(path_join(&out->folder, platform->signed_path, ".", err));
        TRY(gramine_check_signed(platform->signed_path, platform->profile, err));
    } else {
        TRY(make_scratch(out, err));
        TRY(fill_folder(platform, out->folder.text, err));
    }
    out->application = gramine_file(platform->profile, "");
    return path_join(&out->image, out->folder.text, GRAMINE_IMAGE_FILE, err);
}

void enclave_command_free(struct enclave_command *command) {
    if (!command->scratch) {
        return;
    }
    int folder_fd = dirfd(command->scratch);
    ASSERT(folder_fd >= 0);
    for (const struct dirent *entry; (entry = readdir(command->scratch));) {
        unlinkat(folder_fd, entry->d_name, 0);
    }
    closedir(TAKE(command->scratch));
    rmdir(command->folder.text);
}
