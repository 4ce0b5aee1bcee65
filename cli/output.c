/* Writing files safely. */
#include "output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static exit_status cannot_write(const char *path) { return fault("cannot write %s: %s", path, strerror(errno)); }

static char *joined(const char *first, const char *second) {
    size_t size = strlen(first) + strlen(second) + 1;
    char *text = allocate(size, 1);
    snprintf(text, size, "%s%s", first, second);
    return text;
}

exit_status open_output(output *out, const char *path) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    *out = (output){path};
    if (exists && !S_ISREG(old.st_mode)) return (out->file = fopen(path, "wb")) ? SUCCESS : cannot_write(path);
    if (exists && access(path, W_OK) != 0) return cannot_write(path);
    /* A link keeps pointing at the file that it names. */
    out->final = exists ? realpath(path, NULL) : joined(path, "");
    if (!out->final) return cannot_write(path);
    out->partial = joined(out->final, ".XXXXXX");
    int descriptor = mkstemp(out->partial);
    if (descriptor < 0) {
        out->partial[0] = '\0';
        return cannot_write(path);
    }
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, exists ? old.st_mode & 0777 : 0666 & ~mask);
    return (out->file = fdopen(descriptor, "wb")) ? SUCCESS : cannot_write(path);
}

exit_status finish_outputs(output outputs[], size_t count, exit_status status) {
    for (output *out = outputs; out < outputs + count; out++) {
        bool failed = out->file && ferror(out->file);
        if (((out->file && fclose(out->file) != 0) || failed) && status == SUCCESS) status = cannot_write(out->path);
    }
    for (output *out = outputs; out < outputs + count; out++) {
        if (out->partial && status == SUCCESS && rename(out->partial, out->final) != 0)
            status = cannot_write(out->path);
        if (out->partial && status != SUCCESS) unlink(out->partial);
        free(out->partial);
        free(out->final);
    }
    return status;
}
