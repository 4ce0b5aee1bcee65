/* OpenCL C to a shared library, by clang. Each kernel gets a caller that takes its arguments as an array. */
#include "simulator.h"

#include <ctype.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *name_before(const char *end) {
    while (isalnum(end[-1]) || end[-1] == '_') end--;
    return end;
}

/* Relies on how gk prints a kernel's head: no parameter has parentheses. */
static void print_caller(FILE *out, const char *head) {
    const char *end = strstr(head, ") {"), *at = end;
    while (*at != '(') at--;
    const char *name = name_before(at);
    fprintf(out, "void call_%.*s(char **a) { %.*s(", (int)(at - name), name, (int)(at - name), name);
    for (int i = 0; at < end && strncmp(at, "(void)", 6) != 0; i++) {
        const char *type = at + 1;
        at = type + strcspn(type, ",)");
        int length = (int)(name_before(at) - type);
        bool is_buffer = memchr(type, '*', (size_t)length);
        fprintf(out, is_buffer ? "%s*(%.*s *)(*(char **)a[%d] + sizeof(char *))" : "%s*(%.*s *)a[%d]", i ? ", " : "",
                length, type, i);
    }
    fputs("); }\n", out);
}

static bool compile(const char *source, char *text_path, char *library_path) {
    FILE *out = fopen(text_path, "w");
    if (!out) return false;
    fprintf(out, "%s\n", source);
    for (const char *at = source; (at = strstr(at, "__kernel ")); at++)
        if (at == source || at[-1] == '\n') print_caller(out, at);
    fclose(out);
    /* clang-format off */
    char *words[] = {SIMULATOR_CLANG, "-cl-std=CL1.2", "-cl-no-stdinc", "-include", SIMULATOR_BUILTINS, "-w", "-O0",
                     "-march=native", "-ffp-contract=off", "-fPIC", "-shared", "-nostdlib", "-Wl,-Bsymbolic", text_path,
                     SIMULATOR_LIBRARY, "-lm", "-lc", "-o", library_path, NULL};
    /* clang-format on */
    pid_t child = 0;
    int status = 1;
    if (posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0) waitpid(child, &status, 0);
    unlink(text_path);
    return status == 0;
}

static bool transfer_binary(program *p, const char *path) {
    bool is_known = p->binary;
    FILE *file = fopen(path, is_known ? "wb" : "rb");
    if (!file) return false;
    if (!is_known) {
        fseek(file, 0, SEEK_END);
        p->binary_bytes = (size_t)ftell(file);
        p->binary = malloc(p->binary_bytes);
        fseek(file, 0, SEEK_SET);
    }
    bool done = is_known ? fwrite(p->binary, p->binary_bytes, 1, file)
                         : p->binary && fread(p->binary, p->binary_bytes, 1, file);
    return fclose(file) == 0 && done;
}

bool build_program(program *p) {
    char folder[] = "/tmp/gk-simulator-XXXXXX", text_path[64], library_path[64];
    if (!mkdtemp(folder)) return false;
    snprintf(text_path, sizeof text_path, "%s/kernels.cl", folder);
    snprintf(library_path, sizeof library_path, "%s/kernels.so", folder);
    if ((p->binary || compile(p->source, text_path, library_path)) && transfer_binary(p, library_path))
        p->library = dlopen(library_path, RTLD_NOW);
    unlink(library_path);
    rmdir(folder);
    return p->library;
}
