/* Arrays on the host: reading them from a directive, making them up, and comparing them. */
#include "runner.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *element(const value *v, size_t index) { return (char *)v->data + index * gk_type_size(v->type); }

gk_type written_type(const char *text) {
    for (gk_type type = GK_BOOL; type <= GK_DOUBLE; type++) {
        size_t length = strlen(gk_type_text(type));
        if (strncmp(text, gk_type_text(type), length) == 0 && text[length] == ':') return type;
    }
    return GK_NO_TYPE;
}

value new_value(gk_type type, gk_shape shape) {
    value v = {type, shape, 1};
    for (int axis = 0; axis < shape.rank; axis++) v.count *= (size_t)shape.extents[axis];
    v.data = allocate(v.count, gk_type_size(type));
    return v;
}

static bool parse_number(const char **at, value *v) {
    char *end = NULL;
    union {
        double real;
        int64_t integer;
        uint64_t bits;
    } number;
    gk_type from = v->type >= GK_HALF ? GK_DOUBLE : **at == '-' ? GK_LONG : GK_ULONG;
    if (from == GK_DOUBLE) number.real = strtod(*at, &end);
    if (from == GK_LONG) number.integer = strtoll(*at, &end, 0);
    if (from == GK_ULONG) number.bits = strtoull(*at, &end, 0);
    bool found = end != *at;
    *at = end;
    return found && gk_convert(v->type, element(v, v->count++), from, &number, 1) == 1;
}

static bool parse_item(const char **at, value *v, int depth) {
    if (**at != '[') return parse_number(at, v);
    if (depth == GK_MAX_RANK) return false;
    if (depth == v->shape.rank) v->shape.rank++;
    int64_t count = 0;
    for (++*at; *(*at += strspn(*at, ", \r\n")) != ']'; count++)
        if (!parse_item(at, v, depth + 1)) return false;
    v->shape.extents[depth] = count;
    ++*at;
    return true;
}

bool parse_value(const char *text, gk_type type, value *v) {
    if (written_type(text)) text = strchr(text, ':') + 1;
    *v = (value){type, .data = allocate(strlen(text), gk_type_size(type))};
    if (!parse_item(&text, v, 0) || *text) return false;
    size_t count = 1;
    for (int axis = 0; axis < v->shape.rank; axis++) count *= (size_t)v->shape.extents[axis];
    return count == v->count;
}

/* Small whole numbers, so that floating sums are exact in any order. */
void fill_random(value *v, uint64_t seed) {
    bool is_unsigned = v->type == GK_UCHAR || v->type == GK_USHORT || v->type == GK_UINT || v->type == GK_ULONG;
    for (size_t i = 0; i < v->count; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        int64_t number = v->type == GK_BOOL ? (int64_t)(seed >> 63) : (int64_t)(seed >> 60) - (is_unsigned ? 0 : 8);
        gk_convert(v->type, element(v, i), GK_LONG, &number, 1);
    }
}

static double real_of(gk_type type, const void *data) {
    double real = 0;
    gk_convert(GK_DOUBLE, &real, type, data, 1);
    return real;
}

static bool same(gk_type type, const void *actual, const void *expected, bool roughly) {
    if (memcmp(actual, expected, gk_type_size(type)) == 0) return true;
    if (type < GK_HALF) return false;
    double a = real_of(type, actual), b = real_of(type, expected);
    double tolerance = type == GK_DOUBLE ? 1e-12 : type == GK_FLOAT ? 1e-5 : 2e-3;
    return (isnan(a) && isnan(b)) || (roughly && isfinite(b) && fabs(a - b) <= tolerance * fmax(1, fabs(b)));
}

static void number_text(gk_type type, const void *data, char text[32]) {
    int64_t integer = 0;
    if (type >= GK_HALF)
        snprintf(text, 32, "%.17g", real_of(type, data));
    else if (gk_convert(GK_LONG, &integer, type, data, 1))
        snprintf(text, 32, "%" PRId64, integer);
    else
        snprintf(text, 32, "%" PRIu64, *(const uint64_t *)data);
}

const char *value_difference(const value *actual, const value *expected, bool roughly) {
    static char text[512];
    if (expected->shape.rank && actual->count != expected->count) {
        snprintf(text, sizeof text, " has %zu elements, not %zu", actual->count, expected->count);
        return text;
    }
    size_t length = 0;
    for (size_t i = 0; i < actual->count && length < sizeof text - 128; i++) {
        const void *wanted = element(expected, expected->shape.rank ? i : 0);
        char got_text[32], wanted_text[32];
        if (same(actual->type, element(actual, i), wanted, roughly)) continue;
        number_text(actual->type, element(actual, i), got_text);
        number_text(actual->type, wanted, wanted_text);
        length += (size_t)snprintf(text + length, 128, " [%zu] is %s, not %s;", i, got_text, wanted_text);
    }
    return length ? text : NULL;
}
