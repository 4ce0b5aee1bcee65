/* NumPy's .npy files: a magic string, a version, a header that is a Python dict, and then the elements. */
#include "array.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAGIC_BYTES = 6, MAX_HEADER_BYTES = 1 << 16, HEADER_ALIGNMENT = 64 };

static const char MAGIC[] = "\x93NUMPY";
static const char *const CODES[] = {NULL, "b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"};

typedef struct layout {
    bool big_endian, by_columns;
} layout;

/* What follows a key and its colon, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at && (at = strchr(at, ':')) ? at + 1 + strspn(at + 1, " ") : "";
}

static exit_status read_type(const char *path, const char *description, array *a, layout *l) {
    bool quoted = (description[0] == '\'' || description[0] == '"') && description[1];
    for (gk_type type = GK_BOOL; quoted && type <= GK_DOUBLE; type++)
        if (strncmp(description + 2, CODES[type], 2) == 0 && description[4] == description[0]) a->type = type;
    l->big_endian = quoted && description[1] == '>';
    return a->type ? SUCCESS
                   : fault("%s holds elements of type %.*s; only bools, integers and floats can be read", path,
                           (int)strcspn(description, ",}\n") % 60, description);
}

static exit_status read_shape(const char *path, const char *text, gk_shape *shape) {
    if (*text++ != '(') return fault("%s is damaged: its header has no shape", path);
    for (text += strspn(text, " "); *text != ')'; text += strspn(text, "L, ")) {
        char *end = NULL;
        if (shape->rank == GK_MAX_RANK) return fault("%s has more than %d axes", path, GK_MAX_RANK);
        if ((shape->extents[shape->rank++] = strtoll(text, &end, 10)) < 0 || end == text)
            return fault("%s is damaged: its shape cannot be read", path);
        text = end;
    }
    return SUCCESS;
}

static exit_status read_header(const char *path, FILE *file, array *a, layout *l) {
    static char header[MAX_HEADER_BYTES + 1];
    unsigned char start[MAGIC_BYTES + 2];
    uint32_t length = 0;
    if (fread(start, sizeof start, 1, file) != 1 || memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return fault("%s is not a .npy file", path);
    if (start[MAGIC_BYTES] < 1 || start[MAGIC_BYTES] > 3)
        return fault("%s is of version %d of the format, which is unknown", path, start[MAGIC_BYTES]);
    if (fread(&length, start[MAGIC_BYTES] == 1 ? 2 : 4, 1, file) != 1 || length > MAX_HEADER_BYTES ||
        fread(header, 1, length, file) != length)
        return fault("%s is damaged: its header is cut short", path);
    header[length] = '\0';
    l->by_columns = value_of(header, "fortran_order")[0] == 'T';
    exit_status status = read_type(path, value_of(header, "descr"), a, l);
    return status == SUCCESS ? read_shape(path, value_of(header, "shape"), &a->shape) : status;
}

static void swap_bytes(const array *a) {
    size_t size = gk_type_size(a->type);
    for (char *element = a->data, *end = element + array_bytes(a); element < end; element += size)
        for (size_t i = 0; i < size / 2; i++) {
            char byte = element[i];
            element[i] = element[size - 1 - i];
            element[size - 1 - i] = byte;
        }
}

static void reorder_by_rows(array *a) {
    array ordered = new_array(a->type, a->shape);
    size_t size = gk_type_size(a->type);
    for (size_t i = 0, count = array_count(a); i < count; i++) {
        size_t rest = i, place = 0;
        for (int axis = 0; axis < a->shape.rank; rest /= (size_t)a->shape.extents[axis++])
            place = place * (size_t)a->shape.extents[axis] + rest % (size_t)a->shape.extents[axis];
        memcpy((char *)ordered.data + place * size, (char *)a->data + i * size, size);
    }
    free(a->data);
    *a = ordered;
}

exit_status read_npy(const char *path, FILE *file, array *a) {
    layout l = {0};
    struct stat info;
    exit_status status = read_header(path, file, a, &l);
    if (status != SUCCESS) return status;
    size_t count = array_count(a), size = gk_type_size(a->type);
    /* A damaged shape must not ask for memory that the file cannot fill. */
    bool too_short = fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode) && count > (size_t)info.st_size / size;
    if (!too_short) *a = new_array(a->type, a->shape);
    if (too_short || fread(a->data, size, count, file) != count)
        return fault("%s is cut short: its header promises %zu elements", path, count);
    unsigned char *truths = a->type == GK_BOOL ? a->data : NULL;
    for (size_t i = 0; truths && i < count; i++) truths[i] = truths[i] != 0;
    if (l.big_endian) swap_bytes(a);
    if (l.by_columns && a->shape.rank > 1) reorder_by_rows(a);

    return SUCCESS;
}

exit_status write_npy(const char *path, FILE *file, const array *a, shading s) {
    char header[512];
    (void)path;
    (void)s;
    int length = snprintf(header, sizeof header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                          gk_type_size(a->type) == 1 ? '|' : '<', CODES[a->type]);
    for (int axis = 0; axis < a->shape.rank; axis++)
        length += snprintf(header + length, sizeof header - (size_t)length, "%lld,", (long long)a->shape.extents[axis]);
    length += snprintf(header + length, sizeof header - (size_t)length, "), }");
    int padded = (MAGIC_BYTES + 4 + length + HEADER_ALIGNMENT) / HEADER_ALIGNMENT * HEADER_ALIGNMENT - MAGIC_BYTES - 4;
    fprintf(file, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 255, padded >> 8, padded - 1, header);
    fwrite(a->data, 1, array_bytes(a), file);
    return SUCCESS;
}
