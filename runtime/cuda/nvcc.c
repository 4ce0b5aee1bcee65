/* Building with nvcc what NVRTC cannot: source with host code or the system's headers. */
#include "runtime/native/native.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OUTPUT_BYTES = 1 << 30, PLACE_BYTES = GKI_FOLDER_BYTES + 32, OWN_ARGUMENTS = 16 };

/* It is followed by a NUL. */
static bool read_output(const char *folder, const char *name, gki_bytes *output) {
    char path[PLACE_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    output->data = gki_read_file(path, MAX_OUTPUT_BYTES, &output->size);
    if (!output->data || output->size == MAX_OUTPUT_BYTES) return false;
    ((char *)output->data)[output->size] = '\0';
    return true;
}

/* Every argument is a plain word, because nvcc pastes them into shell commands. The source is its standard input,
 * or `#include "../x.h"` would look among everyone's temporary files first. */
static bool run(const gki_native_source *source, int architecture, const char *folder) {
    char target[32], input[PLACE_BYTES], output[PLACE_BYTES], log[PLACE_BYTES];
    char(*links)[PLACE_BYTES] = calloc(source->folders.count + 1, sizeof *links);
    const char *arguments[OWN_ARGUMENTS + GKI_MAX_FOLDERS + GKI_MAX_FLAGS] = {
        "nvcc", "-cubin", target, "--keep", "--keep-dir", folder, "-o", output, "-x", "cu", "/dev/stdin"};
    size_t count = 0;
    snprintf(target, sizeof target, "-arch=sm_%d", architecture);
    snprintf(input, sizeof input, "%s/code.cu", folder);
    snprintf(output, sizeof output, "%s/result.cubin", folder);
    snprintf(log, sizeof log, "%s/log", folder);
    while (arguments[count]) count++;
    if (source->options.fast_math) arguments[count++] = "--use_fast_math";
    for (size_t i = 0; i < source->flags.count; i++) arguments[count++] = source->flags.items[i];
    for (size_t i = 0; links && i < source->folders.count; i++) {
        snprintf(links[i], sizeof links[i], "-I%s/%zu", folder, i);
        arguments[count++] = links[i];
    }
    bool is_ready = links && gki_replace_file(input, "", 0, source->text, strlen(source->text));
    bool has_run = is_ready && gki_run_program(arguments, input, log);
    arguments[0] = "/usr/local/cuda/bin/nvcc";
    has_run = has_run || (is_ready && gki_run_program(arguments, input, log));
    free(links);
    return has_run;
}

bool gki_nvcc_compile(const gki_native_source *source, int architecture, gki_bytes *binary, gki_bytes *ptx) {
    char folder[GKI_FOLDER_BYTES];
    gki_bytes log = {0};
    if (gki_link_folders(source, folder) != GK_OK) return false;
    bool has_run = run(source, architecture, folder);
    bool is_built =
        has_run && read_output(folder, "result.cubin", binary) && binary->size && read_output(folder, "stdin.ptx", ptx);
    if (!has_run)
        gki_error_append("\nSource with host code or the system's headers needs nvcc, which could not be run");
    else if (!is_built)
        gki_report_log(source, "nvcc", folder, read_output(folder, "log", &log) ? log.data : "");
    free(log.data);
    gki_remove_flat_folder(folder);
    return is_built;
}
