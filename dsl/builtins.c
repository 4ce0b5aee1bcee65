/* The tables of built-in functions and constants, and the functions' values on the host. */
#include "dsl/builtins.h"

#include <float.h>
#include <math.h>
#include <string.h>

static double reciprocal_root(double x) { return 1 / sqrt(x); }

const gki_builtin_row gki_builtins[GKI_BUILTIN_COUNT] = {
    {"", 0, 0, GKI_RULE_NONE, 0, NULL, NULL},
    {"", 0, 0, GKI_RULE_NONE, 0, NULL, NULL},
#define BUILTIN(id, name, fewest, most, rule, effects) {name, fewest, most, GKI_RULE_##rule, effects, NULL, NULL},
#define MATH1(id, name, host) {name, 1, 1, GKI_RULE_MATH, 0, host, NULL},
#define MATH2(id, name, host) {name, 2, 2, GKI_RULE_MATH, 0, NULL, host},
#include "dsl/builtins.def"
};

gki_builtin gki_builtin_named(const char *name, size_t arguments) {
    gki_builtin found = GKI_NO_BUILTIN;
    for (int id = GKI_CONSTRUCT + 1; id < GKI_BUILTIN_COUNT; id++) {
        const gki_builtin_row *row = &gki_builtins[id];
        if (row->name[0] != name[0]) continue;
        size_t length = strlen(row->name);
        if (strncmp(name, row->name, length) != 0) continue;
        if (name[length] && (row->rule != GKI_RULE_MATH || strcmp(name + length, "f") != 0)) continue;
        if (arguments >= row->fewest && arguments <= row->most) return (gki_builtin)id;
        if (!found) found = (gki_builtin)id;
    }
    return found;
}

bool gki_can_fold(gki_builtin builtin) {
    gki_rule rule = gki_builtins[builtin].rule;
    return rule == GKI_RULE_MATH || rule == GKI_RULE_NUMERIC || rule == GKI_RULE_PREDICATE || rule == GKI_RULE_BITS;
}

static gki_value apply(gki_operator op, const gki_type *type, gki_value a, gki_value b) {
    gki_value result;
    gki_apply_binary(op, type, a, b, &result);
    return result;
}

/* min for GKI_LT and max for GKI_GT. A NaN wins. */
static gki_value pick(gki_operator op, const gki_type *type, gki_value a, gki_value b) {
    return apply(op, type, a, b).integer || apply(GKI_NE, type, a, a).integer ? a : b;
}

static uint64_t high_product(const gki_type *type, uint64_t a, uint64_t b) {
    if (type->size == 4) return a * b >> 32;
    uint64_t middle = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    uint64_t carry = ((uint32_t)a * (b >> 32) + (uint32_t)middle) >> 32;
    uint64_t high = (a >> 32) * (b >> 32) + (middle >> 32) + carry;
    return gki_is_unsigned(type) ? high : high - (a >> 63 ? b : 0) - (b >> 63 ? a : 0);
}

static gki_value fold_bits(gki_builtin builtin, const gki_type *type, const gki_value arguments[]) {
    unsigned width = 8 * (unsigned)type->size;
    uint64_t all = (uint64_t)arguments[0].integer, bits = width == 32 ? (uint32_t)all : all;
    if (builtin == GKI_POPCOUNT) return gki_integer_value(__builtin_popcountll(bits));
    if (builtin == GKI_CLZ) return gki_integer_value(bits ? __builtin_clzll(bits) + width - 64 : width);
    uint64_t other = (uint64_t)arguments[1].integer;
    unsigned count = other % width;
    bits = builtin == GKI_MULHI ? high_product(type, all, other) : bits << count | bits >> (width - count) % width;
    return gki_convert_value(gki_integer_value((int64_t)bits), gki_scalar(GK_ULONG), type);
}

gki_value gki_fold_builtin(gki_builtin builtin, const gki_type *type, const gki_value arguments[]) {
    const gki_builtin_row *row = &gki_builtins[builtin];
    const gki_value *x = arguments, zero = {0};
    if (row->rule == GKI_RULE_BITS) return fold_bits(builtin, type, x);
    switch (builtin) {
    case GKI_OPAQUE: return x[0];
    case GKI_ISNAN: return gki_integer_value(isnan(x[0].real) != 0);
    case GKI_ISINF: return gki_integer_value(isinf(x[0].real) != 0);
    case GKI_MIN: return pick(GKI_LT, type, x[0], x[1]);
    case GKI_MAX: return pick(GKI_GT, type, x[0], x[1]);
    case GKI_CLAMP: return pick(GKI_LT, type, pick(GKI_GT, type, x[0], x[1]), x[2]);
    case GKI_MIX: return apply(GKI_ADD, type, x[0], apply(GKI_MUL, type, apply(GKI_SUB, type, x[1], x[0]), x[2]));
    case GKI_ABS:
        if (gki_is_floating(type)) return gki_real_value(fabs(x[0].real));
        return apply(GKI_LT, type, x[0], zero).integer ? apply(GKI_SUB, type, zero, x[0]) : x[0];
    case GKI_FMA:
        if (type->scalar == GK_FLOAT) return gki_real_value(fmaf((float)x[0].real, (float)x[1].real, (float)x[2].real));
        return gki_real_value(fma(x[0].real, x[1].real, x[2].real));
    default: break;
    }
    double exact = row->fold1 ? row->fold1(x[0].real) : row->fold2(x[0].real, x[1].real);
    return gki_convert_value(gki_real_value(exact), gki_scalar(GK_DOUBLE), type);
}

static const gki_constant CONSTANTS[] = {
    {"pi", GKI_UNSIZED, {.real = 3.14159265358979323846}},
    {"INFINITY", GK_FLOAT, {.real = INFINITY}},
    {"NAN", GK_FLOAT, {.real = NAN}},
    {"FLT_MAX", GK_FLOAT, {.real = FLT_MAX}},
    {"FLT_MIN", GK_FLOAT, {.real = FLT_MIN}},
    {"FLT_EPSILON", GK_FLOAT, {.real = FLT_EPSILON}},
    {"DBL_MAX", GK_DOUBLE, {.real = DBL_MAX}},
    {"DBL_MIN", GK_DOUBLE, {.real = DBL_MIN}},
    {"DBL_EPSILON", GK_DOUBLE, {.real = DBL_EPSILON}},
    {"CHAR_MAX", GK_INT, {INT8_MAX}},
    {"CHAR_MIN", GK_INT, {INT8_MIN}},
    {"UCHAR_MAX", GK_INT, {UINT8_MAX}},
    {"SHRT_MAX", GK_INT, {INT16_MAX}},
    {"SHRT_MIN", GK_INT, {INT16_MIN}},
    {"USHRT_MAX", GK_INT, {UINT16_MAX}},
    {"INT_MAX", GK_INT, {INT32_MAX}},
    {"INT_MIN", GK_INT, {INT32_MIN}},
    {"UINT_MAX", GK_UINT, {UINT32_MAX}},
    {"LONG_MAX", GK_LONG, {INT64_MAX}},
    {"LONG_MIN", GK_LONG, {INT64_MIN}},
    {"ULONG_MAX", GK_ULONG, {-1}},
};

const gki_constant *gki_constant_named(const char *name) {
    for (size_t i = 0; i < sizeof CONSTANTS / sizeof CONSTANTS[0]; i++)
        if (CONSTANTS[i].name[0] == name[0] && strcmp(CONSTANTS[i].name, name) == 0) return &CONSTANTS[i];
    return NULL;
}
