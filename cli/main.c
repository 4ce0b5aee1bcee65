/* gkc: choosing the command. */
#include "command.h"
#include "output.h"
#include "pocl.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#ifdef GK_DATA_COMMANDS
#define WITH_DATA(command) command
#else
#define WITH_DATA(command) NULL
#endif

static const struct {
    const char *name;
    exit_status (*run)(const options *o);
} COMMANDS[] = {
    {"run", WITH_DATA(run_command)},
    {"eval", WITH_DATA(eval_command)},
    {"bench", WITH_DATA(bench_command)},
    {"view", WITH_DATA(view_command)},
    {"check", check_command},
    {"fmt", format_command},
    {"ast", ast_command},
    {"devices", devices_command},
};

static exit_status dispatch(options o) {
    if (o.check && (!o.operands.count || strcmp(o.operands.items[0], "fmt") != 0))
        return misuse("--check belongs to fmt; --checked keeps the guards in emitted source");
    if ((o.frames || o.show) && (!o.operands.count || strcmp(o.operands.items[0], "view") != 0))
        return misuse("--frames and --show belong to view");
    for (size_t i = 0; o.operands.count && i < sizeof COMMANDS / sizeof COMMANDS[0]; i++) {
        if (strcmp(o.operands.items[0], COMMANDS[i].name) != 0) continue;
        if (!COMMANDS[i].run)
            return fault("this gkc has no %s: it was built without GK_DATA_COMMANDS", COMMANDS[i].name);
        o.operands = (words){o.operands.items + 1, o.operands.count - 1};
        return COMMANDS[i].run(&o);
    }
    return compile_command(&o);
}

int main(int count, char **arguments) {
    options o = {0};
    bool done = false;
    guard_outputs();
    give_pocl_a_folder();
    exit_status status = read_options(count, arguments, &o, &done);
    if (status == SUCCESS && !done) status = dispatch(o);
    free_options(&o);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == SUCCESS)
        status = fault("cannot write the output: %s", strerror(errno));
    return (int)status;
}
