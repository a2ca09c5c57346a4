#include "host/program.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

bool program_find(const char *name, struct path *out) {
    const char *variable = getenv("PATH");
    for (struct slice folders = slice_from_text(variable ? variable : "/usr/local/bin:/usr/bin:/bin"); folders.len;) {
        struct path folder;
        struct path absolute;
        struct err err;
        if (slice_to_text(slice_take_field(&folders, ':'), folder.text, sizeof folder.text) &&
            realpath(folder.text, absolute.text) && !failed(path_join(out, absolute.text, name, &err)) &&
            access(out->text, X_OK) == 0) {
            return true;
        }
    }
    return false;
}

result program_run(const char *folder, const char *const *arguments, struct err *err) {
    posix_spawn_file_actions_t actions;
    REQUIRE_MEMORY(posix_spawn_file_actions_init(&actions) == 0, err);
    pid_t pid = 0;
    int failure = posix_spawn_file_actions_addchdir_np(&actions, folder);
    failure = failure ? failure : posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    failure = failure ? failure : posix_spawn(&pid, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    REQUIRE(!failure, err, ERR_IO, "cannot run %s: %s", arguments[0], strerror(failure));
    int status = 0;
    REQUIRE(waitpid(pid, &status, 0) == pid, err, ERR_IO, "cannot wait for %s: %s", arguments[0], strerror(errno));
    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 0, err, ERR_IO, "%s failed", arguments[0]);
    return OK;
}
