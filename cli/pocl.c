/* PoCL builds kernels in a cache folder of its own, and offers no device if it cannot make one. gkc then names another.
 * The library leaves this to its host, because changing the environment is unsafe among threads. */
#include "pocl.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_BYTES = 4096 };

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static bool has_usual_folder(void) {
    char path[PATH_BYTES];
    const char *cache = setting("XDG_CACHE_HOME"), *home = setting("HOME");
    if (cache || !home) return cache && access(cache, W_OK) == 0;
    snprintf(path, sizeof path, "%s/.cache", home);
    return access(path, W_OK) == 0 || (errno == ENOENT && access(home, W_OK) == 0);
}

void give_pocl_a_folder(void) {
    char path[PATH_BYTES];
    struct stat status;
    if (setting("POCL_CACHE_DIR") || has_usual_folder()) return;
    snprintf(path, sizeof path, "%s/gk-pocl-%u", setting("TMPDIR") ? setting("TMPDIR") : "/tmp", (unsigned)geteuid());
    mkdir(path, 0700);
    /* PoCL runs the code that it finds there, so the folder must be nobody else's. */
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 077))
        setenv("POCL_CACHE_DIR", path, 1);
}
