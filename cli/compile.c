/* `gkc FILE` and `gkc check`. Neither loads a driver. */
#include "products.h"

#include <stdio.h>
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
    return apply_rewrites(o, tree);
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

static exit_status check_usage(const options *o) {
    const char *path = o->outputs.count ? o->outputs.items[0] : NULL;
    if (!o->operands.count) return misuse("name a .gk file, or a command");
    if (o->operands.count > 1)
        return misuse("'%s' is no command, and only one file is compiled at a time", o->operands.items[0]);
    if (o->outputs.count > 1) return misuse("compiling takes one -o");
    if (o->host && o->embed) return misuse("--host and --embed contradict each other");
    if (!path && (o->host || o->embed || o->depfile)) return misuse("--host, --embed and --depfile need -o FILE");
    if (o->embed && (o->target || !(has_extension(path, ".c") || has_extension(path, ".cpp"))))
        return misuse("--embed writes -o FILE.c or -o FILE.cpp, for every target");
    if (o->architectures.count && !o->embed) return misuse("--arch goes with --embed");
    if (o->prefix && !o->host && !o->embed) return misuse("--prefix goes with --host or --embed");
    return SUCCESS;
}

static exit_status write_source(const options *o, gk_node *tree, gk_target target) {
    const char *text = gk_emit(o->lowered && target == GK_SOURCE ? gk_lower(tree, GK_CUDA) : tree, target);
    if (!text) return library_fault();
    if (o->outputs.count) return write_products(o, 1, &(product){o->outputs.items[0], text});
    fputs(text, stdout);
    return SUCCESS;
}

static exit_status write_with_header(const options *o, gk_node *tree, gk_target target) {
    const char *path = o->outputs.items[0];
    char *header = beside(path, ".h"), *launcher = beside(path, ".c"), *prefix = prefix_for(path);
    gk_output_names names = {o->prefix ? o->prefix : prefix, file_name(header), file_name(path)};
    const gk_outputs *texts =
        o->embed ? gk_emit_embedded(tree, gk_pack(tree, o->architectures.count, o->architectures.items), names)
                 : gk_emit_launchers(tree, target, names);
    exit_status status = texts ? write_products(o, texts->kernels ? 3 : 2,
                                                (product[]){{path, texts->kernels ? texts->kernels : texts->code},
                                                            {header, texts->header},
                                                            {launcher, texts->code}})
                               : library_fault();
    free(header);
    free(launcher);
    free(prefix);
    return status;
}

exit_status compile_command(const options *o) {
    gk_target target = GK_SOURCE;
    exit_status status = check_usage(o);
    if (status == SUCCESS && !o->embed)
        status = choose_target(o, o->outputs.count ? o->outputs.items[0] : NULL, &target);
    if (status != SUCCESS) return status;
    if (o->host && target == GK_SOURCE) return misuse("--host writes -o FILE.cu or -o FILE.cl");
    gk_node *tree = gk_check(load_tree(o, o->operands.items[0]));
    return o->host || o->embed ? write_with_header(o, tree, target) : write_source(o, tree, target);
}

exit_status check_command(const options *o) {
    exit_status status = o->operands.count ? SUCCESS : misuse("check needs a .gk file");
    for (size_t i = 0; i < o->operands.count; i++)
        if (gk_verify(load_tree(o, o->operands.items[i])) != GK_OK) status = library_fault();
    return status;
}
