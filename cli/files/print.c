/* Printing arrays. A large one shows only the ends of each axis. */
#include "array.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LARGEST_WHOLE = 1000, SHOWN_AT_EACH_END = 3 };

static void real_text(gk_type type, double value, char text[NUMBER_TEXT_BYTES]) {
    for (int digits = type == GK_DOUBLE ? 15 : type == GK_FLOAT ? 6 : 3; digits <= 17; digits++) {
        double back = 0, stored = 0;
        snprintf(text, NUMBER_TEXT_BYTES, "%.*g", digits, isnan(value) ? NAN : value);
        if (digits == 17) return;
        back = strtod(text, NULL);
        gk_convert(type, &stored, GK_DOUBLE, &back, 1);
        gk_convert(GK_DOUBLE, &back, type, &stored, 1);
        if (back == value || isnan(value)) return;
    }
}

void scalar_text(gk_type type, const void *scalar, char text[NUMBER_TEXT_BYTES]) {
    union {
        double real;
        int64_t integer;
        uint64_t bits;
    } value = {0};
    gk_convert(type >= GK_HALF ? GK_DOUBLE : type == GK_ULONG ? GK_ULONG : GK_LONG, &value, type, scalar, 1);
    if (type >= GK_HALF)
        real_text(type, value.real, text);
    else if (type == GK_BOOL)
        snprintf(text, NUMBER_TEXT_BYTES, "%s", value.integer ? "true" : "false");
    else if (type == GK_ULONG)
        snprintf(text, NUMBER_TEXT_BYTES, "%" PRIu64, value.bits);
    else
        snprintf(text, NUMBER_TEXT_BYTES, "%" PRId64, value.integer);
}

void subscripts_text(gk_shape shape, size_t index, char text[SUBSCRIPTS_TEXT_BYTES]) {
    size_t stride = array_count(&(array){.shape = shape}), used = 0;
    text[0] = '\0';
    for (int axis = 0; axis < shape.rank; axis++) {
        stride /= (size_t)shape.extents[axis];
        used += (size_t)snprintf(text + used, SUBSCRIPTS_TEXT_BYTES - used, "[%zu]",
                                 index / stride % (size_t)shape.extents[axis]);
    }
}

static bool is_abridged(const array *a) { return array_count(a) * scalars_in(a->record) > LARGEST_WHOLE; }

static void print_element(const array *a, size_t index) {
    char text[NUMBER_TEXT_BYTES];
    const record *r = a->record;
    for (size_t i = 0; i < scalars_in(r); i++) {
        gk_type type = GK_NO_TYPE;
        const void *scalar = scalar_at(a, index * scalars_in(r) + i, &type);
        scalar_text(type, scalar, text);
        if (r) printf("%s%s: ", i ? ", " : "{", r->slots[i].name);
        fputs(text, stdout);
    }
    if (r) putchar('}');
}

static void print_axis(const array *a, int axis, size_t row, int margin) {
    if (axis == a->shape.rank) {
        print_element(a, row);
        return;
    }
    size_t extent = (size_t)a->shape.extents[axis];
    bool abridged = (is_abridged(a) || !array_count(a)) && extent > (size_t)2 * SHOWN_AT_EACH_END;
    bool has_lines = axis + 1 < a->shape.rank || a->record;
    putchar('[');
    for (size_t i = 0; i < extent; i++) {
        if (i && has_lines) printf(",\n%*s", margin + axis + 1, "");
        if (i && !has_lines) fputs(", ", stdout);
        if (abridged && i == SHOWN_AT_EACH_END) {
            fputs("...", stdout);
            i = extent - SHOWN_AT_EACH_END - 1;
        } else {
            print_axis(a, axis + 1, row * extent + i, margin);
        }
    }
    putchar(']');
}

void print_array(const char *name, const array *a) {
    int margin = 0;
    if (name || is_abridged(a)) {
        margin = printf("%s %s", gk_type_text(a->type), name ? name : "result");
        for (int axis = 0; axis < a->shape.rank; axis++) margin += printf("[%" PRId64 "]", a->shape.extents[axis]);
        margin += printf(" = ");
    }
    print_axis(a, 0, 0, margin);
    putchar('\n');
}
