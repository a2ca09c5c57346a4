#include "local/file.h"
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEVER (-1)
#define WRITERS 4

typedef result write_fn(const char *path, struct slice contents, mode_t mode, struct err *err);

struct place {
    char folder[sizeof "/tmp/cloister-unit-XXXXXX"];
    struct path file;
};

static struct place place_new(void) {
    struct place place = {"/tmp/cloister-unit-XXXXXX"};
    assert_non_null(mkdtemp(place.folder));
    EXPECT_OK(path_join(&place.file, place.folder, "file", unit_err));
    return place;
}

// It fails if the folder holds anything else.
static void place_remove(const struct place *place) {
    unlink(place->file.text);
    assert_int_equal(rmdir(place->folder), 0);
}

static void expect_contents(const struct place *place, const char *expected) {
    DEFER(buf_free) struct buf contents = buf_with_limit(KIB);
    EXPECT_OK(file_read(place->file.text, &contents, unit_err));
    EXPECT_SLICE(buf_slice(&contents), expected);
}

// From now on the system call `fatal` kills the process, and the file system may seem to have no unnamed files.
static void restrict_calls(int fatal, bool has_unnamed_files) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)fatal, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, has_unnamed_files ? 0 : O_TMPFILE & ~O_DIRECTORY, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    ASSERT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}) == 0);
}

static void start_writer(const struct place *place, write_fn *write_file, int times, int fatal,
                         bool has_unnamed_files) {
    if (fork()) {
        return;
    }
    ASSERT(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
    restrict_calls(fatal, has_unnamed_files);
    result written = OK;
    while (times-- && !failed(written)) {
        written = write_file(place->file.text, SLICE("new"), FILE_MODE_PUBLIC, unit_err);
    }
    _exit(written.code);
}

// Its error code, or minus the signal that killed it.
static int await_writer(void) {
    int status = 0;
    assert_true(wait(&status) > 0);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

TEST(file_leaves_nothing_when_its_writer_is_killed_in_mid_write) {
    struct place place = place_new();
    start_writer(&place, file_create, 1, SYS_fsync, true);
    assert_int_equal(await_writer(), -SIGSYS);
    assert_false(file_exists(place.file.text));
    EXPECT_OK(file_create(place.file.text, SLICE("old"), FILE_MODE_SECRET, unit_err));
    start_writer(&place, file_replace, 1, SYS_fsync, true);
    assert_int_equal(await_writer(), -SIGSYS);
    expect_contents(&place, "old");
    place_remove(&place);
}

TEST(file_replace_removes_the_draft_of_a_killed_writer) {
    for (int has_unnamed_files = 0; has_unnamed_files < 2; has_unnamed_files++) {
        struct place place = place_new();
        for (int i = 0; i < 2; i++) {
            start_writer(&place, file_replace, 1, SYS_rename, has_unnamed_files);
            assert_int_equal(await_writer(), -SIGSYS);
        }
        assert_false(file_exists(place.file.text));
        start_writer(&place, file_replace, 1, NEVER, has_unnamed_files);
        assert_int_equal(await_writer(), ERR_NONE);
        expect_contents(&place, "new");
        place_remove(&place);
    }
}

TEST(file_create_succeeds_for_one_of_several_writers) {
    for (int has_unnamed_files = 0; has_unnamed_files < 2; has_unnamed_files++) {
        struct place place = place_new();
        for (int i = 0; i < WRITERS; i++) {
            start_writer(&place, file_create, 1, NEVER, has_unnamed_files);
        }
        int conflicts = 0;
        for (int i = 0; i < WRITERS; i++) {
            conflicts += await_writer() == ERR_CONFLICT;
        }
        assert_int_equal(conflicts, WRITERS - 1);
        expect_contents(&place, "new");
        struct stat status;
        assert_int_equal(stat(place.file.text, &status), 0);
        assert_int_equal(status.st_mode & ALLPERMS, FILE_MODE_PUBLIC);
        place_remove(&place);
    }
}

TEST(file_replace_succeeds_for_each_of_several_writers) {
    struct place place = place_new();
    for (int i = 0; i < WRITERS; i++) {
        start_writer(&place, file_replace, 20, NEVER, i % 2);
    }
    for (int i = 0; i < WRITERS; i++) {
        assert_int_equal(await_writer(), ERR_NONE);
    }
    expect_contents(&place, "new");
    place_remove(&place);
}
