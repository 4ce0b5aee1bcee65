/* The language's scalar arithmetic where C's differs or is undefined, as dsl/arithmetic.c and builtins.c have it. */

static bool gk_is_defined(gk_run *gk, bool defined, const char *reason) {
    if (!gk->lenient) gk_require(gk, defined, reason);
    return defined;
}

static int32_t gk_int(gk_run *gk, int64_t value) {
    gk_is_defined(gk, value == (int32_t)value, "signed overflow");
    return (int32_t)value;
}

static int64_t gk_add(gk_run *gk, int64_t a, int64_t b) {
    gk_is_defined(gk, !__builtin_add_overflow(a, b, &a), "signed overflow");
    return a;
}

static int64_t gk_sub(gk_run *gk, int64_t a, int64_t b) {
    gk_is_defined(gk, !__builtin_sub_overflow(a, b, &a), "signed overflow");
    return a;
}

static int64_t gk_mul(gk_run *gk, int64_t a, int64_t b) {
    gk_is_defined(gk, !__builtin_mul_overflow(a, b, &a), "signed overflow");
    return a;
}

static bool gk_can_divide(gk_run *gk, int64_t a, int64_t b) {
    return gk_is_defined(gk, b != 0, "integer division by zero") &&
           gk_is_defined(gk, a != INT64_MIN || b != -1, "signed overflow");
}

static int64_t gk_div(gk_run *gk, int64_t a, int64_t b) { return gk_can_divide(gk, a, b) ? a / b : 0; }

static int64_t gk_mod(gk_run *gk, int64_t a, int64_t b) { return gk_can_divide(gk, a, b) ? a % b : 0; }

static uint64_t gk_div_unsigned(gk_run *gk, uint64_t a, uint64_t b) { return gk_can_divide(gk, 0, b != 0) ? a / b : 0; }

static uint64_t gk_mod_unsigned(gk_run *gk, uint64_t a, uint64_t b) { return gk_can_divide(gk, 0, b != 0) ? a % b : 0; }

static int64_t gk_abs(int64_t a) { return a < 0 ? (int64_t)(0 - (uint64_t)a) : a; }

static int64_t gk_min(int64_t a, int64_t b) { return a < b ? a : b; }

static int64_t gk_max(int64_t a, int64_t b) { return a > b ? a : b; }

static uint64_t gk_min_unsigned(uint64_t a, uint64_t b) { return a < b ? a : b; }

static uint64_t gk_max_unsigned(uint64_t a, uint64_t b) { return a > b ? a : b; }

static bool gk_isnan(double a) { return a != a; }

static bool gk_isinf(double a) { return a == (double)INFINITY || a == -(double)INFINITY; }

static double gk_min_real(double a, double b) { return a < b || gk_isnan(a) ? a : b; }

static double gk_max_real(double a, double b) { return a > b || gk_isnan(a) ? a : b; }

static double gk_rsqrt(double a) { return 1 / sqrt(a); }

// A product that has been stored cannot be fused with a sum.
static double gk_unfused(double product) {
    volatile double stored = product;
    return stored;
}

static int64_t gk_to_signed(double a, int bits) {
    int64_t most = INT64_MAX >> (64 - bits);
    return gk_isnan(a) ? 0 : a >= (double)most ? most : a <= (double)(-most - 1) ? -most - 1 : (int64_t)a;
}

static uint64_t gk_to_unsigned(double a, int bits) {
    uint64_t most = UINT64_MAX >> (64 - bits);
    return a >= (double)most ? most : a > 0 ? (uint64_t)a : 0;
}

static float gk_from_half(unsigned bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double magnitude = exponent ? ldexp(1024.0 + fraction, exponent - 25) : ldexp((double)fraction, -24);
    if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
    return (float)(bits >> 15 ? -magnitude : magnitude);
}

static float gk_round_half(double a) {
    int exponent = 0;
    if (gk_isnan(a) || gk_isinf(a)) return (float)a;
    frexp(a, &exponent);
    double unit = ldexp(1.0, exponent < -13 ? -24 : exponent - 11), rounded = nearbyint(a / unit) * unit;
    return (float)(fabs(rounded) > 65504 ? copysign((double)INFINITY, a) : rounded);
}

static int gk_popcount(uint64_t a, int bits) { return __builtin_popcountll(a << (64 - bits)); }

static int gk_clz(uint64_t a, int bits) { return a << (64 - bits) != 0 ? __builtin_clzll(a << (64 - bits)) : bits; }

static uint64_t gk_rotl(uint64_t a, uint64_t by, int bits) {
    uint64_t last = (uint64_t)bits - 1;
    a &= UINT64_MAX >> (64 - bits);
    return a << (by & last) | a >> ((0 - by) & last);
}

static uint64_t gk_mulhi(uint64_t a, uint64_t b, int bits) {
    if (bits == 32) return a * b >> 32;
    uint64_t middle = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    return (a >> 32) * (b >> 32) + (middle >> 32) + (((uint32_t)a * (b >> 32) + (uint32_t)middle) >> 32);
}

static uint64_t gk_mulhi_signed(uint64_t a, uint64_t b, int bits) {
    return gk_mulhi(a, b, bits) - (bits == 32 ? 0 : (a >> 63 ? b : 0) + (b >> 63 ? a : 0));
}
