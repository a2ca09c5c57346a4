// No machine here has SGX, so these describe made-up ones, with CPUID laid out as Intel's manual gives it.

#include "cli/doctor.h"

#include "unit.h"

static struct cpu_answer sections[3];
static unsigned generations;

static struct cpu_answer ask(unsigned leaf, unsigned subleaf) {
    if (leaf == 0x12) {
        return subleaf < 2 ? (struct cpu_answer){generations} : sections[subleaf - 2];
    }
    return leaf == 7 ? (struct cpu_answer){.ebx = 1U << 2, .ecx = 1U << 30} : (struct cpu_answer){.ecx = ~0U};
}

static struct cpu_answer section_of(uint64_t bytes) {
    return (struct cpu_answer){.eax = 0x70200001, .ecx = (unsigned)bytes | 1, .edx = (unsigned)(bytes >> 32)};
}

static struct sgx_machine prepared_machine(bool has_sgx2, uint64_t section_bytes, size_t section_count) {
    generations = has_sgx2 ? 3 : 1;
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        sections[i] = i < section_count ? section_of(section_bytes) : (struct cpu_answer){0};
    }
    struct sgx_machine machine = sgx_machine_of_cpu(ask);
    machine.linux_major = 6;
    machine.may_use_enclave_device = machine.may_use_provision_device = machine.has_gramine = true;
    machine.has_signing_tools = machine.has_quote_library = machine.has_quote_provider = true;
    return machine;
}

static void expect_report(const struct sgx_machine *machine, bool can_run, const char *words) {
    struct platform platform = {.kind = PLATFORM_SGX, .profile = sgx_needs_profile(machine)};
    DEFER(buf_free) struct buf text = buf_with_limit(MIB);
    assert_int_equal(doctor_put_text(&text, machine, &platform), can_run);
    assert_int_equal(doctor_put_json(&text, machine, &platform), can_run);
    buf_put_u8(&text, '\0');
    if (!strstr((const char *)text.data, words)) {
        fail_msg("no '%s' in:\n%s", words, text.data);
    }
}

TEST(doctor_fits_a_small_budget_on_the_first_generation) {
    struct sgx_machine machine = prepared_machine(false, 93 * MIB + 512 * KIB, 1);
    expect_report(&machine, true, "(EPC): 93.5 MiB");
    expect_report(&machine, true, "compiler will be paged");
    expect_report(&machine, true, "--sgx-profile sgx1 --memory 37M\n");
}

TEST(doctor_adds_up_the_sections_and_leaves_room_to_compile) {
    struct sgx_machine machine = prepared_machine(true, 8 * GIB, 2);
    expect_report(&machine, true, "\"epc_bytes\":17179869184,");
    expect_report(&machine, true, "--sgx-profile sgx2 --memory 14224M --compile-memory 2048M\n");
    machine = prepared_machine(true, 256 * GIB, 2);
    expect_report(&machine, true, "--memory 65536M");
}

TEST(doctor_falls_back_on_the_first_profile_under_an_old_kernel) {
    struct sgx_machine machine = prepared_machine(true, 8 * GIB, 1);
    machine.linux_major = 5;
    expect_report(&machine, true, "--sgx-profile sgx1 --memory 200M --compile-memory 200M\n");
}

TEST(doctor_says_when_no_budget_fits) {
    struct sgx_machine machine = prepared_machine(false, 64 * MIB, 1);
    expect_report(&machine, true, "Even the least budget would be paged");
    expect_report(&machine, true, "\"memory_bytes\":null");
}

TEST(doctor_names_what_is_missing_with_its_remedy) {
    struct sgx_machine machine = prepared_machine(true, GIB, 1);
    machine.has_quote_library = false;
    expect_report(&machine, false, "install Intel's libsgx-dcap-ql\n");
    expect_report(&machine, false, "it lacks 1 of these 11");
}
