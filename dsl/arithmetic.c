/* Scalar arithmetic. Integers are computed unsigned, where C defines every result, and then narrowed. */
#include "dsl/arithmetic.h"

#include <math.h>
#include <string.h>

static const char OVERFLOWS[] = "signed overflow";

static int64_t narrow(uint64_t bits, const gki_type *type) {
    unsigned spare = 64 - 8 * (unsigned)type->size;
    return gki_is_unsigned(type) ? (int64_t)(bits << spare >> spare) : (int64_t)(bits << spare) >> spare;
}

gki_value gki_extreme(const gki_type *type, bool greatest) {
    if (gki_is_floating(type)) return gki_real_value(greatest ? INFINITY : -INFINITY);
    if (type->scalar == GK_BOOL) return gki_integer_value(greatest);
    uint64_t least = gki_is_unsigned(type) ? 0 : (uint64_t)1 << (8 * type->size - 1);
    return gki_integer_value(narrow(greatest ? ~least : least, type));
}

static gki_value saturate(double real, const gki_type *to) {
    double end = ldexp(1, 8 * (int)to->size - !gki_is_unsigned(to));
    if (isnan(real)) return gki_integer_value(0);
    if (real >= end) return gki_extreme(to, true);
    if (real <= (gki_is_unsigned(to) ? 0 : -end)) return gki_extreme(to, false);
    return gki_integer_value(to->scalar == GK_ULONG ? (int64_t)(uint64_t)real : (int64_t)real);
}

/* To nearest and even, at the 11 bits and the range of a half. */
static double round_to_half(double real) {
    int exponent = 0;
    if (!isfinite(real)) return real;
    frexp(real, &exponent);
    double unit = ldexp(1, exponent < -13 ? -24 : exponent - 11), rounded = nearbyint(real / unit) * unit;
    return fabs(rounded) > 65504 ? copysign(INFINITY, real) : rounded;
}

gki_value gki_convert_value(gki_value value, const gki_type *from, const gki_type *to) {
    if (from == to) return value;
    bool floating = gki_is_floating(from);
    if (to->scalar == GK_BOOL) return gki_integer_value(floating ? value.real != 0 : value.integer != 0);
    if (!gki_is_floating(to))
        return floating ? saturate(value.real, to) : gki_integer_value(narrow((uint64_t)value.integer, to));
    uint64_t bits = (uint64_t)value.integer;
    bool huge = from->scalar == GK_ULONG;
    if (to->size == 8) return floating ? value : gki_real_value(huge ? (double)bits : (double)value.integer);
    float single = floating ? (float)value.real : huge ? (float)bits : (float)value.integer;
    return gki_real_value(to->scalar == GK_HALF ? round_to_half(single) : single);
}

bool gki_can_hold(gki_value value, const gki_type *from, const gki_type *to) {
    if (gki_is_floating(to) || to->scalar == GK_BOOL) return true;
    gki_value held = gki_convert_value(value, from, to);
    if (gki_is_floating(from))
        return gki_convert_value(held, to, gki_scalar(GK_DOUBLE)).real == value.real &&
               value.real < ldexp(1, 64 - !gki_is_unsigned(to));
    return held.integer == value.integer && (value.integer >= 0 || gki_is_unsigned(from) == gki_is_unsigned(to));
}

static bool compare(gki_operator op, bool less, bool equal, bool greater) {
    switch (op) {
    case GKI_EQ: return equal;
    case GKI_NE: return !equal;
    case GKI_LT: return less;
    case GKI_LE: return less || equal;
    case GKI_GT: return greater;
    default: return greater || equal;
    }
}

/* A double has over twice a float's digits, so rounding its result again gives the float's own result. */
static gki_value apply_floating(gki_operator op, const gki_type *type, double a, double b) {
    if (gki_operators[op].class == GKI_COMPARISON) return gki_integer_value(compare(op, (a < b), a == b, (a > b)));
    double result = op == GKI_ADD ? a + b : op == GKI_SUB ? a - b : op == GKI_MUL ? a * b : a / b;
    return gki_real_value(type->scalar == GK_FLOAT ? (float)result : result);
}

static const char *divide(gki_operator op, const gki_type *type, int64_t a, int64_t b, int64_t *result) {
    *result = 0;
    if (b == 0) return "integer division by zero";
    if (gki_is_unsigned(type))
        *result = (int64_t)(op == GKI_DIV ? (uint64_t)a / (uint64_t)b : (uint64_t)a % (uint64_t)b);
    else if (b == -1 && a == gki_extreme(type, false).integer)
        return OVERFLOWS;
    else
        *result = op == GKI_DIV ? a / b : a % b;
    return NULL;
}

static const char *apply_integer(gki_operator op, const gki_type *type, int64_t a, int64_t b, int64_t *result) {
    bool is_unsigned = gki_is_unsigned(type), overflow = false;
    unsigned count = (unsigned)b & (8 * (unsigned)type->size - 1);
    int64_t wide = 0;
    switch (op) {
    case GKI_ADD: overflow = __builtin_add_overflow(a, b, &wide); break;
    case GKI_SUB: overflow = __builtin_sub_overflow(a, b, &wide); break;
    case GKI_MUL: overflow = __builtin_mul_overflow(a, b, &wide); break;
    case GKI_DIV:
    case GKI_MOD: return divide(op, type, a, b, result);
    case GKI_BIT_AND: wide = a & b; break;
    case GKI_BIT_OR: wide = a | b; break;
    case GKI_BIT_XOR: wide = a ^ b; break;
    case GKI_SHL: wide = narrow((uint64_t)a << count, type); break;
    case GKI_SHR: wide = is_unsigned ? (int64_t)((uint64_t)a >> count) : a >> count; break;
    default: {
        bool less = is_unsigned ? (uint64_t)a < (uint64_t)b : a < b;
        wide = compare(op, less, a == b, !less && a != b);
    }
    }
    *result = narrow((uint64_t)wide, type);
    return !is_unsigned && (overflow || *result != wide) ? OVERFLOWS : NULL;
}

const char *gki_apply_binary(gki_operator op, const gki_type *type, gki_value a, gki_value b, gki_value *result) {
    if (!gki_is_floating(type)) return apply_integer(op, type, a.integer, b.integer, &result->integer);
    *result = apply_floating(op, type, a.real, b.real);
    return NULL;
}

const char *gki_apply_unary(gki_operator op, const gki_type *type, gki_value a, gki_value *result) {
    *result = a;
    if (op == GKI_NOT) result->integer = !gki_convert_value(a, type, gki_scalar(GK_BOOL)).integer;
    if (op == GKI_BIT_NOT) result->integer = narrow(~(uint64_t)a.integer, type);
    if (op != GKI_NEG) return NULL;
    if (!gki_is_floating(type)) return apply_integer(GKI_SUB, type, 0, a.integer, &result->integer);
    result->real = -a.real;
    return NULL;
}

static double widen_half(unsigned bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

int64_t gki_half_bits(double value) {
    int exponent = 0;
    double magnitude = fabs(value), fraction = frexp(magnitude, &exponent);
    int64_t sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value)) return isnan(value) ? 0x7e00 : sign | 0x7c00;
    if (magnitude < 0x1p-14) return sign | (int64_t)ldexp(magnitude, 24);
    return sign | (int64_t)(exponent + 14) << 10 | ((int64_t)ldexp(fraction, 11) - 1024);
}

/* Every device is little-endian, so an integer's first bytes are its low ones. */
gki_value gki_load_value(const void *memory, const gki_type *type) {
    gki_value value = {0};
    float single = 0;
    memcpy(type->scalar == GK_FLOAT ? (void *)&single : &value, memory, type->size);
    if (type->scalar == GK_FLOAT) return gki_real_value(single);
    if (type->scalar == GK_HALF) return gki_real_value(widen_half((unsigned)value.integer));
    return gki_is_floating(type) ? value : gki_integer_value(narrow((uint64_t)value.integer, type));
}

void gki_store_value(void *memory, const gki_type *type, gki_value value) {
    if (type->scalar == GK_FLOAT) {
        float single = (float)value.real;
        memcpy(memory, &single, sizeof single);
    } else {
        if (type->scalar == GK_HALF) value.integer = gki_half_bits(value.real);
        memcpy(memory, &value, type->size);
    }
}

/* Whole files and frames go between float and double, so that has a loop of its own. */
static size_t change_width(gk_type to_type, char *to, const char *from, size_t count) {
    float narrow_value = 0;
    double wide_value = 0;
    for (size_t i = 0; to_type == GK_FLOAT && i < count; i++) {
        memcpy(&wide_value, from + i * sizeof(double), sizeof(double));
        narrow_value = (float)wide_value;
        memcpy(to + i * sizeof(float), &narrow_value, sizeof(float));
    }
    for (size_t i = 0; to_type == GK_DOUBLE && i < count; i++) {
        memcpy(&narrow_value, from + i * sizeof(float), sizeof(float));
        wide_value = narrow_value;
        memcpy(to + i * sizeof(double), &wide_value, sizeof(double));
    }
    return count;
}

size_t gk_convert(gk_type to_type, void *to, gk_type from_type, const void *from, size_t count) {
    if (to_type < GK_BOOL || to_type > GK_DOUBLE || from_type < GK_BOOL || from_type > GK_DOUBLE || !to || !from)
        return 0;
    if (to_type >= GK_FLOAT && from_type >= GK_FLOAT && to_type != from_type)
        return change_width(to_type, to, from, count);
    const gki_type *source = gki_scalar(from_type), *target = gki_scalar(to_type);
    for (size_t i = 0; i < count; i++) {
        gki_value value = gki_load_value((const char *)from + i * source->size, source);
        if (!gki_can_hold(value, source, target)) return i;
        gki_store_value((char *)to + i * target->size, target, gki_convert_value(value, source, target));
    }
    return count;
}
