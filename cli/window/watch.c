/* Files are polled by name, since many editors save by putting a new file in the old one's place. */
#include "watch.h"

#include <stdlib.h>
#include <string.h>

static bool has_changed(watched *file) {
    struct stat now, old = file->seen;
    if (stat(file->path, &now) != 0) now = (struct stat){0};
    file->seen = now;
    return now.st_ino != old.st_ino || now.st_size != old.st_size || now.st_ctim.tv_sec != old.st_ctim.tv_sec ||
           now.st_ctim.tv_nsec != old.st_ctim.tv_nsec;
}

void watch_files(watch *w, const gk_context *cx) {
    for (size_t i = 0; gk_file_read(cx, i); i++) {
        size_t k = 0;
        while (k < w->count && strcmp(w->files[k].path, gk_file_read(cx, i)) != 0) k++;
        if (k < w->count) continue;
        w->files = must_have(realloc(w->files, ++w->count * sizeof *w->files), sizeof *w->files);
        w->files[k] = (watched){formatted("%s", gk_file_read(cx, i))};
        has_changed(&w->files[k]);
    }
}

bool was_saved(watch *w) {
    bool was_changing = w->is_changing;
    w->is_changing = false;
    for (size_t i = 0; i < w->count; i++) w->is_changing |= has_changed(&w->files[i]);
    return was_changing && !w->is_changing;
}

void free_watch(watch *w) {
    for (size_t i = 0; i < w->count; i++) free(w->files[i].path);
    free(w->files);
}
