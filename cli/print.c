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
        back = strtod(text, NULL);
        gk_convert(type, &stored, GK_DOUBLE, &back, 1);
        gk_convert(GK_DOUBLE, &back, type, &stored, 1);
        if (back == value || isnan(value)) return;
    }
}

void element_text(const array *a, size_t index, char text[NUMBER_TEXT_BYTES]) {
    const char *element = (const char *)a->data + index * gk_type_size(a->type);
    union {
        double real;
        int64_t integer;
        uint64_t bits;
    } value = {0};
    gk_convert(a->type >= GK_HALF ? GK_DOUBLE : a->type == GK_ULONG ? GK_ULONG : GK_LONG, &value, a->type, element, 1);
    if (a->type >= GK_HALF)
        real_text(a->type, value.real, text);
    else if (a->type == GK_BOOL)
        snprintf(text, NUMBER_TEXT_BYTES, "%s", value.integer ? "true" : "false");
    else if (a->type == GK_ULONG)
        snprintf(text, NUMBER_TEXT_BYTES, "%" PRIu64, value.bits);
    else
        snprintf(text, NUMBER_TEXT_BYTES, "%" PRId64, value.integer);
}

void subscripts_text(const array *a, size_t index, char text[SUBSCRIPTS_TEXT_BYTES]) {
    size_t stride = array_count(a), used = 0;
    text[0] = '\0';
    for (int axis = 0; axis < a->shape.rank; axis++) {
        stride /= (size_t)a->shape.extents[axis];
        used += (size_t)snprintf(text + used, SUBSCRIPTS_TEXT_BYTES - used, "[%zu]",
                                 index / stride % (size_t)a->shape.extents[axis]);
    }
}

static void print_axis(const array *a, int axis, size_t row, int margin) {
    char text[NUMBER_TEXT_BYTES];
    if (axis == a->shape.rank) {
        element_text(a, row, text);
        fputs(text, stdout);
        return;
    }
    size_t extent = (size_t)a->shape.extents[axis];
    bool abridged = (array_count(a) > LARGEST_WHOLE || !array_count(a)) && extent > (size_t)2 * SHOWN_AT_EACH_END;
    putchar('[');
    for (size_t i = 0; i < extent; i++) {
        if (i && axis + 1 < a->shape.rank) printf(",\n%*s", margin + axis + 1, "");
        if (i && axis + 1 == a->shape.rank) fputs(", ", stdout);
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
    if (name) {
        margin = printf("%s %s", gk_type_text(a->type), name);
        for (int axis = 0; axis < a->shape.rank; axis++) margin += printf("[%" PRId64 "]", a->shape.extents[axis]);
        margin += printf(" = ");
    }
    print_axis(a, 0, 0, margin);
    putchar('\n');
}
