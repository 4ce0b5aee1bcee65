/* The language's types and scalar arithmetic, written from its manual. */
#include "model.h"

#include <math.h>
#include <string.h>

static const int BITS[] = {8, 8, 8, 16, 16, 32, 32, 32, 64, 64, 16, 32, 64};

bool is_signed(base b) { return b == CHAR || b == SHORT || b == INT || b == ISIZE || b == LONG; }
int bits_of(base b) { return BITS[b]; }
base promoted(base b) { return b < INT ? INT : b == HALF ? FLOAT : b; }

base lane_base(type t, int lane) {
    return t.base == AFFINE ? UINT : t.base != MIXED ? t.base : lane == 0 ? CHAR : lane == 1 ? FLOAT : USHORT;
}

base common(base a, base b) {
    if ((a == ISIZE && b == UINT) || (a == UINT && b == ISIZE)) return LONG;
    return promoted(a > b ? a : b);
}

base operand_base(op o, base a, base b) {
    if (o == BOTH || o == EITHER || o == NOT) return BOOL;
    if (o == LEFT && a == ISIZE) return LONG;
    return o == LEFT || o == RIGHT || o == ROTL ? promoted(a) : common(a, b);
}

base result_base(op o, base a, base b) {
    if ((o >= LESS && o <= EITHER) || o == NOT || o == ISNAN || o == ISINF) return BOOL;
    if (o == BITCAST) return a == FLOAT ? UINT : a == DOUBLE ? LONG : bits_of(a) == 32 ? FLOAT : DOUBLE;
    return o == POPCOUNT || o == CLZ ? INT : operand_base(o, a, b);
}

static int64_t wrapped(uint64_t x, base b) {
    int spare = 64 - bits_of(b);
    return is_signed(b) ? (int64_t)(x << spare) >> spare : (int64_t)(x << spare >> spare);
}

static double half_step(double x) { return ldexp(1, (fabs(x) < 0x1p-14 ? -14 : ilogb(x)) - 10); }

static double rounded(double x, base b) {
    if (b != HALF || !isfinite(x)) return b == DOUBLE ? x : (float)x;
    x = nearbyint(x / half_step(x)) * half_step(x);
    return fabs(x) > 65504 ? x * INFINITY : x;
}

static int64_t saturated(double x, base b) {
    int bits = bits_of(b) - is_signed(b);
    if (isnan(x)) return 0;
    if (x >= ldexp(1, bits)) return (int64_t)(UINT64_MAX >> (64 - bits));
    if (!is_signed(b)) return x < 0 ? 0 : (int64_t)(uint64_t)x;
    return (int64_t)fmax(x, -ldexp(1, bits));
}

number convert(number x, base from, base to) {
    if (from == to) return x;
    if (to == BOOL) return (number){.i = is_floating(from) ? x.f != 0 : x.i != 0};
    if (is_floating(from)) return is_floating(to) ? (number){.f = rounded(x.f, to)} : (number){.i = saturated(x.f, to)};
    if (!is_floating(to)) return (number){.i = wrapped((uint64_t)x.i, to)};
    if (to == DOUBLE) return (number){.f = from == ULONG ? (double)(uint64_t)x.i : (double)x.i};
    return (number){.f = rounded(from == ULONG ? (float)(uint64_t)x.i : (float)x.i, to)};
}

static number truth(op o, bool less, bool equal, bool greater) {
    const bool answers[] = {less, less || equal, greater, greater || equal, equal, !equal};
    return (number){.i = answers[o - LESS]};
}

/* Rounding twice is harmless here: a double has more than twice a float's digits. */
static double floating(op o, double a, double b) {
    switch (o) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case NEGATE: return -a;
    case MIN: return isnan(a) || a < b ? a : b;
    case MAX: return isnan(a) || a > b ? a : b;
    case ABS: return fabs(a);
    case SQRT: return sqrt(a);
    case FLOOR: return floor(a);
    case CEIL: return ceil(a);
    case ROUND: return round(a);
    default: return trunc(a);
    }
}

static number operate_on_floats(op o, base t, number a, number b, verdict *v) {
    if (o >= LESS && o <= UNEQUAL) return truth(o, (a.f < b.f), a.f == b.f, (a.f > b.f));
    if (o == ISNAN || o == ISINF) return (number){.i = o == ISNAN ? isnan(a.f) != 0 : isinf(a.f) != 0};
    /* Neither the bits of a NaN nor the order of the two zeros is fixed. */
    if (o == BITCAST ? isnan(a.f) : (o == MIN || o == MAX) && a.f == b.f && a.i != b.i) *v = UNSPECIFIED;
    if (o != BITCAST) return (number){.f = rounded(floating(o, a.f, b.f), t)};
    pack(scalar(t), (value){{a}}, (unsigned char *)&a);
    return (number){.i = t == FLOAT ? wrapped((uint64_t)a.i, UINT) : a.i};
}

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 unsigned_wide;

static wide integer(op o, int bits, wide a, wide b) {
    uint64_t raw = (uint64_t)a & UINT64_MAX >> (64 - bits);
    int by = (int)(b & (bits - 1));
    switch (o) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return (wide)((unsigned_wide)a * (unsigned_wide)b);
    case MULHI: return (wide)((unsigned_wide)a * (unsigned_wide)b >> bits);
    case DIVIDE: return b ? a / b : a;
    case REMAINDER: return b ? a % b : 0;
    case AND:
    case BOTH: return a & b;
    case OR:
    case EITHER: return a | b;
    case XOR: return a ^ b;
    case LEFT: return raw << by;
    case RIGHT: return a >> by;
    case ROTL: return by ? raw << by | raw >> (bits - by) : raw;
    case NEGATE: return -a;
    case INVERT: return ~a;
    case NOT: return !a;
    case MIN: return a < b ? a : b;
    case MAX: return a > b ? a : b;
    case ABS: return a < 0 ? -a : a;
    case POPCOUNT: return __builtin_popcountll(raw);
    default: return raw ? __builtin_clzll(raw) - (64 - bits) : bits;
    }
}

number operate(op o, base t, number a, number b, verdict *v) {
    if (is_floating(t)) return operate_on_floats(o, t, a, b, v);
    if (o == BITCAST) {
        float narrow = 0;
        memcpy(&narrow, &a, sizeof narrow);
        return bits_of(t) == 32 ? (number){.f = narrow} : a;
    }
    wide x = t == ULONG ? (wide)(uint64_t)a.i : a.i, y = t == ULONG ? (wide)(uint64_t)b.i : b.i;
    if (o >= LESS && o <= UNEQUAL) return truth(o, (x < y), x == y, (x > y));
    wide exact = integer(o, bits_of(t), x, y);
    number result = {.i = wrapped((uint64_t)exact, t)};
    bool overflows = is_signed(t) && exact != result.i && (o <= DIVIDE || o == NEGATE || o == ABS);
    if (o == REMAINDER && y == -1) overflows = wrapped((uint64_t)-x, t) != -x;
    if ((overflows || ((o == DIVIDE || o == REMAINDER) && !y)) && *v == DEFINED) *v = MENDABLE;
    return result;
}

size_t size_of(type t) { return t.base == MIXED ? 12 : (size_t)(t.lanes * bits_of(lane_base(t, 0)) / 8); }

static uint16_t half_bits(double x) {
    int sign = signbit(x) ? 0x8000 : 0;
    if (!isfinite(x)) return (uint16_t)(isnan(x) ? 0x7e00 : sign | 0x7c00);
    return (uint16_t)(sign | (((ilogb(half_step(x)) + 24) << 10) + (int)(fabs(x) / half_step(x))));
}

void pack(type t, value v, unsigned char *bytes) {
    for (int i = 0; i < t.lanes; i++) {
        base b = lane_base(t, i);
        float narrow = b == FLOAT ? (float)v.lane[i].f : 0;
        number lane = b == HALF ? (number){.i = half_bits(v.lane[i].f)} : v.lane[i];
        memcpy(bytes + (size_t)i * size_of(t) / (size_t)t.lanes, b == FLOAT ? (void *)&narrow : &lane,
               (size_t)bits_of(b) / 8);
    }
}
