#include "cli/commands.h"
#include "cli/kit/output.h"
#include "host/gramine.h"
#include "host/platform.h"
#include "wire/json_write.h"

result command_sign(const struct args *args, struct err *err) {
    const char *folder = args_text(args, "out");
    const char *profile = args_text(args, "sgx-profile");
    struct path image;
    uint8_t mrenclave[GRAMINE_MRENCLAVE_BYTES];
    TRY(platform_find_image(&(struct platform){.image_path = args_text(args, "enclave-path")}, &image, err));
    TRY(gramine_copy_image(folder, image.text, err));
    TRY(gramine_write_manifest(folder, profile, err));
    TRY(gramine_sign(folder, profile, args_text(args, "key"), mrenclave, err));

    DEFER(buf_free) struct buf text = buf_with_limit(KIB);
    if (args_text(args, "json")) {
        json_open(&text, '{');
        json_key(&text, "mrenclave");
        json_hex(&text, SLICE_OF(mrenclave));
        json_key(&text, "sgx_profile");
        json_string(&text, slice_from_text(profile));
        json_close(&text, '}');
    } else {
        buf_put_hex(&text, SLICE_OF(mrenclave));
    }
    buf_put_u8(&text, '\n');
    return output_write(stdout, &text, err);
}
