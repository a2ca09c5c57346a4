// The platform, against a folder that stands in for Gramine's /dev/attestation.
#include "enclave/platform/platform.h"
#include "enclave/trust/sealing_key.h"

#include "enclave/memory/stack.h"
#include "enclave/platform/cpu.h"

#include "child.h"
#include "small_arena.h"

#include <ftw.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define STACK_BYTES (60 * KIB)

struct stand_in {
    char path[64];
};

// The platform keeps the path.
static struct stand_in folder;

static struct stand_in path_of(const char *name) {
    struct stand_in file;
    ASSERT((size_t)snprintf(file.path, sizeof file.path, "%s/%s", folder.path, name) < sizeof file.path);
    return file;
}

static void put_file(const char *name, struct slice contents) {
    FILE *file = fopen(path_of(name).path, "wb");
    ASSERT(file && fwrite(contents.data, 1, contents.len, file) == contents.len && fclose(file) == 0);
}

static bool file_holds(const char *name, struct slice expected) {
    uint8_t bytes[KIB];
    FILE *file = fopen(path_of(name).path, "rb");
    ASSERT(file);
    size_t len = fread(bytes, 1, sizeof bytes, file);
    return fclose(file) == 0 && slice_equal(slice_new(bytes, len), expected);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(const char *const *path) {
    nftw(*path, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static const char *make_folder(void) {
    folder = (struct stand_in){"/tmp/cloister-unit-XXXXXX"};
    ASSERT(mkdtemp(folder.path));
    return folder.path;
}

static const char *enter_sgx(const char *profile) {
    const char *path = make_folder();
    ASSERT(mkdir(path_of("keys").path, S_IRWXU) == 0);
    put_file("attestation_type", SLICE("none"));
    put_file("target_info", SLICE(""));
    put_file("user_report_data", SLICE(""));
    setenv(SGX_PROFILE_VARIABLE, profile, 1);
    EXPECT_OK(platform_init(path, unit_err));
    return path;
}

TEST(platform_is_told_by_the_attestation_folder) {
    DEFER(remove_folder) const char *path = make_folder();
    unsetenv(SGX_PROFILE_VARIABLE);
    EXPECT_OK(platform_init(path, unit_err));
    assert_string_equal(platform_name(), "sim");
    assert_string_equal(platform_profile(), "");
    assert_true(platform_has_page_faults());

    ASSERT(mkdir(path_of("keys").path, S_IRWXU) == 0);
    EXPECT_ERR(platform_init(path, unit_err), ERR_MALFORMED, "must be sgx1 or sgx2");
    setenv(SGX_PROFILE_VARIABLE, "sgx2", 1);
    EXPECT_OK(platform_init(path, unit_err));
    assert_string_equal(platform_name(), "gramine-direct");
    assert_true(platform_has_page_faults() && !platform_is_sgx());

    put_file("attestation_type", SLICE("none"));
    setenv(SGX_PROFILE_VARIABLE, "sgx1", 1);
    EXPECT_OK(platform_init(path, unit_err));
    assert_string_equal(platform_name(), "sgx");
    assert_string_equal(platform_profile(), "sgx1");
    assert_true(!platform_has_page_faults() && platform_is_sgx());
}

TEST(platform_does_not_fall_back_when_the_folder_fails) {
    DEFER(remove_folder) const char *path = make_folder();
    ASSERT(symlink("attestation_type", path_of("attestation_type").path) == 0);
    EXPECT_ERR(platform_init(path, unit_err), ERR_IO, "cannot look for");
}

TEST(platform_seals_with_the_images_key_and_ignores_the_hosts) {
    DEFER(remove_folder) const char *path = enter_sgx("sgx2");
    const struct key from_host = {{1}};
    struct key first;
    struct key second;
    EXPECT_OK(crypto_init(unit_err));
    put_file("keys/_sgx_mrsigner", SLICE("the signer's key"));
    EXPECT_ERR(sealing_key_derive(SLICE_OF(from_host), &first, unit_err), ERR_IO, "_sgx_mrenclave");
    put_file("keys/_sgx_mrenclave", SLICE("too short"));
    EXPECT_ERR(sealing_key_derive(SLICE_OF(from_host), &first, unit_err), ERR_IO, "does not hold 16 bytes");

    put_file("keys/_sgx_mrenclave", SLICE("0123456789abcdef"));
    EXPECT_OK(sealing_key_derive(SLICE_OF(from_host), &first, unit_err));
    EXPECT_OK(sealing_key_derive(SLICE(""), &second, unit_err));
    assert_memory_equal(&first, &second, sizeof first);
    put_file("keys/_sgx_mrenclave", SLICE("0123456789abcdeF"));
    EXPECT_OK(sealing_key_derive(SLICE(""), &second, unit_err));
    assert_memory_not_equal(&first, &second, sizeof first);
}

TEST(platform_reports_its_data_to_the_target) {
    DEFER(remove_folder) const char *path = enter_sgx("sgx2");
    const uint8_t target[SGX_TARGET_BYTES] = "the quoting enclave";
    const uint8_t data[SGX_REPORT_DATA_BYTES] = "a key's hash";
    uint8_t from_cpu[SGX_REPORT_BYTES + 1] = "the CPU's";
    uint8_t report[SGX_REPORT_BYTES];
    put_file("report", slice_new(from_cpu, SGX_REPORT_BYTES));
    EXPECT_ERR(platform_report(SLICE("short"), data, report, unit_err), ERR_HOST, "in 5 bytes");
    EXPECT_ERR(platform_report(SLICE_OF(target), data, report, unit_err), ERR_INTERNAL, "does not hold the data");

    memcpy(from_cpu + SGX_REPORT_DATA_OFFSET, data, sizeof data);
    put_file("report", SLICE_OF(from_cpu));
    EXPECT_ERR(platform_report(SLICE_OF(target), data, report, unit_err), ERR_IO, "does not hold 432 bytes");
    put_file("report", slice_new(from_cpu, SGX_REPORT_BYTES));
    EXPECT_OK(platform_report(SLICE_OF(target), data, report, unit_err));
    assert_memory_equal(report, from_cpu, sizeof report);
    assert_true(file_holds("target_info", SLICE_OF(target)) && file_holds("user_report_data", SLICE_OF(data)));
}

TEST(cpu_check_names_a_hidden_feature) {
    EXPECT_OK(cpu_check(OPENSSL_info(OPENSSL_INFO_CPU_SETTINGS), unit_err));
    EXPECT_OK(cpu_check("CPUINFO: OPENSSL_ia32cap=0x200020200000000:0x0", unit_err));
    EXPECT_ERR(cpu_check("CPUINFO: OPENSSL_ia32cap=0xfffffffdffffffff:0x0", unit_err), ERR_HOST, "PCLMULQDQ");
    EXPECT_ERR(cpu_check("CPUINFO: OPENSSL_ia32cap=0xfdffffffffffffff:0x0", unit_err), ERR_HOST, "AES-NI");
    EXPECT_ERR(cpu_check("CPUINFO: N/A", unit_err), ERR_INTERNAL, "does not say");
}

static ptrdiff_t written_offset;

static void write_near_a_stacks_base(void) {
    struct stack stack = {0};
    ASSERT(!failed(stack_new(ledger_system(), STACK_BYTES, &stack, unit_err)));
    ((volatile uint8_t *)stack.base)[written_offset] = 0;
    stack_check(stack);
}

TEST(stack_overflow_that_steps_over_the_base_is_caught_in_both_profiles) {
    const struct {
        const char *profile;
        int signal;
    } cases[] = {{"sgx1", SIGABRT}, {"sgx2", SIGSEGV}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        DEFER(remove_folder) const char *path = enter_sgx(cases[i].profile);
        written_offset = sizeof(uint64_t);
        assert_int_equal(child_killed_by(write_near_a_stacks_base), 0);
        for (written_offset = -1; written_offset >= -(ptrdiff_t)ARENA_PAGE_BYTES; written_offset -= 1365) {
            assert_int_equal(child_killed_by(write_near_a_stacks_base), cases[i].signal);
        }
    }
}
