/* The header of a .npy file: a magic string, a version, a length, and a Python dict of descr, fortran_order and shape.
 * A descr is a code such as '<f4', or a list of (name, descr) or (name, descr, shape). */
#include "npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAGIC_BYTES = 6, MAX_HEADER_BYTES = 1 << 20, HEADER_ALIGNMENT = 64 };
enum { MAX_ELEMENT_BYTES = 1 << 20, MAX_SLOTS = 1 << 16, MAX_NAME_BYTES = 400, MAX_DEPTH = 32 };

static const char MAGIC[] = "\x93NUMPY";
static const char *const CODES[] = {NULL,  "|b1", "|i1", "|u1", "<i2", "<u2", "<i4",
                                    "<u4", "<i8", "<u8", "<f2", "<f4", "<f8"};

typedef struct parser {
    const char *path;
    char *at;
    size_t slots_made;
} parser;

const char *npy_code(gk_type scalar) { return CODES[scalar]; }

static exit_status damaged(const parser *p) {
    return fault("%s is damaged: its header cannot be read at '%.*s'", p->path,
                 (int)strnlen(p->at, strcspn(p->at, "\n")) % 40, p->at);
}

static exit_status too_large(const parser *p) {
    return fault("%s has records that are too large for any struct", p->path);
}

static bool take(parser *p, const char *word) {
    p->at += strspn(p->at, " \t\r\n");
    if (strncmp(p->at, word, strlen(word)) != 0) return false;
    p->at += strlen(word);
    return true;
}

/* Ends the string in place. Python 2 wrote a `u` before some. */
static char *take_string(parser *p) {
    take(p, "u");
    char *start = p->at + 1, *end = *p->at == '\'' || *p->at == '"' ? strchr(start, *p->at) : NULL;
    if (!end) return NULL;
    *end = '\0';
    p->at = end + 1;
    return start;
}

static exit_status take_shape(parser *p, gk_shape *shape) {
    if (!take(p, "(")) return damaged(p);
    for (shape->rank = 0; !take(p, ")"); take(p, ",")) {
        const char *start = p->at;
        if (shape->rank == GK_MAX_RANK) return fault("%s has more than %d axes", p->path, GK_MAX_RANK);
        errno = 0;
        if ((shape->extents[shape->rank++] = strtoll(start, &p->at, 10)) < 0 || p->at == start || errno)
            return damaged(p);
        take(p, "L");
    }
    return SUCCESS;
}

static exit_status take_code(parser *p, bool may_be_gap, record *r) {
    const char *code = take_string(p);
    if (!code) return damaged(p);
    const char *kind = code + (*code && strchr("<>|=", *code));
    if (may_be_gap && *kind == 'V')
        return (r->bytes = strtoul(kind + 1, NULL, 10)) > MAX_ELEMENT_BYTES ? too_large(p) : SUCCESS;
    for (gk_type type = GK_BOOL; type <= GK_DOUBLE; type++) {
        if (strcmp(kind, CODES[type] + 1) != 0) continue;
        r->bytes = gk_type_size(type);
        add_slot(r, (slot){allocate(1, 1), NULL, type, 0, *code == '>' && r->bytes > 1});
        return SUCCESS;
    }
    return fault(
        "%s holds elements of type '%.20s', but only bools, integers and floats of up to 64 bits can be read%s",
        p->path, code, *kind == 'c' ? "; save complex numbers as pairs, with numpy.stack([z.real, z.imag], -1)" : "");
}

/* Adds an array of `item` to the end of a record. */
static exit_status add_field(parser *p, record *r, const char *name, gk_shape shape, const record *item) {
    size_t count = array_count(&(array){.shape = shape});
    if (count > MAX_ELEMENT_BYTES || r->bytes + count * item->bytes > MAX_ELEMENT_BYTES ||
        (p->slots_made += count * item->count) > (size_t)4 * MAX_SLOTS)
        return too_large(p);
    for (size_t k = 0; k < count * item->count; k++) {
        char subscripts[SUBSCRIPTS_TEXT_BYTES];
        slot s = item->slots[k % item->count];
        if (strnlen(name, MAX_NAME_BYTES) + strlen(s.name) >= MAX_NAME_BYTES) return too_large(p);
        subscripts_text(shape, k / item->count, subscripts);
        s.name = formatted("%s%s%s%s", name, subscripts, *s.name ? "." : "", s.name);
        s.offset += r->bytes + k / item->count * item->bytes;
        add_slot(r, s);
    }
    r->bytes += count * item->bytes;
    return SUCCESS;
}

static exit_status take_fields(parser *p, int depth, record *r);

static exit_status take_field(parser *p, int depth, record *r) {
    if (!take(p, "(")) return damaged(p);
    bool has_title = take(p, "(");
    if (has_title && !(take_string(p) && take(p, ","))) return damaged(p);
    const char *name = take_string(p);
    if (!name || (has_title && !take(p, ")")) || !take(p, ",")) return damaged(p);
    record item = {0};
    gk_shape shape = {0};
    exit_status status = take(p, "[") ? take_fields(p, depth + 1, &item) : take_code(p, !*name, &item);
    take(p, ",");
    if (status == SUCCESS && !take(p, ")") && (status = take_shape(p, &shape)) == SUCCESS && !take(p, ")"))
        status = damaged(p);
    if (status == SUCCESS) status = add_field(p, r, name, shape, &item);
    free_record(&item);
    return status;
}

static exit_status take_fields(parser *p, int depth, record *r) {
    exit_status status = depth > MAX_DEPTH ? too_large(p) : SUCCESS;
    for (; status == SUCCESS && !take(p, "]"); take(p, ",")) status = take_field(p, depth, r);
    return status;
}

static exit_status take_dict(parser *p, npy_header *h) {
    bool has_shape = false, has_order = false;
    exit_status status = take(p, "{") ? SUCCESS : damaged(p);
    for (; status == SUCCESS && !take(p, "}"); take(p, ",")) {
        const char *key = take_string(p);
        if (!key || !take(p, ":")) return damaged(p);
        if (strcmp(key, "descr") == 0 && !h->element.bytes) {
            h->has_fields = take(p, "[");
            status = h->has_fields ? take_fields(p, 0, &h->element) : take_code(p, false, &h->element);
        } else if (strcmp(key, "shape") == 0) {
            has_shape = true;
            status = take_shape(p, &h->shape);
        } else {
            has_order = strcmp(key, "fortran_order") == 0 && ((h->by_columns = take(p, "True")) || take(p, "False"));
            if (!has_order) return damaged(p);
        }
    }
    if (status == SUCCESS && h->element.count > MAX_SLOTS) return too_large(p);
    if (status == SUCCESS && !(has_shape && has_order && h->element.count))
        return fault("%s is damaged: its header lacks the type, the order or the shape", p->path);
    return status;
}

exit_status read_npy_header(const char *path, FILE *file, npy_header *h) {
    unsigned char start[MAGIC_BYTES + 2] = "";
    uint32_t length = 0;
    if (fread(start, sizeof start, 1, file) != 1 || memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return fault("%s is not a .npy file%s", path,
                     memcmp(start, "PK", 2) == 0 ? " but an archive; save one array, with numpy.save" : "");
    if (start[MAGIC_BYTES] < 1 || start[MAGIC_BYTES] > 3)
        return fault("%s is of version %d of the format, which is unknown", path, start[MAGIC_BYTES]);
    if (fread(&length, start[MAGIC_BYTES] == 1 ? 2 : 4, 1, file) != 1 || length > MAX_HEADER_BYTES)
        return fault("%s is damaged: its header is cut short, or longer than 1 MiB", path);
    char *text = allocate((size_t)length + 1, 1);
    exit_status status = fread(text, 1, length, file) == length ? take_dict(&(parser){path, text}, h)
                                                                : fault("%s is damaged: its header is cut short", path);
    free(text);
    return status;
}

/* The oldest version that can hold the header: 2 for a long one, and 3 for UTF-8. */
static int version_for(const char *header) {
    for (const char *c = header; *c; c++)
        if ((unsigned char)*c > 127) return 3;
    return strlen(header) + HEADER_ALIGNMENT > UINT16_MAX ? 2 : 1;
}

void write_npy(FILE *file, const array *a) {
    char shape[SUBSCRIPTS_TEXT_BYTES] = "";
    for (int axis = 0; axis < a->shape.rank; axis++)
        snprintf(shape + strlen(shape), NUMBER_TEXT_BYTES, "%lld,", (long long)a->shape.extents[axis]);
    const char *quote = a->record ? "" : "'";
    char *header = formatted("{'descr': %s%s%s, 'fortran_order': False, 'shape': (%s), }", quote,
                             a->record ? a->record->dtype : CODES[a->type], quote, shape);
    int version = version_for(header);
    size_t length_bytes = version == 1 ? 2 : 4, before = MAGIC_BYTES + 2 + length_bytes;
    uint32_t length = (uint32_t)(((before + strlen(header)) / HEADER_ALIGNMENT + 1) * HEADER_ALIGNMENT - before);
    fprintf(file, "%s%c%c", MAGIC, version, 0);
    fwrite(&length, length_bytes, 1, file);
    fprintf(file, "%-*s\n", (int)length - 1, header);
    fwrite(a->data, 1, array_bytes(a), file);
    free(header);
}
