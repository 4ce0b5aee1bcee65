/* Proving a polynomial nonnegative: cancel its latest atom against a fact, and try again with what is left.
 * The search is cut short, so a proof can be missed, but one that is found is sound. */
#include "passes/analysis/ranges.h"

enum { MAX_STEPS = 300, MAX_DEPTH = 12, MAX_PATH_FACTS = 64 };

typedef struct search {
    const gki_fact *facts;
    int steps;
    bool uses_limits; /* the atoms' `most`, which is no help to a goal that has no such number in it */
} search;

static bool prove(search *s, const gki_poly *goal, int depth, uint64_t used);

/* With goal = a * x + r and fact = b * x + t >= 0, where a and b have one sign, |b| * goal >= |b| * r - |a| * t. */
static bool prove_by(search *s, const gki_poly *goal, const gki_poly *fact, int depth, uint64_t used) {
    const gki_poly *a = NULL, *r = NULL, *b = NULL, *t = NULL;
    int64_t scale = 0;
    if (!fact) return false;
    gki_poly_split(fact, goal->terms[0].atoms[0], &b, &t);
    if (!b->count) return false;
    gki_poly_split(goal, goal->terms[0].atoms[0], &a, &r);
    if (a == b) return prove(s, gki_poly_sub(r, t), depth + 1, used);
    if (!gki_poly_is_constant(b, &scale) || scale == INT64_MIN) return false;
    if (scale < 0) {
        a = gki_poly_scale(a, -1);
        scale = -scale;
    }
    /* The goal is an integer, so it is enough that it is above -1. */
    return prove(s, a, depth + 1, used) &&
           prove(s, gki_poly_offset(gki_poly_sub(gki_poly_scale(r, scale), gki_poly_mul(a, t)), scale - 1), depth + 1,
                 used);
}

static bool mentions(const gki_poly *a, const gki_atom *atom) {
    for (size_t i = 0; i < a->count; i++)
        for (int j = 0; j < GKI_MAX_DEGREE; j++)
            if (a->terms[i].atoms[j] == atom) return true;
    return false;
}

static bool prove(search *s, const gki_poly *goal, int depth, uint64_t used) {
    int64_t constant = 0;
    if (gki_poly_is_constant(goal, &constant)) return constant >= 0;
    if (!goal || depth > MAX_DEPTH || ++s->steps > MAX_STEPS) return false;
    const gki_atom *atom = goal->terms[0].atoms[0];
    const gki_poly *self = gki_poly_atom(goal->cx, atom);
    if (prove_by(s, goal, gki_poly_sub(self, atom->lower), depth, used) ||
        prove_by(s, goal, gki_poly_sub(atom->upper, self), depth, used))
        return true;
    const gki_fact *fact = s->facts;
    for (int i = 0; fact && i < MAX_PATH_FACTS; i++, fact = fact->next)
        if (!(used >> i & 1) && mentions(fact->nonnegative, atom) &&
            prove_by(s, goal, fact->nonnegative, depth, used | (uint64_t)1 << i))
            return true;
    for (fact = atom->facts; fact; fact = fact->next)
        if (prove_by(s, goal, fact->nonnegative, depth, used) &&
            (!fact->given[0] || prove(s, fact->given[0], depth + 1, 0)) &&
            (!fact->given[1] || prove(s, fact->given[1], depth + 1, 0)))
            return true;
    return s->uses_limits && atom->most &&
           (prove_by(s, goal, gki_poly_offset(gki_poly_scale(self, -1), atom->most), depth, used) ||
            prove_by(s, goal, gki_poly_offset(self, atom->most + 1), depth, used));
}

bool gki_proves_fit(const gki_fact *facts, const gki_poly *value, int64_t most) {
    return prove(&(search){facts, 0, true}, gki_poly_offset(gki_poly_scale(value, -1), most), 0, 0) &&
           prove(&(search){facts, 0, true}, gki_poly_offset(value, most + 1), 0, 0);
}

bool gki_proves(const gki_fact *facts, const gki_poly *value) { return prove(&(search){facts, 0}, value, 0, 0); }

bool gki_proves_within(const gki_fact *facts, const gki_poly *index, const gki_poly *extent) {
    return gki_proves(facts, index) && gki_proves(facts, gki_poly_offset(gki_poly_sub(extent, index), -1));
}

const gki_poly *gki_bound(const gki_fact *facts, const gki_poly *value, bool upper) {
    for (int round = 0; value && round < MAX_DEPTH; round++) {
        const gki_atom *atom = gki_poly_varying(value);
        const gki_poly *factor = NULL, *rest = NULL;
        if (!atom) return value;
        gki_poly_split(value, atom, &factor, &rest);
        bool rises = gki_proves(facts, factor);
        if (!rises && !gki_proves(facts, gki_poly_scale(factor, -1))) return NULL;
        value = gki_poly_add(gki_poly_mul(factor, rises == upper ? atom->upper : atom->lower), rest);
    }
    return NULL;
}

const gki_fact *gki_add_fact(gk_context *cx, const gki_fact *facts, const gki_poly *nonnegative) {
    int64_t constant = 0;
    if (!nonnegative || gki_poly_is_constant(nonnegative, &constant)) return facts;
    gki_fact *fact = GKI_NEW(cx, gki_fact, 1);
    *fact = (gki_fact){.nonnegative = nonnegative, .next = facts};
    return fact;
}
