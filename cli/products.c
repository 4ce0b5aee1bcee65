/* Writing what was compiled, and the depfile. */
#include "products.h"
#include "output.h"

#include <ctype.h>
#include <string.h>

const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *beside(const char *path, const char *extension) {
    const char *dot = strrchr(file_name(path), '.');
    size_t stem = dot ? (size_t)(dot - path) : strlen(path), size = stem + strlen(extension) + 1;
    char *other = allocate(size, 1);
    snprintf(other, size, "%.*s%s", (int)stem, path, extension);
    return other;
}

char *prefix_for(const char *path) {
    const char *name = file_name(path);
    size_t length = strcspn(name, "."), size = length + 2;
    char *prefix = allocate(size, 1);
    snprintf(prefix, size, "%s%.*s", isalpha((unsigned char)name[0]) ? "" : "k", (int)length, name);
    for (char *c = prefix; *c; c++)
        if (!isalnum((unsigned char)*c)) *c = '_';
    return prefix;
}

static bool may_replace(const char *path) {
    char start[sizeof GK_GENERATED_MARK] = "";
    FILE *file = fopen(path, "rb");
    if (!file) return true;
    size_t length = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    return !length || strcmp(start, GK_GENERATED_MARK) == 0;
}

/* As Make, Ninja and CMake read a path. */
static void write_path(FILE *file, const char *before, const char *path) {
    fputs(before, file);
    for (const char *c = path; *c; c++) {
        if (strchr(" \t#:$", *c)) fputc(*c == '$' ? '$' : '\\', file);
        fputc(*c, file);
    }
}

/* Each import also gets an empty rule, so that Make goes on when one has been deleted. */
static void write_dependencies(FILE *file, const gk_context *cx, size_t count, const product products[]) {
    for (size_t i = 0; i < count; i++) write_path(file, i ? " " : "", products[i].path);
    fputs(":", file);
    for (size_t i = 0; gk_file_read(cx, i); i++) write_path(file, " \\\n  ", gk_file_read(cx, i));
    fputs("\n", file);
    for (size_t i = 1; gk_file_read(cx, i); i++) {
        write_path(file, "", gk_file_read(cx, i));
        fputs(":\n", file);
    }
}

exit_status write_products(const options *o, size_t count, const product products[]) {
    for (size_t i = 1; i < count; i++) {
        if (strcmp(products[i].path, products[0].path) == 0)
            return misuse("%s is written too, so -o must name another file", products[i].path);
        if (!may_replace(products[i].path))
            return fault("%s would be replaced, but gkc did not write it; give -o another name or folder",
                         products[i].path);
    }
    output outputs[MAX_PRODUCTS + 1];
    exit_status status = SUCCESS;
    size_t opened = 0;
    for (; status == SUCCESS && opened < count; opened++)
        if ((status = open_output(&outputs[opened], products[opened].path)) == SUCCESS)
            fputs(products[opened].text, outputs[opened].file);
    if (status == SUCCESS && o->depfile && (status = open_output(&outputs[opened++], o->depfile)) == SUCCESS)
        write_dependencies(outputs[count].file, o->cx, count, products);
    return finish_outputs(outputs, opened, status);
}
