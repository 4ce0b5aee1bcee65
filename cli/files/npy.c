/* The elements of a .npy file. Those that already have the wanted layout are read straight into place. All others pass
 * through a small block, where they are swapped, converted and reordered, so the array is in memory only once. */
#include "npy.h"

#include <stdlib.h>
#include <string.h>

/* A block by columns is larger, so that it has several columns to write side by side. */
enum { BLOCK_BYTES = 1 << 20, COLUMNS_BLOCK_BYTES = 8 << 20 };

typedef struct loader {
    const char *path, *name;
    const npy_header *h;
    size_t count; /* of the file's elements */
    bool by_columns;
    slot *targets;       /* for each of the file's slots, the type and the offset that it gets */
    size_t target_bytes; /* that one of the file's elements becomes */
} loader;

static exit_status match_fields(loader *l, const record *to) {
    const record *from = &l->h->element;
    bool *is_given = allocate(to->count, sizeof(bool));
    exit_status status = SUCCESS;
    for (size_t i = 0, k = 0; i < from->count && status == SUCCESS; i++) {
        k = slot_named(to, from->slots[i].name, k);
        if (k == to->count || is_given[k])
            status = fault("%s has the field '%s', but the struct of '%s' has not; its numbers are '%s' to '%s'",
                           l->path, from->slots[i].name, l->name, to->slots[0].name, to->slots[to->count - 1].name);
        else
            l->targets[i] = to->slots[k], is_given[k] = true;
    }
    for (size_t k = 0; k < to->count && status == SUCCESS; k++)
        if (!is_given[k]) status = fault("%s lacks the field '%s' of '%s'", l->path, to->slots[k].name, l->name);
    free(is_given);
    return status;
}

/* Fields that no struct takes become a last axis, of one type. */
static exit_status plan(loader *l, const wanted *w, array *a) {
    const record *from = &l->h->element;
    if (w->record && l->h->has_fields) {
        *a = (array){w->type, l->h->shape, NULL, w->record};
        l->target_bytes = w->record->bytes;
        return match_fields(l, w->record);
    }
    *a = (array){w->type && !w->record ? w->type : from->slots[0].type, l->h->shape};
    if (l->h->has_fields && from->count > 1 && (w->rank == 1 || a->shape.rank == GK_MAX_RANK))
        return fault("%s holds records, with fields such as '%s', but '%s' holds plain numbers", l->path,
                     from->slots[0].name, l->name);
    if (from->count > 1) a->shape.extents[a->shape.rank++] = (int64_t)from->count;
    for (size_t i = 0; i < from->count; i++) {
        if (!w->type && from->slots[i].type != a->type)
            return fault("%s holds records whose fields differ in type; only a parameter with a type can take it",
                         l->path);
        l->targets[i] = (slot){.type = a->type, .offset = i * gk_type_size(a->type)};
    }
    l->target_bytes = from->count * gk_type_size(a->type);
    return SUCCESS;
}

static bool has_wanted_layout(const loader *l) {
    const record *from = &l->h->element;
    for (size_t i = 0; i < from->count; i++)
        if (from->slots[i].type != l->targets[i].type || from->slots[i].offset != l->targets[i].offset) return false;
    return from->bytes == l->target_bytes;
}

/* Inlined for each size, this is one instruction for an element. */
static inline void swap_bytes(unsigned char *first, size_t size, size_t stride, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, first + i * stride, size);
        bits = __builtin_bswap64(bits) >> (64 - 8 * size);
        memcpy(first + i * stride, &bits, size);
    }
}

/* Puts bytes in the host's order, and makes each bool 0 or 1. */
static void make_native(const record *r, unsigned char *elements, size_t count) {
    for (const slot *s = r->slots; s < r->slots + r->count; s++) {
        size_t swapped = s->is_big_endian ? gk_type_size(s->type) : 0, stride = r->bytes;
        unsigned char *first = elements + s->offset;
        for (size_t i = 0, end = s->type == GK_BOOL ? count : 0; i < end; i++)
            if (first[i * stride] > 1) first[i * stride] = 1;
        if (swapped == 2) swap_bytes(first, 2, stride, count);
        if (swapped == 4) swap_bytes(first, 4, stride, count);
        if (swapped == 8) swap_bytes(first, 8, stride, count);
    }
}

/* The row-major place of an element that is at `index` by columns, over the axes from `axis` on. */
static size_t place_of(const gk_shape *shape, int axis, size_t index) {
    size_t place = 0;
    for (; axis < shape->rank - 1; index /= (size_t)shape->extents[axis++])
        place = (place + index % (size_t)shape->extents[axis]) * (size_t)shape->extents[axis + 1];
    return place + index;
}

static exit_status refuse(const loader *l, size_t index, size_t slot_index, const void *scalar) {
    const slot *s = &l->h->element.slots[slot_index];
    char value[NUMBER_TEXT_BYTES], subscripts[SUBSCRIPTS_TEXT_BYTES];
    scalar_text(s->type, scalar, value);
    subscripts_text(l->h->shape, l->by_columns ? place_of(&l->h->shape, 0, index) : index, subscripts);
    return fault("%s: %s%s%s%s is %s, which %s cannot hold", l->path, l->name, subscripts, *s->name ? "." : "", s->name,
                 value, gk_type_text(l->targets[slot_index].type));
}

static exit_status convert_block(const loader *l, size_t first, size_t count, char *to, const char *from) {
    const record *r = &l->h->element;
    if (!l->h->has_fields) {
        size_t done = gk_convert(l->targets[0].type, to, r->slots[0].type, from, count);
        return done < count ? refuse(l, first + done, 0, from + done * r->bytes) : SUCCESS;
    }
    for (size_t i = 0; i < count; i++, from += r->bytes, to += l->target_bytes)
        for (size_t k = 0; k < r->count; k++)
            if (!gk_convert(l->targets[k].type, to + l->targets[k].offset, r->slots[k].type, from + r->slots[k].offset,
                            1))
                return refuse(l, first + i, k, from + r->slots[k].offset);
    return SUCCESS;
}

static void scatter_columns(const loader *l, size_t first, size_t count, char *to, const char *from) {
    const gk_shape *shape = &l->h->shape;
    size_t rows = (size_t)shape->extents[0], columns = l->count / rows, size = l->target_bytes;
    for (size_t start = 0; start < rows && start < count; start++) {
        char *row = to + (first + start) % rows * columns * size;
        for (size_t i = start, column = (first + start) / rows; i < count; i += rows, column++)
            memcpy(row + place_of(shape, 1, column) * size, from + i * size, size);
    }
}

static exit_status cut_short(const loader *l) {
    return fault("%s is cut short: its header promises %zu elements", l->path, l->count);
}

static exit_status read_blocks(const loader *l, FILE *file, char *data) {
    const record *r = &l->h->element;
    size_t most = (l->by_columns ? COLUMNS_BLOCK_BYTES : BLOCK_BYTES) / r->bytes;
    if (most > l->count) most = l->count;
    bool converts = !has_wanted_layout(l);
    char *block = allocate(most, r->bytes),
         *converted = allocate(l->by_columns && converts ? most : 0, l->target_bytes);
    exit_status status = SUCCESS;
    for (size_t first = 0; first < l->count && status == SUCCESS; first += most) {
        size_t count = l->count - first < most ? l->count - first : most;
        if (!read_bytes(file, block, count * r->bytes)) status = cut_short(l);
        make_native(r, (unsigned char *)block, count);
        if (status == SUCCESS && converts)
            status = convert_block(l, first, count, l->by_columns ? converted : data + first * l->target_bytes, block);
        if (l->by_columns) scatter_columns(l, first, count, data, converts ? converted : block);
    }
    free(block);
    free(converted);
    return status;
}

static exit_status read_elements(loader *l, FILE *file, const wanted *w, array *a) {
    const record *r = &l->h->element;
    exit_status status = plan(l, w, a);
    if (status != SUCCESS) return status;
    if (l->count > bytes_left(file) / r->bytes) return cut_short(l);
    *a = new_array(a->type, a->shape, a->record);
    if (l->by_columns || !has_wanted_layout(l))
        status = read_blocks(l, file, a->data);
    else if (read_bytes(file, a->data, array_bytes(a)))
        make_native(r, a->data, l->count);
    else
        status = cut_short(l);
    if (status == SUCCESS && fgetc(file) != EOF)
        return fault("%s goes on after the %zu elements that its header promises; a file holds one array", l->path,
                     l->count);
    return status;
}

exit_status read_npy(const char *path, FILE *file, const wanted *w, array *a) {
    npy_header h = {0};
    exit_status status = read_npy_header(path, file, &h);
    loader l = {path,
                w->name,
                &h,
                array_count(&(array){.shape = h.shape}),
                h.by_columns && h.shape.rank > 1,
                allocate(h.element.count, sizeof(slot))};
    if (status == SUCCESS) status = read_elements(&l, file, w, a);
    free(l.targets);
    free_record(&h.element);
    return status;
}
