/* Writing tables. They read back to the same values, and to the same kind of number. */
#include "formats.h"

#include <string.h>

exit_status check_table(const char *path, const array *a) {
    if (a->shape.rank + (GK_TYPE_BASE(a->type) == GK_OPAQUE) <= 2) return SUCCESS;
    return fault("cannot save %s: a table has two axes, a vector's or a struct's counted; use a .npy file", path);
}

void write_table(const char *path, FILE *file, const array *a) {
    int separator = has_extension(path, ".csv") ? ',' : has_extension(path, ".tsv") ? '\t' : ' ';
    const record *r = a->record;
    size_t width = a->shape.rank == 2 ? (size_t)a->shape.extents[1] : scalars_in(r);
    if (!array_count(a)) {
        fputs(EMPTY_TABLE "\n", file);
        return;
    }
    for (size_t i = 0; r && i < width; i++)
        fprintf(file, "%s%c", r->slots[i].alias ? r->slots[i].alias : r->slots[i].name,
                i + 1 < width ? separator : '\n');
    for (size_t i = 0, count = array_count(a) * scalars_in(r); width && i < count && !ferror(file); i++) {
        char text[NUMBER_TEXT_BYTES];
        gk_type type = GK_NO_TYPE;
        const void *scalar = scalar_at(a, i, &type);
        scalar_text(type == GK_BOOL ? GK_UCHAR : type, scalar, text);
        fputs(text, file);
        if (type >= GK_HALF && !text[strspn(text, "-0123456789")]) fputs(".0", file);
        putc((i + 1) % width ? separator : '\n', file);
    }
}
