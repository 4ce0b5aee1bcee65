/* Whether two accesses from different iterations of a forall can touch one element.
 *
 * Suppose that they do. If a subscript is `stride * i + rest`, and the rests differ by less than the stride, then both
 * iterations have the same i. When that pins every range variable, they are one iteration. */
#include "passes/analysis/forall.h"

typedef struct pair {
    gk_context *cx;
    const gki_fact *facts; /* that hold throughout the forall */
    size_t count;
    const gki_atom *variables[GKI_MAX_RANK];
    bool pinned[GKI_MAX_RANK];
    gk_node **requirement;
} pair;

/* The most by which `a` in one iteration can exceed `b` in another. */
static const gki_poly *greatest_gap(const pair *p, const gki_poly *a, const gki_poly *b) {
    return gki_poly_sub(gki_bound(p->facts, a, true), gki_bound(p->facts, b, false));
}

static bool is_below(const pair *p, const gki_poly *gap, const gki_poly *limit) {
    return gki_proves(p->facts, gki_poly_offset(gki_poly_sub(limit, gap), -1));
}

static bool require_below(pair *p, const gki_atom *variable, const gki_poly *gaps[2], const gki_poly *stride) {
    int64_t constant = 0;
    gk_node *step = gki_poly_on_host(stride), *last = gki_poly_on_host(gki_poly_sub(variable->upper, variable->lower));
    gk_node *first = gki_poly_on_host(gaps[0]), *second = gki_poly_on_host(gaps[1]);
    if (!p->requirement || !step || !last || !first || !second || gki_poly_is_constant(stride, &constant)) return false;
    gk_node *gap = gaps[0] == gaps[1] ? first : gki_builtin_call(p->cx, GKI_MAX, GKI_KIDS(first, second));
    gk_node *apart = gki_binary(GKI_LT, gap, gki_builtin_call(p->cx, GKI_ABS, 1, &step));
    *p->requirement = gki_and(*p->requirement, gki_binary(GKI_OR, gki_binary(GKI_LE, last, gki_int(p->cx, 0)), apart));
    return true;
}

static bool pins(pair *p, const gki_poly *a, const gki_poly *b, size_t which) {
    const gki_poly *stride = NULL;
    for (size_t i = 0; i < p->count; i++) {
        const gki_poly *in_a = NULL, *in_b = NULL, *rest_a = NULL, *rest_b = NULL;
        if (i != which && !p->pinned[i]) continue;
        gki_poly_split(a, p->variables[i], &in_a, &rest_a);
        gki_poly_split(b, p->variables[i], &in_b, &rest_b);
        if (in_a != in_b || gki_poly_varying(in_a)) continue;
        a = rest_a;
        b = rest_b;
        if (i == which) stride = in_a;
    }
    if (!stride || !stride->count) return false;
    const gki_poly *gaps[2] = {greatest_gap(p, a, b), greatest_gap(p, b, a)}, *backward = gki_poly_scale(stride, -1);
    return (is_below(p, gaps[0], stride) && is_below(p, gaps[1], stride)) ||
           (is_below(p, gaps[0], backward) && is_below(p, gaps[1], backward)) ||
           require_below(p, p->variables[which], gaps, stride);
}

static bool pin_one(pair *p, const gki_access *a, const gki_access *b) {
    for (int axis = 0; axis < a->rank && axis < b->rank; axis++)
        for (size_t i = 0; a->subscripts[axis] && b->subscripts[axis] && i < p->count; i++)
            if (!p->pinned[i] && pins(p, a->subscripts[axis], b->subscripts[axis], i)) return p->pinned[i] = true;
    return false;
}

bool gki_never_meet(const gki_walk *walk, const gk_node *ranges, const gki_access *a, const gki_access *b,
                    gk_node **requirement) {
    pair p = {walk->cx, walk->path.facts, ranges->count};
    const gki_poly *zero = gki_poly_constant(p.cx, 0);
    size_t left = ranges->count;
    if (a->is_flat != b->is_flat) return false;
    for (size_t i = 0; i < ranges->count; i++) {
        const gki_atom *atom = ((const gki_poly *)gki_map_get(&walk->values, ranges->kids[i]))->terms[0].atoms[0];
        p.variables[i] = atom;
        p.facts = gki_add_fact(p.cx, p.facts, gki_poly_sub(atom->upper, atom->lower));
        p.pinned[i] = atom->lower && atom->lower == atom->upper;
        left -= p.pinned[i];
    }
    for (int axis = 0; axis < a->rank && axis < b->rank; axis++)
        if (a->subscripts[axis] != b->subscripts[axis] &&
            (is_below(&p, greatest_gap(&p, a->subscripts[axis], b->subscripts[axis]), zero) ||
             is_below(&p, greatest_gap(&p, b->subscripts[axis], a->subscripts[axis]), zero)))
            return true;
    while (left > 0) {
        /* The host is asked to check only what cannot be proved. */
        p.requirement = NULL;
        if (!pin_one(&p, a, b)) {
            p.requirement = requirement;
            if (!requirement || !pin_one(&p, a, b)) return false;
        }
        left--;
    }
    return true;
}
