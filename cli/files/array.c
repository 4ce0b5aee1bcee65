/* Host arrays: making and converting them. */
#include "array.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

/* Saturates, so that an absurd shape is refused as too large for memory. */
size_t array_count(const array *a) {
    size_t count = 1;
    for (int axis = 0; axis < a->shape.rank; axis++)
        if (__builtin_mul_overflow(count, (size_t)a->shape.extents[axis], &count)) count = SIZE_MAX;
    return count;
}

size_t array_bytes(const array *a) { return array_count(a) * gk_type_size(a->type); }

/* Faults on small pages would cost more than reading a file does. */
array new_array(gk_type type, gk_shape shape, const record *r) {
    array a = {type, shape, NULL, r};
    double wanted = (double)array_count(&a) * (double)gk_type_size(type);
    size_t page = wanted < 2 * HUGE_PAGE_BYTES ? PAGE_BYTES : HUGE_PAGE_BYTES;
    size_t bytes = (array_bytes(&a) / page + 1) * page;
    a.data = must_have(wanted < 0x1p62 ? aligned_alloc(page, bytes) : NULL, wanted);
    if (page == HUGE_PAGE_BYTES) madvise(a.data, bytes, MADV_HUGEPAGE);
    if (r) memset(a.data, 0, bytes);
    return a;
}

bool is_on_pages(const array *a) { return a->data && array_count(a) && (uintptr_t)a->data % PAGE_BYTES == 0; }

size_t scalars_in(const record *r) { return r ? r->count : 1; }

void *scalar_at(const array *a, size_t index, gk_type *type) {
    const record *r = a->record;
    *type = r ? r->slots[index % r->count].type : a->type;
    return (char *)a->data +
           (r ? index / r->count * r->bytes + r->slots[index % r->count].offset : index * gk_type_size(a->type));
}

static size_t convert_to_records(const array *to, const array *from) {
    size_t done = 0, count = array_count(from), size = gk_type_size(from->type);
    for (gk_type type = GK_NO_TYPE; done < count; done++) {
        void *place = scalar_at(to, done, &type);
        if (!gk_convert(type, place, from->type, (const char *)from->data + done * size, 1)) break;
    }
    return done;
}

exit_status shape_of_records(const char *name, const record *r, gk_shape *shape) {
    int64_t last = shape->rank ? shape->extents[shape->rank - 1] : 1;
    if (shape->rank && (size_t)last == r->count && (r->count > 1 || shape->rank > 1))
        shape->rank--;
    else if (r->count > 1 && array_count(&(array){.shape = *shape}))
        return fault("'%s' holds structs of %zu numbers, '%s' to '%s', but its last axis has %lld", name, r->count,
                     r->slots[0].name, r->slots[r->count - 1].name, (long long)last);
    return SUCCESS;
}

exit_status convert_array(const char *name, array *a, gk_type type, const record *r) {
    if (a->type == type) return SUCCESS;
    gk_shape shape = a->shape;
    size_t count = array_count(a);
    if (r && shape_of_records(name, r, &shape) != SUCCESS) return FAULT;
    array converted = new_array(type, shape, r);
    converted.channels = a->channels;
    size_t done = r ? convert_to_records(&converted, a) : gk_convert(type, converted.data, a->type, a->data, count);
    exit_status status = SUCCESS;
    if (done < count) {
        char value[NUMBER_TEXT_BYTES], subscripts[SUBSCRIPTS_TEXT_BYTES];
        scalar_text(a->type, (char *)a->data + done * gk_type_size(a->type), value);
        subscripts_text(a->shape, done, subscripts);
        scalar_at(&converted, done, &type);
        status = fault("%s%s is %s, which %s cannot hold", name, subscripts, value, gk_type_text(type));
    }
    free(a->data);
    *a = converted;
    return status;
}
