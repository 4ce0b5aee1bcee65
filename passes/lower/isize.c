/* When isize must be long. The runtime sees to large arguments; this pass adds, at the top of each entry point, a test
 * of the ranges and local arrays that are known at the call, its callees' included. */
#include "passes/lower/passes.h"

#include <math.h>

enum { MAX_TESTS = 64, MAX_TEST_NODES = 200 };

typedef struct width_scan {
    gki_lowering *l;
    gki_map *by_callable; /* each one's list of counts, in terms of its parameters */
    const gk_node *callable;
    gki_nodes counts;
    bool unknown;
    int budget;
} width_scan;

static gk_node *counts_of(gki_lowering *l, gki_map *by_callable, gk_node *callable);

/* Follows variables that never change back to the parameters. */
static gk_node *at_the_call(gk_node *node, void *data) {
    width_scan *s = data;
    const gk_node *decl = node->kind == GK_NAME ? node->decl : NULL;
    if (gki_known(node)) return gki_without_local_constants(node);
    if (s->unknown || --s->budget < 0 || node->effects & ~GKI_LOOPS || node->kind == GK_BRACES ||
        (decl && (decl->kind == GK_RANGE || decl->flags & GKI_ASSIGNED)) || (node->type && !gki_is_scalar(node->type)))
        s->unknown = true;
    else if (decl && decl->kind == GK_VARIABLE)
        return gki_present(decl->kids[1]) ? gki_convert(at_the_call(decl->kids[1], s), decl->type)
                                          : gki_int(node->cx, 0);
    return s->unknown ? node : gki_map_kids(node, at_the_call, s);
}

static gk_node *as_double(gk_node *count) {
    if (!gki_is_op(count, GK_BINARY, GKI_MUL)) return gki_convert(count, gki_scalar(GK_DOUBLE));
    return gki_binary(GKI_MUL, as_double(count->kids[0]), as_double(count->kids[1]));
}

static gk_node *fits(gk_node *count) {
    gk_node *test = gki_binary(GKI_LE, as_double(count), gki_int(count->cx, 1 << 30));
    return gki_builtin_call(count->cx, GKI_ASSERT, 1, &test);
}

static gk_node *fits_or_fails(gk_node *count) {
    return gki_assertion(fits(count)->kids[0],
                         "this has over 2^30 elements, which the call could not foresee; use -D isize=long");
}

static double constant_value(const gk_node *count) {
    if (gki_is_op(count, GK_BINARY, GKI_MUL)) return constant_value(count->kids[0]) * constant_value(count->kids[1]);
    return gki_known(count) ? (double)count->value.integer : NAN;
}

static bool within_an_argument(const width_scan *s, const gk_node *count) {
    if (constant_value(count) <= 1 << 30) return true;
    if (gki_is_op(count, GK_BINARY, GKI_DIV)) return within_an_argument(s, count->kids[0]);
    GKI_EACH (parameter, s->callable->kids[GKI_PARAMETERS])
        if (gki_is_array(parameter->type) && gki_equal(gki_element_count(parameter->type), count)) return true;
    return count->kind == GK_NAME && count->decl && count->decl->kind == GK_SIZE;
}

/* Returns whether the count is known at the call. */
static bool note(width_scan *s, gk_node *count) {
    s->unknown = false;
    s->budget = MAX_TEST_NODES;
    count = at_the_call(count, s);
    if (s->unknown || s->counts.count == MAX_TESTS) return false;
    for (size_t i = 0; i < s->counts.count; i++)
        if (gki_equal(s->counts.items[i], count)) return true;
    s->l->needs_wide |= constant_value(count) > 1 << 30;
    if (!within_an_argument(s, count)) GKI_PUSH(count->cx, &s->counts, count);
    return true;
}

/* The product of the ranges' reaches, which bounds both their points and their values. */
static gk_node *reach(const gk_node *ranges, gk_node *product) {
    GKI_EACH (range, ranges) {
        gk_node *own = range->kids[1], *first = range->kids[0];
        if (gki_present(first) && !(gki_known(first) && first->value.integer >= 0))
            own = GKI_EXPRESSION(range->cx, "max(long($end), 0) - min(long($first), 0)", {"$end", own},
                                 {"$first", first});
        product = product ? gki_binary(GKI_MUL, product, own) : own;
    }
    return product;
}

static bool has_large_bound(const gk_node *ranges) {
    GKI_EACH (range, ranges)
        GKI_EACH (bound, range)
            if (gki_known(bound) && fabs(constant_value(bound)) > 1 << 30) return true;
    return false;
}

static gk_node *scan(gk_node *node, void *data) {
    width_scan *s = data;
    gk_node *count = NULL;
    if (node->kind == GK_FORALL || node->kind == GK_GENERATOR) {
        int64_t points = gki_constant_count(node->kids[0]);
        count = points >= 0 && !has_large_bound(node->kids[0]) ? gki_int(node->cx, points) : reach(node->kids[0], NULL);
    }
    if (node->kind == GK_INDEX_BLOCK)
        GKI_EACH (ranges, node) count = reach(ranges, count);
    if (node->kind == GK_VARIABLE && gki_is_array(node->type)) count = gki_element_count(node->type);
    if (node->kind == GK_CALL_OF && node->decl) {
        gk_node *counts = counts_of(s->l, s->by_callable, node->decl);
        gki_bindings bindings = counts->count ? gki_call_bindings(node) : (gki_bindings){0};
        GKI_EACH (inner, counts) note(s, gki_substitute(inner, bindings.count, bindings.items));
    }
    bool planned = node->kind == GK_FORALL || (node->kind == GK_VARIABLE && s->callable->kind == GK_PROGRAM);
    /* What is found out only later is too late to change isize, so it is an error rather than an overflow. */
    if (count && !note(s, count) && planned) return gki_make(node->cx, GK_LIST, GKI_KIDS(fits_or_fails(count), node));
    return node;
}

static gk_node *scan_callable(width_scan *s, gk_node *callable) {
    s->callable = callable;
    return gki_rewrite(callable, scan, s);
}

static gk_node *counts_of(gki_lowering *l, gki_map *by_callable, gk_node *callable) {
    gk_node *counts = gki_map_get(by_callable, callable);
    if (counts) return counts;
    width_scan s = {l, by_callable};
    scan_callable(&s, callable);
    gki_map_put(l->cx, by_callable, callable, counts = gki_list(l->cx, &s.counts));
    return counts;
}

gk_node *gki_test_width(gki_lowering *l, gk_node *module) {
    gki_map by_callable = {0};
    for (size_t i = 0; !l->wide && i < module->count; i++) {
        if (!gki_is_entry(module->kids[i])) continue;
        width_scan s = {l, &by_callable};
        gk_node *entry = scan_callable(&s, module->kids[i]), *body = entry->kids[GKI_BODY];
        for (size_t j = 0; j < s.counts.count; j++)
            s.counts.items[j] = gki_with_flags(fits(s.counts.items[j]), GKI_ON_HOST | GKI_WIDTH_TEST);
        if (s.counts.count)
            body = gki_rebuild(body,
                               GKI_KIDS(gki_list(l->cx, &s.counts), gki_make(l->cx, GK_LIST, body->count, body->kids)));
        module = gki_with_kid(module, i, gki_with_kid(entry, GKI_BODY, body));
    }
    return module;
}
