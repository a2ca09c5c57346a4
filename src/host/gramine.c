#include "host/gramine.h"

#include "host/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IMAGE_MAX_BYTES GIB
#define PASSING_KEY_FILE "passing-key.pem"
#define SIGSTRUCT_BYTES 1808
#define SIGSTRUCT_MRENCLAVE_OFFSET 960

extern const char gramine_manifest_template[];

result gramine_find(const char *name, struct path *out, struct err *err) {
    REQUIRE(program_find(name, out), err, ERR_UNSUPPORTED, "%s is not on PATH; install Gramine 1.9", name);
    return OK;
}

struct path gramine_file(const char *profile, const char *suffix) {
    struct path name;
    (void)snprintf(name.text, sizeof name.text, "cloister-%s%s", profile, suffix);
    return name;
}

result gramine_copy_image(const char *folder, const char *image_path, struct err *err) {
    DEFER(buf_free) struct buf image = buf_with_limit(IMAGE_MAX_BYTES);
    TRY(file_read(image_path, &image, err));
    REQUIRE(mkdir(folder, S_IRWXU) == 0 || errno == EEXIST, err, ERR_IO, "cannot make the folder %s: %s", folder,
            strerror(errno));
    struct path copy;
    TRY(path_join(&copy, folder, GRAMINE_IMAGE_FILE, err));
    return file_replace(copy.text, buf_slice(&image), S_IRWXU, err);
}

result gramine_link_image(const char *folder, const char *image_path, struct err *err) {
    struct path image;
    struct path link;
    TRY(path_join(&link, folder, GRAMINE_IMAGE_FILE, err));
    REQUIRE(realpath(image_path, image.text) && symlink(image.text, link.text) == 0, err, ERR_IO,
            "cannot link %s to %s: %s", link.text, image_path, strerror(errno));
    return OK;
}

result gramine_write_manifest(const char *folder, const char *profile, struct err *err) {
    struct path program;
    TRY(gramine_find("gramine-manifest", &program, err));
    struct path source = gramine_file(profile, ".manifest.template");
    struct path manifest = gramine_file(profile, ".manifest");
    struct path source_path;
    TRY(path_join(&source_path, folder, source.text, err));
    TRY(file_replace(source_path.text, slice_from_text(gramine_manifest_template), FILE_MODE_PUBLIC, err));
    char definition[32];
    (void)snprintf(definition, sizeof definition, "profile=%s", profile);
    return program_run(folder, (const char *[]){program.text, "-D", definition, source.text, manifest.text, NULL}, err);
}

static result sign_with(const char *folder, const char *profile, const char *key_path, struct err *err) {
    struct path program;
    TRY(gramine_find("gramine-sgx-sign", &program, err));
    struct path manifest = gramine_file(profile, ".manifest");
    struct path output = gramine_file(profile, ".manifest.sgx");
    const char *arguments[] = {program.text, "--key", key_path, "-m", manifest.text, "-o", output.text, NULL};
    return program_run(folder, arguments, err);
}

static result sign_with_passing_key(const char *folder, const char *profile, struct err *err) {
    struct path program;
    struct path key;
    TRY(gramine_find("gramine-sgx-gen-private-key", &program, err));
    TRY(path_join(&key, folder, PASSING_KEY_FILE, err));
    TRY(program_run(folder, (const char *[]){program.text, "--force", PASSING_KEY_FILE, NULL}, err));
    result outcome = sign_with(folder, profile, PASSING_KEY_FILE, err);
    unlink(key.text);
    return outcome;
}

static result read_mrenclave(const char *folder, const char *profile, uint8_t out[GRAMINE_MRENCLAVE_BYTES],
                             struct err *err) {
    struct path path;
    DEFER(buf_free) struct buf signature = buf_with_limit(SIGSTRUCT_BYTES);
    TRY(path_join(&path, folder, gramine_file(profile, ".sig").text, err));
    TRY(file_read(path.text, &signature, err));
    REQUIRE(signature.len == SIGSTRUCT_BYTES, err, ERR_MALFORMED, "%s is not an enclave's signature", path.text);
    memcpy(out, signature.data + SIGSTRUCT_MRENCLAVE_OFFSET, GRAMINE_MRENCLAVE_BYTES);
    return OK;
}

result gramine_sign(const char *folder, const char *profile, const char *key_path,
                    uint8_t mrenclave[GRAMINE_MRENCLAVE_BYTES], struct err *err) {
    struct path key;
    REQUIRE(!key_path || realpath(key_path, key.text), err, ERR_IO, "cannot read the key %s: %s", key_path,
            strerror(errno));
    TRY(key_path ? sign_with(folder, profile, key.text, err) : sign_with_passing_key(folder, profile, err));
    return read_mrenclave(folder, profile, mrenclave, err);
}

result gramine_check_signed(const char *folder, const char *profile, struct err *err) {
    uint8_t mrenclave[GRAMINE_MRENCLAVE_BYTES];
    REQUIRE(!failed(read_mrenclave(folder, profile, mrenclave, err)), err, ERR_IO,
            "--signed needs a folder from `cloister sign --sgx-profile %s`: %s", profile, err->message);
    return OK;
}
