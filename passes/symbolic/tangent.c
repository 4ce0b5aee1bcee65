/* The tangents of expressions. A value that a rule needs again is given a name first, so nothing is repeated. */
#include "passes/symbolic/diff.h"

#include <string.h>

/* What each operand adds to the tangent. The operands are $a, $b and $c, the result is $r, and $d is that operand's
 * own tangent. An empty row is a function whose derivative is zero wherever it has one. */
typedef struct partials {
    const char *by[3];
} partials;

static const partials OPERATORS[GKI_OPERATOR_COUNT] = {
    [GKI_ADD] = {{"$d", "$d"}},
    [GKI_SUB] = {{"$d", "-$d"}},
    [GKI_MUL] = {{"$d * $b", "$a * $d"}},
    [GKI_DIV] = {{"$d / $b", "-($r * $d / $b)"}},
    [GKI_NEG] = {{"-$d"}},
    [GKI_PLUS] = {{"$d"}},
};

static const partials BUILTINS[GKI_BUILTIN_COUNT] = {
    [GKI_SIN] = {{"cos($a) * $d"}},
    [GKI_COS] = {{"-(sin($a) * $d)"}},
    [GKI_TAN] = {{"(1 + $r * $r) * $d"}},
    [GKI_ASIN] = {{"$d / sqrt((1 - $a) * (1 + $a))"}},
    [GKI_ACOS] = {{"-($d / sqrt((1 - $a) * (1 + $a)))"}},
    [GKI_ATAN] = {{"$d / (1 + $a * $a)"}},
    [GKI_ATAN2] = {{"$b * $d / ($a * $a + $b * $b)", "-($a * $d / ($a * $a + $b * $b))"}},
    [GKI_SINH] = {{"cosh($a) * $d"}},
    [GKI_COSH] = {{"sinh($a) * $d"}},
    [GKI_TANH] = {{"(1 - $r * $r) * $d"}},
    [GKI_EXP] = {{"$r * $d"}},
    [GKI_EXP2] = {{"0.6931471805599453 * $r * $d"}},
    [GKI_EXPM1] = {{"exp($a) * $d"}},
    [GKI_LOG] = {{"$d / $a"}},
    [GKI_LOG2] = {{"1.4426950408889634 * $d / $a"}},
    [GKI_LOG10] = {{"0.4342944819032518 * $d / $a"}},
    [GKI_LOG1P] = {{"$d / (1 + $a)"}},
    [GKI_SQRT] = {{"$d / (2 * $r)"}},
    [GKI_RSQRT] = {{"-($r * $d / (2 * $a))"}},
    [GKI_CBRT] = {{"$d / (3 * $r * $r)"}},
    [GKI_POW] = {{"$b == 0 ? 0.0 : $b * pow($a, $b - 1) * $d", "$a == 0 ? 0.0 : $r * log($a) * $d"}},
    [GKI_HYPOT] = {{"$a / $r * $d", "$b / $r * $d"}},
    [GKI_ERF] = {{"1.1283791670955126 * exp(-($a * $a)) * $d"}},
    [GKI_ERFC] = {{"-(1.1283791670955126 * exp(-($a * $a)) * $d)"}},
    [GKI_CEIL] = {{""}},
    [GKI_FLOOR] = {{""}},
    [GKI_ROUND] = {{""}},
    [GKI_TRUNC] = {{""}},
    [GKI_FABS] = {{"$a < 0 ? -$d : $d"}},
    [GKI_ABS] = {{"$a < 0 ? -$d : $d"}},
    [GKI_FMOD] = {{"$d", "-(round(($a - $r) / $b) * $d)"}},
    [GKI_FMIN] = {{"$r == $a ? $d : 0.0", "$r == $a ? 0.0 : $d"}},
    [GKI_FMAX] = {{"$r == $a ? $d : 0.0", "$r == $a ? 0.0 : $d"}},
    [GKI_MIN] = {{"$a <= $b ? $d : 0.0", "$a <= $b ? 0.0 : $d"}},
    [GKI_MAX] = {{"$a >= $b ? $d : 0.0", "$a >= $b ? 0.0 : $d"}},
    [GKI_CLAMP] = {{"$r == $a ? $d : 0.0", "$r != $a && $r != $c ? $d : 0.0", "$r != $a && $r == $c ? $d : 0.0"}},
    [GKI_FMA] = {{"$d * $b", "$a * $d", "$d"}},
    [GKI_MIX] = {{"(1 - $c) * $d", "$c * $d", "($b - $a) * $d"}},
    [GKI_DOT] = {{"dot($d, $b)", "dot($a, $d)"}},
    [GKI_CROSS] = {{"cross($d, $b)", "cross($a, $d)"}},
    [GKI_LENGTH] = {{"dot($a, $d) / $r"}},
    [GKI_NORMALIZE] = {{"($d - $r * dot($r, $d)) / length($a)"}},
};

enum { RESULT = 3, TANGENT = 4, HOLE_COUNT = 5, LARGEST_REPEATED = 5 };
static const char *const HOLES[HOLE_COUNT] = {"$a", "$b", "$c", "$r", "$d"};

static _Noreturn void refuse(const gki_deriver *d, const gk_node *node, const char *why, const char *advice) {
    gk_context *cx = node->cx;
    gki_report(cx, node->span, "diff cannot go through this: %s", why);
    gki_place place = gki_locate(cx, d->activity.call ? d->activity.call->span.begin : 0);
    if (place.path) gki_hint("the diff is at %s:%d", place.path, place.line);
    if (advice) gki_hint("%s", advice);
    gki_raise(cx);
}

/* Marks an operation for the simplifier. */
static gk_node *made(gk_node *node) {
    node->flags |= GKI_GENERATED;
    return node;
}

static gk_node *cast(gk_node *value, const gki_type *from, const gki_type *to) {
    if (value && gki_calls(value, GKI_CONSTRUCT) && gki_known(value) && value->kids[0]->kind == GK_LITERAL)
        value = gki_number(value->cx, value->type, value->value);
    if (!value || gki_leaf(from) == to) return value;
    return made(gki_clone(gki_convert(value, to)));
}

static bool varies(gk_node *node, void *data) {
    (void)data;
    return node->kind == GK_NAME || node->decl;
}

static bool is_constant(gk_node *value) {
    return value->size <= 4 * LARGEST_REPEATED && !gki_find(value, varies, NULL);
}

static gk_node *share(gki_deriver *d, gk_node *value, const gki_type *type) {
    bool is_cheap = value->size <= LARGEST_REPEATED && !(value->kind == GK_CALL_OF && value->op != GKI_CONSTRUCT);
    if (!d->before || (is_cheap && !value->effects) || value->kind == GK_NAME || is_constant(value)) return value;
    gk_node *variable = gki_variable(value->cx, type, gki_fresh(d->all->names, "t"), value);
    GKI_PUSH(value->cx, d->before, variable);
    return gki_reference(variable);
}

static gk_node *size_constants(gk_node *node, void *type) {
    if (node->kind == GK_LITERAL && node->op == GKI_UNSIZED)
        return gki_number(node->cx, type, gki_convert_value(node->value, node->type, type));
    return node->count ? made(gki_clone(node)) : node;
}

static gk_node *instantiate(const char *text, const gki_type *type, gk_node *const values[HOLE_COUNT]) {
    gk_context *cx = values[0]->cx;
    gki_binding holes[HOLE_COUNT];
    if (gki_is_vector(type) && strchr(text, '?')) {
        /* Vectors are compared field by field. */
        gk_node *lanes[4], *parts[HOLE_COUNT];
        for (int lane = 0; lane < type->lanes; lane++) {
            for (int i = 0; i < HOLE_COUNT; i++)
                parts[i] = values[i] ? gki_field(values[i], (char[]){"xyzw"[lane], 0}) : NULL;
            lanes[lane] = instantiate(text, gki_scalar(type->scalar), parts);
        }
        return gki_call(cx, type->name, (size_t)type->lanes, lanes);
    }
    for (int i = 0; i < HOLE_COUNT; i++) holes[i] = (gki_binding){HOLES[i], values[i] ? values[i] : values[0]};
    gk_node *pattern = gki_pattern(cx, "<derivative>", text, GKI_EXPRESSION_SYNTAX);
    return gki_substitute(gki_rewrite(pattern, size_constants, (void *)gki_scalar(type->scalar)), HOLE_COUNT, holes);
}

static gki_dual derive_by_rule(gki_deriver *d, gk_node *node, const partials *row) {
    const gki_type *result = gki_leaf(node->type), *type = node->kind == GK_CALL_OF ? gki_operand_type(node) : result;
    gk_node *values[HOLE_COUNT] = {0}, *tangents[RESULT] = {0}, *total = NULL;
    bool is_used[TANGENT] = {0};
    if (!row->by[0][0]) return (gki_dual){node};
    for (size_t i = 0; i < node->count; i++) {
        gki_dual operand = gki_derive(d, node->kids[i]);
        values[i] = cast(operand.value, node->kids[i]->type, type);
        tangents[i] = cast(operand.tangent, node->kids[i]->type, type);
        for (int hole = 0; tangents[i] && hole < TANGENT; hole++)
            is_used[hole] = is_used[hole] || strstr(row->by[i], HOLES[hole]);
    }
    for (size_t i = 0; i < node->count; i++)
        if (is_used[i]) values[i] = share(d, values[i], type);
    values[RESULT] = gki_rebuild(node, node->count, values);
    if (is_used[RESULT]) values[RESULT] = share(d, values[RESULT], result);
    for (size_t i = 0; i < node->count; i++) {
        if (!tangents[i]) continue;
        const char *text = row->by[i];
        bool repeats = strstr(strstr(text, "$d") + 1, "$d") || (gki_is_vector(type) && strchr(text, '?'));
        values[TANGENT] = repeats ? share(d, tangents[i], type) : tangents[i];
        gk_node *term = instantiate(text, type, values);
        total = total ? made(gki_binary(GKI_ADD, total, term)) : term;
    }
    return (gki_dual){values[RESULT], total};
}

static gk_node *zero_of(gk_context *cx, const gki_type *type) {
    type = gki_leaf(type);
    return gki_zero(cx, type->scalar == GK_HALF       ? gki_promoted(type)
                        : type->scalar == GKI_UNSIZED ? gki_scalar(GK_FLOAT)
                                                      : type);
}

/* Whether an operand gives the expression the shape of an array. */
static bool is_whole_array(const gk_node *node) {
    if (node->kind == GK_NAME || node->kind == GK_INDEX || gki_rule_of(node) >= GKI_RULE_REDUCTION)
        return node->type && gki_is_array(node->type);
    for (size_t i = 0; i < node->count && !node->decl; i++)
        if (is_whole_array(node->kids[i])) return true;
    return false;
}

gk_node *gki_tangent_of(gki_dual dual, const gk_node *source) {
    gk_context *cx = source->cx;
    if (!dual.tangent && source->kind == GK_BRACES) return gki_make(cx, GK_BRACES, 0, NULL);
    gk_node *tangent = dual.tangent ? dual.tangent : zero_of(cx, source->type);
    if (!gki_is_array(source->type) || source->kind == GK_BRACES || is_whole_array(tangent)) return tangent;
    return gki_select(gki_literal(cx, GK_BOOL, gki_integer_value(1)), tangent, dual.value);
}

/* Only the arm that is taken is worked out, and so are the values that it shares. */
static gki_dual derive_select(gki_deriver *d, gk_node *node) {
    gk_context *cx = node->cx;
    const gki_type *type = gki_leaf(node->type);
    gki_nodes *before = d->before, steps[2] = {{0}};
    gk_node *arms[2];
    for (int i = 0; i < 2; i++) {
        d->before = before ? &steps[i] : NULL;
        gk_node *arm = node->kids[i + 1], *tangent = gki_derive(d, arm).tangent;
        arms[i] = !tangent ? zero_of(cx, type) : gki_is_number(type) ? cast(tangent, arm->type, type) : tangent;
    }
    d->before = before;
    if (!steps[0].count && !steps[1].count) return (gki_dual){node, gki_select(node->kids[0], arms[0], arms[1])};
    gk_node *slope = gki_variable(cx, type, gki_fresh(d->all->names, "slope"), NULL), *name = gki_reference(slope);
    for (int i = 0; i < 2; i++) GKI_PUSH(cx, &steps[i], gki_assign(GKI_NO_OPERATOR, name, arms[i]));
    GKI_PUSH(cx, before, slope);
    GKI_PUSH(cx, before,
             gki_make(cx, GK_IF, GKI_KIDS(node->kids[0], gki_block(cx, &steps[0]), gki_block(cx, &steps[1]))));
    return (gki_dual){node, name};
}

/* A cast, a constructor or braces: the tangent has the same form. */
static gki_dual derive_parts(gki_deriver *d, gk_node *node) {
    gk_node *value = gki_clone(node), *tangent = gki_clone(node);
    bool is_zero = true;
    for (size_t i = 0; i < node->count; i++) {
        gki_dual part = gki_derive(d, node->kids[i]);
        is_zero = is_zero && !part.tangent;
        value->kids[i] = part.value;
        tangent->kids[i] = part.tangent || node->kids[i]->kind == GK_BRACES ? gki_tangent_of(part, node->kids[i])
                                                                            : zero_of(node->cx, node->kids[i]->type);
        if (node->kind == GK_CALL_OF && part.tangent) tangent->kids[i] = part.tangent;
    }
    return (gki_dual){gki_rebuild(node, node->count, value->kids),
                      is_zero ? NULL : gki_rebuild(node, node->count, tangent->kids)};
}

static bool is_elementwise(const gki_deriver *d) { return d->activity.by && gki_is_array(d->activity.by->type); }

static void refuse_mixing(const gki_deriver *d, const gk_node *node) {
    if (is_elementwise(d))
        refuse(d, node, "the derivative by an array is taken element by element",
               "copy an element to a variable, and use that");
}

static gki_dual derive_call(gki_deriver *d, gk_node *call) {
    gk_context *cx = call->cx;
    gki_nodes arguments = {0};
    gk_node **tangents = GKI_NEW(cx, gk_node *, call->count);
    bool is_zero = true;
    for (size_t i = 0; i < call->count; i++) {
        const gki_type *type = call->decl->kids[GKI_PARAMETERS]->kids[i]->type;
        gki_dual argument = gki_has_tangent(type) ? gki_derive(d, call->kids[i]) : (gki_dual){call->kids[i]};
        if (argument.tangent && gki_is_reference(type)) refuse_mixing(d, call);
        tangents[i] = argument.tangent;
        is_zero = is_zero && !argument.tangent;
        if (argument.tangent && !gki_is_reference(type)) argument.value = share(d, argument.value, type);
        GKI_PUSH(cx, &arguments, argument.value);
    }
    gk_node *value = gki_rebuild(call, call->count, arguments.items);
    if (is_zero) return (gki_dual){value};
    for (size_t i = 0; i < call->count; i++)
        if (tangents[i]) GKI_PUSH(cx, &arguments, tangents[i]);
    gk_node *tangent = gki_call(cx, gki_derived_function(d, call, tangents), arguments.count, arguments.items);
    tangent->decl = call->decl; /* until it is checked, so that its array arguments are not taken for its shape */
    return (gki_dual){value, tangent};
}

/* The tangent of a least or a greatest term is the mean of those of the terms that equal it. */
static gki_dual derive_reduction(gki_deriver *d, gk_node *call) {
    gk_context *cx = call->cx;
    refuse_mixing(d, call);
    gk_node *terms = call->kids[0], *term = terms->kind == GK_GENERATOR ? terms->kids[1] : terms;
    gki_nodes *before = d->before;
    d->before = NULL;
    gki_dual dual = gki_derive(d, term);
    d->before = before;
    if (!dual.tangent) return (gki_dual){call};
    gk_node *sums[2] = {gki_tangent_of(dual, term)}, *value = call;
    bool picks = call->op == GKI_LEAST || call->op == GKI_GREATEST;
    if (picks) {
        if (!gki_is_scalar(call->type)) refuse(d, call, "its terms are vectors", NULL);
        value = share(d, call, call->type);
        sums[1] = gki_binary(GKI_EQ, term, value);
        sums[0] = gki_select(sums[1], sums[0], zero_of(cx, call->type));
    }
    for (int i = 0; i <= picks; i++) {
        if (terms != term) sums[i] = gki_with_kid(terms, 1, sums[i]);
        sums[i] = gki_builtin_call(cx, call->op == GKI_CUMSUM ? GKI_CUMSUM : GKI_SUM, 1, &sums[i]);
        sums[i]->type = call->type;
    }
    return (gki_dual){value, picks ? gki_binary(GKI_DIV, sums[0], sums[1]) : sums[0]};
}

static gki_dual derive_name(const gki_deriver *d, gk_node *name) {
    if (name->decl == d->activity.by)
        return (gki_dual){name, gki_number(name->cx, gki_promoted(gki_leaf(name->type)), gki_real_value(1))};
    return (gki_dual){name, gki_map_get(&d->tangents, name->decl)};
}

/* An element, a field or an address: the same part of the tangent. */
static gki_dual derive_part(gki_deriver *d, gk_node *node) {
    if (node->kind != GK_FIELD) refuse_mixing(d, node);
    if (node->kind == GK_UNARY && gki_root(node) == d->activity.by)
        refuse(d, node, "the variable is passed by its address", "pass it by value");
    gki_dual whole = gki_derive(d, node->kids[0]);
    return (gki_dual){gki_with_kid(node, 0, whole.value), whole.tangent ? gki_with_kid(node, 0, whole.tangent) : NULL};
}

static gki_dual derive_kind(gki_deriver *d, gk_node *node) {
    if (node->kind == GK_NAME) return derive_name(d, node);
    if (node->kind == GK_INDEX || node->kind == GK_FIELD || gki_calls(node, GKI_FLAT) ||
        (node->kind == GK_UNARY && gki_operators[node->op].class == GKI_MEMORY))
        return derive_part(d, node);
    if (gki_is_pointer(node->type)) refuse(d, node, "it is worked out from pointers", "index the array instead");
    if (node->kind == GK_SELECT) return derive_select(d, node);
    if (node->kind == GK_UNARY || node->kind == GK_BINARY) return derive_by_rule(d, node, &OPERATORS[node->op]);
    if (node->kind == GK_BRACES || node->op == GKI_CONSTRUCT) return derive_parts(d, node);
    if (node->decl) return derive_call(d, node);
    if (node->op == GKI_DIFF && d->all->is_trial) return gki_derive(d, node->kids[0]);
    if (node->op == GKI_SUM || node->op == GKI_CUMSUM || node->op == GKI_LEAST || node->op == GKI_GREATEST)
        return derive_reduction(d, node);
    if (BUILTINS[node->op].by[0]) return derive_by_rule(d, node, &BUILTINS[node->op]);
    refuse(d, node, gki_format(node->cx, "%s has no derivative", node->name),
           gki_rule_of(node) == GKI_RULE_REDUCTION ? "write it as a loop" : NULL);
}

gki_dual gki_derive(gki_deriver *d, gk_node *expression) {
    if (!gki_map_get(&d->activity.active, expression)) return (gki_dual){expression};
    if (gki_map_get(&d->activity.hidden, expression) && expression->kind == GK_NAME)
        refuse(d, expression,
               gki_format(expression->cx, "'%s' may have got its value through memory", expression->name),
               "keep that value in a local variable");
    if (gki_map_get(&d->activity.hidden, expression))
        refuse(d, expression, "a loop feeds this derivative back", "declare the variable inside the loop");
    if (expression->effects & (GKI_WRITES | GKI_ATOMIC | GKI_PRINTS))
        refuse(d, expression, "it writes memory or prints", NULL);
    gki_nodes *before = d->before;
    if (expression->kind != GK_BRACES && gki_confines(expression)) d->before = NULL;
    gki_dual dual = derive_kind(d, expression);
    d->before = before;
    return dual;
}
