/* Other programs and temporary folders, for POSIX. */
#include "support/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): only GNU's headers declare it */

bool gki_is_plain_word(const char *text) {
    return text[0] && !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./")];
}

bool gki_make_temporary_folder(char path[GKI_FOLDER_BYTES]) {
    const char *base = getenv("TMPDIR");
    if (!base || base[0] != '/' || !gki_is_plain_word(base) || strlen(base) > GKI_FOLDER_BYTES / 2) base = "/tmp";
    snprintf(path, GKI_FOLDER_BYTES, "%s/gk-XXXXXX", base);
    return mkdtemp(path) != NULL;
}

void gki_remove_flat_folder(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));) unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

bool gki_make_link(const char *target, const char *path) { return symlink(target, path) == 0; }

bool gki_run_program(const char *const arguments[], const char *input, const char *log) {
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    if (posix_spawn_file_actions_init(&actions) != 0) return false;
    bool started =
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input, O_RDONLY, 0) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) == 0 &&
        posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    while (started && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    return started;
}
