/* `gkc fmt`. A file is rewritten only if its new text reads back as the same tree, comments included. */
#include "command.h"
#include "output.h"

#include <errno.h>
#include <string.h>

static exit_status compare(const char *path, const char *text, bool *is_same) {
    FILE *file = fopen(path, "rb");
    if (!file) return fault("cannot read %s: %s", path, strerror(errno));
    int byte = fgetc(file);
    for (; *text && byte == (unsigned char)*text; text++) byte = fgetc(file);
    *is_same = !*text && byte == EOF;
    fclose(file);
    return SUCCESS;
}

static exit_status format_file(const options *o, const char *path) {
    gk_node *tree = gk_parse_file(o->cx, path);
    const char *text = gk_print(tree);
    bool is_tidy = false;
    if (!text) return library_fault();
    if (compare(path, text, &is_tidy) != SUCCESS) return FAULT;
    if (is_tidy) return SUCCESS;
    if (o->check) return fault("%s is not formatted; 'gkc fmt %s' does that", path, path);
    if (!gk_equal(gk_parse(o->cx, path, text), tree))
        return fault("formatting would change what %s says, so it is left as it is", path);
    output out = {0};
    exit_status status = open_output(&out, path);
    if (status == SUCCESS) fputs(text, out.file);
    return finish_outputs(&out, 1, status);
}

exit_status format_command(const options *o) {
    if (!o->operands.count) return misuse("fmt needs a .gk file");
    if (o->outputs.count || o->retypes.count || o->rewrites.count)
        return misuse("fmt only tidies files in place; to write a changed one, use --target gk");
    exit_status status = SUCCESS;
    for (size_t i = 0; i < o->operands.count; i++)
        if (format_file(o, o->operands.items[i]) != SUCCESS) status = FAULT;
    return status;
}
