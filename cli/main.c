/* gkc: choosing the command, and reporting. */
#include "command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    exit_status (*run)(const options *o);
} COMMANDS[] = {
    {"run", run_command},    {"eval", eval_command}, {"bench", bench_command},     {"check", check_command},
    {"fmt", format_command}, {"ast", ast_command},   {"devices", devices_command},
};

static void report(const char *format, va_list arguments) {
    fputs("gkc: error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
}

exit_status fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    return FAULT;
}

exit_status misuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    fputs("'gkc --help' shows the commands and the options.\n", stderr);
    return MISUSE;
}

/* A diagnostic has its own place and label. */
exit_status library_fault(void) {
    const char *message = gk_error(), *label = strstr(message, ": error: ");
    if (!label) return fault("%s", message);
    if (strncmp(message, "gk_", 3) == 0 && strchr(message, ':') == label)
        return fault("%s", label + strlen(": error: "));
    fprintf(stderr, "%s\n", message);
    return FAULT;
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        exit((int)fault("out of host memory: %.0f MiB more are needed", (double)count * (double)size / (1 << 20)));
    return memory;
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static exit_status dispatch(options o) {
    if (o.check && (!o.operands.count || strcmp(o.operands.items[0], "fmt") != 0))
        return misuse("--check belongs to fmt; --checked keeps the guards in emitted source");
    for (size_t i = 0; o.operands.count && i < sizeof COMMANDS / sizeof COMMANDS[0]; i++) {
        if (strcmp(o.operands.items[0], COMMANDS[i].name) != 0) continue;
        o.operands = (words){o.operands.items + 1, o.operands.count - 1};
        return COMMANDS[i].run(&o);
    }
    return compile_command(&o);
}

int main(int count, char **arguments) {
    options o = {0};
    bool done = false;
    exit_status status = read_options(count, arguments, &o, &done);
    if (status == SUCCESS && !done) status = dispatch(o);
    free_options(&o);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == SUCCESS)
        status = fault("cannot write the output: %s", strerror(errno));
    return (int)status;
}
