/* `gkc FILE` and `gkc check`. Neither loads a driver. */
#include "output.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *extension;
    gk_target target;
} TARGETS[] = {{"cuda", ".cu", GK_CUDA}, {"opencl", ".cl", GK_OPENCL}, {"gk", ".gk", GK_SOURCE}};

enum { TARGET_COUNT = sizeof TARGETS / sizeof TARGETS[0] };

gk_node *load_tree(const options *o, const char *path) {
    gk_node *tree = gk_parse_file(o->cx, path);
    if (gk_check_defines(tree) != GK_OK) return NULL;
    for (size_t i = 0; i < o->retypes.count; i++) {
        const char *text = o->retypes.items[i];
        size_t length = strcspn(text, "=");
        char *from = memcpy(allocate(length + 1, 1), text, length);
        tree = gk_retype(tree, from, text + length + 1);
        free(from);
    }
    return tree;
}

static exit_status choose_target(const options *o, const char *path, gk_target *target) {
    for (size_t i = 0; i < TARGET_COUNT; i++) {
        *target = TARGETS[i].target;
        if (o->target ? strcmp(o->target, TARGETS[i].name) == 0 : path && has_extension(path, TARGETS[i].extension))
            return SUCCESS;
    }
    if (o->target) return misuse("--target takes cuda, opencl or gk, not '%s'", o->target);
    if (o->lowered && !path) return SUCCESS;
    return misuse("say what to write: -o FILE.cu, -o FILE.cl, or --target cuda|opencl|gk");
}

static exit_status write_text(const char *path, const char *text) {
    output out = {.file = stdout};
    exit_status status = path ? open_output(&out, path) : SUCCESS;
    if (status == SUCCESS) fputs(text, out.file);
    return path ? finish_outputs(&out, 1, status) : SUCCESS;
}

exit_status compile_command(const options *o) {
    if (!o->operands.count) return misuse("name a .gk file, or a command");
    if (o->operands.count > 1)
        return misuse("'%s' is no command, and only one file is compiled at a time", o->operands.items[0]);
    if (o->outputs.count > 1) return misuse("compiling writes one file");
    gk_target target = GK_SOURCE;
    exit_status status = SUCCESS;
    const char *path = o->outputs.count ? o->outputs.items[0] : NULL;
    if ((status = choose_target(o, path, &target)) != SUCCESS) return status;
    gk_node *tree = gk_check(load_tree(o, o->operands.items[0]));
    const char *text = gk_emit(o->lowered && target == GK_SOURCE ? gk_lower(tree, GK_CUDA) : tree, target);
    return text ? write_text(path, text) : library_fault();
}

exit_status check_command(const options *o) {
    exit_status status = o->operands.count ? SUCCESS : misuse("check needs a .gk file");
    for (size_t i = 0; i < o->operands.count; i++)
        if (!gk_check(load_tree(o, o->operands.items[i]))) status = library_fault();
    return status;
}
