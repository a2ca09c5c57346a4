#include "cli/doctor.h"

#include "cli/commands.h"
#include "cli/kit/output.h"
#include "host/gramine.h"
#include "wire/json_write.h"

#include <inttypes.h>

static void put_memory(struct buf *out, const struct sgx_machine *machine, struct sgx_budget budget) {
    if (!machine->epc_bytes) {
        buf_put_text(out, "Protected memory (EPC): none, so no budget fits.\n");
        return;
    }
    buf_printf(out, "Protected memory (EPC): %s.\n", quantity_format(QUANTITY_SIZE, machine->epc_bytes).text);
    if (!budget.memory_bytes) {
        buf_put_text(out, "Even the least budget would be paged, which is slow. Enlarge the EPC in the firmware.\n");
        return;
    }
    buf_printf(out, "A budget of up to %" PRIu64 "M fits, if no other enclave runs here.%s\n",
               budget.memory_bytes / MIB, budget.compile_memory_bytes ? "" : " A deploy's compiler will be paged.");
}

static void put_next_step(struct buf *out, const struct platform *platform, struct sgx_budget budget) {
    buf_printf(out, "This machine has what sgx needs. Start it with:\n  cloister serve --platform sgx --sgx-profile %s",
               platform->profile);
    if (budget.memory_bytes) {
        buf_printf(out, " --memory %" PRIu64 "M", budget.memory_bytes / MIB);
    }
    if (budget.compile_memory_bytes) {
        buf_printf(out, " --compile-memory %" PRIu64 "M", budget.compile_memory_bytes / MIB);
    }
    if (platform->signed_path) {
        buf_put_text(out, " --signed ");
        output_put_shell_word(out, slice_from_text(platform->signed_path));
    }
    buf_put_u8(out, '\n');
}

bool doctor_put_text(struct buf *out, const struct sgx_machine *machine, const struct platform *platform) {
    struct sgx_needs needs = sgx_needs_of(machine, platform);
    struct sgx_budget budget = sgx_needs_budget(machine, platform);
    buf_printf(out, "What --platform sgx needs, with the profile %s:\n", platform->profile);
    for (const struct sgx_need *need = needs.items; need < needs.items + needs.count; need++) {
        buf_printf(out, "  %s  %s\n", need->is_met ? "ok     " : "MISSING", need->what);
        if (!need->is_met) {
            buf_printf(out, "             %s\n", need->remedy);
        }
    }
    buf_put_u8(out, '\n');
    put_memory(out, machine, budget);
    if (needs.missing_count) {
        buf_printf(out,
                   "This machine cannot run sgx: it lacks %zu of these %zu.\n"
                   "`cloister serve` runs without them, on sim, which protects nothing from the machine's owner.\n",
                   needs.missing_count, needs.count);
    } else {
        put_next_step(out, platform, budget);
    }
    return !needs.missing_count;
}

static void put_size(struct buf *out, const char *key, uint64_t bytes) {
    json_key(out, key);
    if (bytes) {
        json_u64(out, bytes);
    } else {
        json_null(out);
    }
}

bool doctor_put_json(struct buf *out, const struct sgx_machine *machine, const struct platform *platform) {
    struct sgx_needs needs = sgx_needs_of(machine, platform);
    struct sgx_budget budget = sgx_needs_budget(machine, platform);
    json_open(out, '{');
    json_member_bool(out, "can_run_sgx", !needs.missing_count);
    json_member_text(out, "sgx_profile", platform->profile);
    json_member_u64(out, "epc_bytes", machine->epc_bytes);
    put_size(out, "memory_bytes", budget.memory_bytes);
    put_size(out, "compile_memory_bytes", budget.compile_memory_bytes);
    json_key(out, "checks");
    json_open(out, '[');
    for (const struct sgx_need *need = needs.items; need < needs.items + needs.count; need++) {
        json_open(out, '{');
        json_member_text(out, "need", need->what);
        json_member_bool(out, "met", need->is_met);
        if (!need->is_met) {
            json_member_text(out, "remedy", need->remedy);
        }
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
    buf_put_u8(out, '\n');
    return !needs.missing_count;
}

result command_doctor(const struct args *args, struct err *err) {
    struct sgx_machine machine = sgx_machine_survey();
    const char *profile = args_text(args, "sgx-profile");
    struct platform platform = {
        .kind = PLATFORM_SGX,
        .profile = profile ? profile : sgx_needs_profile(&machine),
        .image_path = args_text(args, "enclave-path"),
        .signed_path = args_text(args, "signed"),
    };
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    // No platform runs without the image.
    TRY(platform.signed_path ? gramine_check_signed(platform.signed_path, platform.profile, err)
                             : platform_find_image(&platform, &(struct path){0}, err));
    bool can_run = (args_text(args, "json") ? doctor_put_json : doctor_put_text)(&text, &machine, &platform);
    TRY(output_write(stdout, &text, err));
    return can_run ? OK : FAIL(err, ERR_UNSUPPORTED, "%s", "");
}
