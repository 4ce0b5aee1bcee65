/* Simplifying: folding constants, and a table of identities that hold for every value, NaN and -0 included. */
#include "passes/symbolic/symbolic.h"

/* A literal on the left stands for any constant of that value. `x + 0` and `x * 0` would change a float's -0. */
const gki_identity gki_identities[] = {
    {"$x + 0", "$x", GKI_INTEGERS},
    {"0 + $x", "$x", GKI_INTEGERS},
    {"$x - 0", "$x", GKI_NUMBERS},
    {"0 - $x", "-$x", GKI_INTEGERS},
    {"$x - $x", "0", GKI_INTEGERS},
    {"$x + $x", "2 * $x", GKI_NUMBERS},
    {"$x + -$y", "$x - $y", GKI_NUMBERS},
    {"-$x + $y", "$y - $x", GKI_NUMBERS},
    {"$x - -$y", "$x + $y", GKI_NUMBERS},
    {"$x + $y - $y", "$x", GKI_INTEGERS},
    {"$x - $y + $y", "$x", GKI_INTEGERS},
    {"$x * 1", "$x", GKI_NUMBERS},
    {"1 * $x", "$x", GKI_NUMBERS},
    {"$x * -1", "-$x", GKI_NUMBERS},
    {"-1 * $x", "-$x", GKI_NUMBERS},
    {"$x * 0", "0", GKI_INTEGERS},
    {"0 * $x", "0", GKI_INTEGERS},
    {"-$x * -$y", "$x * $y", GKI_NUMBERS},
    {"$x / 1", "$x", GKI_NUMBERS},
    {"-$x / -$y", "$x / $y", GKI_FLOATS},
    {"$x % 1", "0", GKI_INTEGERS},
    {"$x / $y * $y + $x % $y", "$x", GKI_INTEGERS},
    {"-(-$x)", "$x", GKI_NUMBERS},
    {"+$x", "$x", GKI_NUMBERS},
    {"$x & 0", "0", GKI_INTEGERS},
    {"$x & $x", "$x", GKI_INTEGERS},
    {"$x | 0", "$x", GKI_INTEGERS},
    {"$x | $x", "$x", GKI_INTEGERS},
    {"$x ^ 0", "$x", GKI_INTEGERS},
    {"$x ^ $x", "0", GKI_INTEGERS},
    {"~(~$x)", "$x", GKI_INTEGERS},
    {"$x << 0", "$x", GKI_INTEGERS},
    {"$x >> 0", "$x", GKI_INTEGERS},
    {"$x == $x", "true", GKI_INTEGERS},
    {"$x != $x", "false", GKI_INTEGERS},
    {"$x < $x", "false", GKI_NUMBERS},
    {"$x <= $x", "true", GKI_INTEGERS},
    {"!($x == $y)", "$x != $y", GKI_NUMBERS},
    {"!($x != $y)", "$x == $y", GKI_NUMBERS},
    {"!($x < $y)", "$x >= $y", GKI_INTEGERS},
    {"!(!$x)", "$x", GKI_TRUTHS},
    {"true && $x", "$x", GKI_TRUTHS},
    {"$x && true", "$x", GKI_TRUTHS},
    {"$x && false", "false", GKI_TRUTHS},
    {"false || $x", "$x", GKI_TRUTHS},
    {"$x || false", "$x", GKI_TRUTHS},
    {"$x || true", "true", GKI_TRUTHS},
    {"$c ? $x : $x", "$x", GKI_NUMBERS},
    {"!$c ? $x : $y", "$c ? $y : $x", GKI_NUMBERS},
    {"min($x, $x)", "$x", GKI_NUMBERS},
    {"max($x, $x)", "$x", GKI_NUMBERS},
    {"abs(abs($x))", "abs($x)", GKI_NUMBERS},
    {"abs(-$x)", "abs($x)", GKI_FLOATS},
    {"pow($x, 1)", "$x", GKI_FLOATS},
    {"pow($x, 0)", "1", GKI_FLOATS},
    {0},
};

typedef struct simplifier {
    bool derivatives;
    const char *condition; /* "$c" */
    gki_nodes from, to;
} simplifier;

static bool fits(const simplifier *s, const gki_match *match, const gk_node *node, gki_operands operands) {
    const gki_type *wanted = gki_leaf(node->type);
    bool compares = wanted->scalar == GK_BOOL && operands != GKI_TRUTHS && node->kind != GK_SELECT;
    if (compares) wanted = NULL;
    for (size_t i = 0; i < match->count; i++) {
        gk_node *value = match->holes[i].value;
        if (!value->type || gki_has_effect(value)) return false;
        if (match->holes[i].name == s->condition) continue;
        if (wanted && gki_leaf(value->type) != wanted) return false;
        wanted = gki_leaf(value->type);
    }
    if (!wanted || !gki_is_number(wanted) || wanted->scalar == GKI_UNSIZED) return false;
    if (operands == GKI_TRUTHS) return wanted->scalar == GK_BOOL;
    return operands == GKI_NUMBERS || gki_is_integer(wanted) == (operands == GKI_INTEGERS);
}

/* An operation over whole arrays keeps its shape only if its result still names every operand. */
static bool keeps_shape(const gki_match *match, const gk_node *node, const gk_node *to) {
    for (size_t i = 0; gki_is_array(node->type) && i < match->count; i++)
        if (!gki_count_uses(to, match->holes[i].name)) return false;
    return true;
}

static gk_node *apply_identity(const simplifier *s, gk_node *node) {
    for (size_t i = 0; i < s->from.count; i++) {
        gki_match match;
        match.count = 0;
        match.by_value = true;
        gk_node *to = s->to.items[i];
        if (!gki_matches(&match, s->from.items[i], node) || !fits(s, &match, node, gki_identities[i].operands) ||
            !keeps_shape(&match, node, to))
            continue;
        if (to->kind == GK_LITERAL)
            return gki_number(node->cx, node->type,
                              gki_convert_value(to->value, to->type, gki_scalar(node->type->scalar)));
        gk_node *result = gki_substitute(to, match.count, match.holes);
        if (to->kind == GK_NAME) return result;
        result->type = node->type;
        result->flags |= node->flags & GKI_GENERATED;
        return result;
    }
    return node;
}

static bool is_folded(const gk_node *node) {
    if (node->kind == GK_LITERAL) return true;
    if (gki_calls(node, GKI_CONSTRUCT)) return node->kids[0]->kind == GK_LITERAL && gki_is_scalar(node->type);
    return node->kind == GK_NAME && gki_known(node) && node->type->scalar != GKI_UNSIZED;
}

/* A value of no width folds only if it is the same in the float that it may yet become. */
static bool folds_at_any_width(const gk_node *source) {
    const gki_type *single = gki_scalar(GK_FLOAT);
    gki_value operands[2], narrow;
    if (source->kind != GK_BINARY) return source->kind == GK_UNARY && source->op != GKI_NOT;
    for (int i = 0; i < 2; i++) operands[i] = gki_convert_value(source->kids[i]->value, source->kids[i]->type, single);
    gki_apply_binary(source->op, single, operands[0], operands[1], &narrow);
    return narrow.integer == gki_convert_value(source->value, source->type, single).integer &&
           narrow.real - narrow.real == 0;
}

/* `node` is the checked constant `source`, with its operands simplified. */
static gk_node *fold(const gk_node *source, gk_node *node) {
    gk_node *value = NULL;
    bool has_unsized = false;
    GKI_EACH (kid, node) {
        bool is_skipped = node->kind == GK_BINARY && !gki_known(source->kids[1]) && kid == node->kids[1];
        if (!is_skipped && !(kid->count <= 1 && is_folded(kid))) return node;
        has_unsized = has_unsized || (kid->type && kid->type->scalar == GKI_UNSIZED);
    }
    if (source->type->scalar == GKI_UNSIZED && !folds_at_any_width(source)) return node;
    /* Beside a float, such an operand is narrowed first, as the checker has done. In a cast it keeps its spelling. */
    if (has_unsized && gki_calls(node, GKI_CONSTRUCT) && source->type->scalar == GK_DOUBLE) return node;
    value = source->type->scalar == GKI_UNSIZED ? gki_literal(node->cx, GKI_UNSIZED, source->value)
                                                : gki_number(node->cx, source->type, source->value);
    value->value = source->value;
    value->flags |= GKI_KNOWN;
    value->span = source->span;
    return gki_equal(value, node) ? node : value;
}

static gk_node *choose(gk_node *node) {
    gk_node *chosen = node->kids[gki_never_false(node->kids[0]) ? 1 : 2];
    if (node->kind == GK_IF || chosen->type == node->type) return chosen;
    return gki_is_number(node->type) && node->type->scalar != GKI_UNSIZED ? gki_convert(chosen, node->type) : node;
}

static gk_node *simplify(gk_node *source, void *data) {
    const simplifier *s = data;
    if (gki_is_callable(source) && source->kids[GKI_GENERICS]->count) return source;
    gk_node *node = gki_map_kids(source, simplify, data);
    if (!node->count || (s->derivatives && !(node->flags & GKI_GENERATED))) return node;
    if ((node->kind == GK_IF || node->kind == GK_SELECT) && gki_known(node->kids[0]) &&
        !(node->kids[0]->effects & GKI_VISIBLE))
        return choose(node);
    if (!gki_is_expression(node) || !node->type || node->decl) return node;
    if (gki_known(source)) return fold(source, node);
    if (gki_calls(node, GKI_CONSTRUCT) && node->count == 1 && node->kids[0]->type == node->type &&
        node->type->scalar != GK_HALF)
        return node->kids[0];
    return apply_identity(s, node);
}

gk_node *gki_simplify(gk_node *module, bool derivatives) {
    gk_context *cx = module->cx;
    simplifier s = {derivatives, gki_intern(cx, "$c")};
    for (const gki_identity *row = gki_identities; row->from; row++) {
        GKI_PUSH(cx, &s.from, gki_pattern(cx, "<identity>", row->from, GKI_EXPRESSION_SYNTAX));
        GKI_PUSH(cx, &s.to, gki_pattern(cx, "<identity>", row->to, GKI_EXPRESSION_SYNTAX));
    }
    for (gk_node *next = NULL; (next = simplify(module, &s)) != module;)
        module = derivatives ? gki_recheck(next) : gki_check(next);
    return module;
}

gk_node *gk_simplify(gk_node *tree) {
    GKI_REQUIRE(tree, NULL);
    GKI_ENTER(tree->cx, NULL);
    return GKI_LEAVE(gki_simplify(gki_check(tree), false));
}
