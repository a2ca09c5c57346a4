#include "enclave/platform/lockdown.h"

#include <seccomp.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const int allowed[] = {
    SCMP_SYS(ppoll),            // sleeping on the doorbell
    SCMP_SYS(restart_syscall),  // the same, after SIGSTOP and SIGCONT
    SCMP_SYS(mprotect),         // guard pages and guest code, within the arena
    SCMP_SYS(clock_gettime),    // where the vDSO cannot answer
    SCMP_SYS(gettimeofday),    SCMP_SYS(time),
    SCMP_SYS(getrandom),  // OpenSSL reseeds
    SCMP_SYS(getpid),     // and checks for a fork
    SCMP_SYS(gettid),     // abort()
    SCMP_SYS(rt_sigaction),    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),  // guest traps
    SCMP_SYS(futex),         // one-time initialisers wake their waiters even when there are none
    SCMP_SYS(exit_group),
};

static int add_rules(scmp_filter_ctx filter) {
    int status = 0;
    for (size_t i = 0; !status && i < COUNT_OF(allowed); i++) {
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
    }
    const struct {
        int call;
        scmp_datum_t first_argument;
    } narrowed[] = {
        {SCMP_SYS(read), STDIN_FILENO},
        {SCMP_SYS(write), STDOUT_FILENO},
        {SCMP_SYS(write), STDERR_FILENO},  // a failed assertion's file and line
        {SCMP_SYS(tgkill), (scmp_datum_t)getpid()},
    };
    for (size_t i = 0; !status && i < COUNT_OF(narrowed); i++) {
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, narrowed[i].call, 1,
                                  SCMP_A0(SCMP_CMP_EQ, narrowed[i].first_argument, 0));
    }
    return status;
}

result lockdown_apply(struct err *err) {
    // A core file would hold tenants' plaintext.
    REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0, err, ERR_IO, "cannot turn core files off");
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    REQUIRE(filter, err, ERR_IO, "cannot make a seccomp filter");
    int status = add_rules(filter);
    status = status ? status : seccomp_load(filter);
    seccomp_release(filter);
    REQUIRE(!status, err, ERR_IO, "cannot lock the enclave down with seccomp: %s", strerror(-status));
    return OK;
}
