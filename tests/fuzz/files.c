/* gkc's file readers. GK_FUZZ_FORMAT is the extension, ".npy" unless set. What is read must convert and print. */
#include "cli/array.h"
#include "fuzz.h"

#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/gk-fuzz-XXXXXX", path[64];

static void remove_input(void) {
    unlink(path);
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!path[0]) {
        const char *extension = getenv("GK_FUZZ_FORMAT");
        if (!mkdtemp(folder)) abort();
        snprintf(path, sizeof path, "%s/input%s", folder, extension ? extension : ".npy");
        atexit(remove_input);
    }
    /* A new file is much faster than one cut to nothing, which some file systems flush. */
    unlink(path);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0) abort();
    array a = {0};
    if (read_array("x", path, &a) == SUCCESS) {
        char text[NUMBER_TEXT_BYTES];
        if (array_count(&a)) element_text(&a, array_count(&a) - 1, text);
        convert_array("x", &a, GK_BOOL + size % GK_DOUBLE);
    }
    free(a.data);
    return 0;
}
