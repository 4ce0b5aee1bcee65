/* Host arrays: making and converting them, and choosing a file's format by its extension. */
#include "array.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct format {
    const char *extension;
    exit_status (*read)(const char *path, FILE *file, array *a);
    exit_status (*write)(const char *path, FILE *file, const array *a, shading s);
    exit_status (*check)(const char *path, const array *a);
} format;

static const format FORMATS[] = {{".npy", read_npy, write_npy}, {".png", read_png, write_png, check_png}};

static const format *format_of(const char *path) {
    for (size_t i = 0; i < sizeof FORMATS / sizeof FORMATS[0]; i++)
        if (has_extension(path, FORMATS[i].extension)) return &FORMATS[i];
    return NULL;
}

/* Saturates, so that an absurd shape is refused as too large for memory. */
size_t array_count(const array *a) {
    size_t count = 1;
    for (int axis = 0; axis < a->shape.rank; axis++)
        if (__builtin_mul_overflow(count, (size_t)a->shape.extents[axis], &count)) count = SIZE_MAX;
    return count;
}

size_t array_bytes(const array *a) { return array_count(a) * gk_type_size(a->type); }

array new_array(gk_type type, gk_shape shape) {
    array a = {type, shape};
    a.data = allocate(array_count(&a), gk_type_size(type));
    return a;
}

exit_status read_array(const char *name, const char *value, array *a) {
    const format *f = format_of(value);
    if (!f) return read_list(name, value, a);
    FILE *file = fopen(value, "rb");
    if (!file) return fault("cannot read %s: %s", value, strerror(errno));
    exit_status status = f->read(value, file, a);
    fclose(file);
    return status;
}

exit_status check_format(const char *path, const array *a) {
    const format *f = format_of(path);
    if (!f) return misuse("cannot tell how to save %s: name a .npy or .png file", path);
    return f->check ? f->check(path, a) : SUCCESS;
}

exit_status write_array(const char *path, FILE *file, const array *a, shading s) {
    return format_of(path)->write(path, file, a, s);
}

size_t bytes_left(FILE *file) {
    struct stat info;
    return fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode) ? (size_t)(info.st_size - ftello(file)) : SIZE_MAX;
}

static exit_status refuse_element(const char *name, const array *a, size_t index, gk_type type) {
    char value[NUMBER_TEXT_BYTES], subscripts[SUBSCRIPTS_TEXT_BYTES];
    element_text(a, index, value);
    subscripts_text(a, index, subscripts);
    return fault("%s%s is %s, which %s cannot hold", name, subscripts, value, gk_type_text(type));
}

exit_status convert_array(const char *name, array *a, gk_type type) {
    if (a->type == type) return SUCCESS;
    array converted = new_array(type, a->shape);
    size_t done = gk_convert(type, converted.data, a->type, a->data, array_count(a));
    exit_status status = done < array_count(a) ? refuse_element(name, a, done, type) : SUCCESS;
    free(a->data);
    *a = converted;
    return status;
}
