/* Noticing that a source, or one of its imports, has been saved. */
#ifndef GK_CLI_WATCH_H
#define GK_CLI_WATCH_H

#include "report.h"

#include <sys/stat.h>

typedef struct watched {
    char *path;
    struct stat seen; /* zeros while it is missing */
} watched;

typedef struct watch {
    watched *files;
    size_t count;
    bool is_changing;
} watch;

/* Adds the files that a context has read. */
void watch_files(watch *w, const gk_context *cx);

/* True at the first look that finds no change after one that did: an editor may save in several steps. */
bool was_saved(watch *w);

void free_watch(watch *w);

#endif
