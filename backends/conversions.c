/* Literals and scalar conversions in C. A cast is written only where C would not do the same unasked. */
#include "ast/print.h"
#include "backends/legalizer.h"

#include <math.h>

const gki_type *gki_sized(const gki_legalizer *z, const gki_type *type) {
    if (type->scalar == GKI_UNSIZED) return gki_scalar(GK_DOUBLE);
    return type->scalar == GKI_ISIZE ? gki_scalar(z->unit->wide ? GK_LONG : GK_INT) : type;
}

gk_node *gki_c_cast(gki_legalizer *z, const gki_type *type, gk_node *value) {
    gk_node *cast = gki_call(z->cx, gki_c_type(z, type, false), 1, &value);
    cast->flags = GKI_C_CAST;
    return cast;
}

static gk_node *floating_literal(gki_legalizer *z, const gki_type *type, double value) {
    if (type->scalar == GK_DOUBLE) gki_c_type(z, type, false);
    if (isfinite(value))
        return gki_literal(z->cx, type->scalar == GK_FLOAT ? GK_FLOAT : GKI_UNSIZED, gki_real_value(value));
    gk_node *special = gki_name(z->cx, gki_helper_name(z, isnan(value) ? "NAN" : "INFINITY", NULL, 0));
    if (type->scalar == GK_DOUBLE) special = gki_c_cast(z, type, special);
    return value < 0 ? gki_unary(GKI_NEG, special) : special;
}

gk_node *gki_c_literal(gki_legalizer *z, const gki_type *type, gki_value value) {
    type = gki_sized(z, type);
    if (type->scalar == GK_HALF) return gki_int(z->cx, gki_half_bits(value.real));
    if (gki_is_floating(type)) return floating_literal(z, type, value.real);
    if (type->size < 8)
        return gki_literal(z->cx, type->scalar == GK_BOOL ? GK_BOOL : gki_promoted(type)->scalar, value);
    /* No suffix means 64 bits on every compiler, and overloads tell long from long long. */
    bool small = value.integer >= 0 || type->scalar == GK_LONG;
    return gki_c_cast(z, type, small ? gki_int(z->cx, value.integer) : gki_literal(z->cx, GK_ULONG, value));
}

static const char *literal_text(gki_legalizer *z, const gki_type *type, gki_value value) {
    return gki_print(gki_c_literal(z, type, value));
}

static gk_node *saturate(gki_legalizer *z, gk_node *value, const gki_type *from, const gki_type *to) {
    gki_value least = gki_extreme(to, false), end = gki_real_value(ldexp(1, 8 * (int)to->size - !gki_is_unsigned(to)));
    const char *name = gki_helper_name(
        z, "saturate", gki_format(z->cx, "%s_to_%s", from->name, to->name), 'T', gki_c_type(z, to, false), 'X',
        from->name, 'E', literal_text(z, from, end), 'H', literal_text(z, to, gki_extreme(to, true)), 'B',
        literal_text(z, from, gki_convert_value(least, to, from)), 'L', literal_text(z, to, least), 0);
    return gki_call(z->cx, name, 1, &value);
}

/* Whether a constant comes back unchanged from a type, and with its sign. Compilers warn where it does not. */
static bool survives(const gk_node *constant, const gki_type *from, const gki_type *to) {
    gki_value there = gki_convert_value(constant->value, from, to);
    bool integers = gki_is_integer(from) && gki_is_integer(to);
    if (integers && there.integer < 0 && gki_is_unsigned(from) != gki_is_unsigned(to)) return false;
    if (!integers && gki_is_integer(from) && fabs(there.real) > 0x1p24) return false;
    return gki_convert_value(there, to, from).integer == constant->value.integer &&
           (!integers || there.integer == constant->value.integer);
}

gk_node *gki_c_value(gki_legalizer *z, const gk_node *node, const gki_type *type, bool exactly) {
    if (!gki_is_scalar(type)) return gki_c_expression(z, node);
    const gki_type *from = gki_sized(z, node->type), *to = gki_sized(z, type);
    if (gki_known(node) && from != to) {
        const gki_type *known = node->type->scalar == GKI_ISIZE ? gki_scalar(GK_LONG) : from;
        bool is_literal = !gki_contains_kind((gk_node *)node, GK_NAME) && node->size <= 2;
        if (!survives(node, known, to) || to->scalar == GK_HALF || to->scalar == GK_BOOL ||
            (exactly && is_literal && to->size >= 4) || (gki_is_floating(from) && !gki_is_floating(to)))
            return gki_c_literal(z, to, gki_convert_value(node->value, known, to));
    }
    gk_node *value = gki_c_expression(z, node);
    if (from == to) return value;
    if (from->scalar == GK_HALF) {
        value = gki_call(z->cx, gki_helper_name(z, "from_half", NULL, 0), 1, &value);
        from = gki_scalar(GK_FLOAT);
    }
    if (to->scalar == GK_BOOL) return gki_binary(GKI_NE, value, gki_int(z->cx, 0));
    if (to->scalar == GK_HALF) return gki_call(z->cx, gki_helper_name(z, "to_half", NULL, 0), 1, &value);
    if (gki_is_floating(from) && !gki_is_floating(to)) return saturate(z, value, from, to);
    return exactly && from != to ? gki_c_cast(z, to, value) : value;
}
