// For tests of what ends a process.
#pragma once

#include "unit.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Runs `body` in a forked child. Returns the signal that killed it, or 0 if `body` returned.
static inline int child_killed_by(void (*body)(void)) {
    pid_t child = fork();
    ASSERT(child >= 0);
    if (!child) {
        // cmocka catches these, and would go on with the other tests in the child.
        (void)signal(SIGSEGV, SIG_DFL);
        (void)signal(SIGSYS, SIG_DFL);
        prctl(PR_SET_DUMPABLE, 0);
        body();
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) || WEXITSTATUS(status) == 0);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}
