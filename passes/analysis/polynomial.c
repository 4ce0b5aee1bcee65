/* Polynomial arithmetic. A result that overflows, or has too many terms, is unknown. */
#include "passes/analysis/polynomial.h"

#include <string.h>

static int compare(const gki_term *a, const gki_term *b) {
    for (int i = 0; i < GKI_MAX_DEGREE; i++) {
        unsigned left = a->atoms[i] ? a->atoms[i]->order : 0, right = b->atoms[i] ? b->atoms[i]->order : 0;
        if (left != right) return left > right ? -1 : 1;
    }
    return 0;
}

static bool add_term(gki_poly *sum, gki_term term) {
    size_t at = 0;
    while (at < sum->count && compare(&sum->terms[at], &term) < 0) at++;
    gki_term *place = &sum->terms[at];
    if (at < sum->count && compare(place, &term) == 0) {
        if (__builtin_add_overflow(place->coefficient, term.coefficient, &place->coefficient)) return false;
        if (!place->coefficient) memmove(place, place + 1, (--sum->count - at) * sizeof term);
    } else if (term.coefficient) {
        if (sum->count == GKI_MAX_TERMS) return false;
        memmove(place + 1, place, (sum->count++ - at) * sizeof term);
        *place = term;
    }
    return true;
}

static const gki_poly *finish(const gki_poly *draft) {
    size_t bytes = offsetof(gki_poly, terms) + draft->count * sizeof(gki_term);
    return (const gki_poly *)(const void *)gki_intern_bytes(draft->cx, (const char *)draft, bytes);
}

static const gki_poly *single(gk_context *cx, const gki_atom *atom, int64_t coefficient) {
    gki_poly draft;
    draft.cx = cx;
    draft.count = coefficient != 0;
    draft.terms[0] = (gki_term){{atom}, coefficient};
    return finish(&draft);
}

const gki_poly *gki_poly_constant(gk_context *cx, int64_t value) { return single(cx, NULL, value); }

const gki_poly *gki_poly_atom(gk_context *cx, const gki_atom *atom) { return single(cx, atom, 1); }

static bool add_product(gki_poly *sum, const gki_poly *a, gki_term factor) {
    for (size_t i = 0; i < a->count; i++) {
        gki_term term = {0};
        const gki_atom *const *left = a->terms[i].atoms, *const *right = factor.atoms;
        for (int l = 0, r = 0; (l < GKI_MAX_DEGREE && left[l]) || (r < GKI_MAX_DEGREE && right[r]);) {
            if (l + r == GKI_MAX_DEGREE) return false;
            bool take_left = left[l] && (!right[r] || left[l]->order >= right[r]->order);
            term.atoms[l + r] = take_left ? left[l] : right[r];
            *(take_left ? &l : &r) += 1;
        }
        if (__builtin_mul_overflow(a->terms[i].coefficient, factor.coefficient, &term.coefficient) ||
            !add_term(sum, term))
            return false;
    }
    return true;
}

/* a * x + b * y + z */
static const gki_poly *combine(const gki_poly *a, int64_t x, const gki_poly *b, int64_t y, int64_t z) {
    if (!a || !b) return NULL;
    gki_poly sum;
    sum.cx = a->cx;
    sum.count = 0;
    bool fits = add_product(&sum, a, (gki_term){{0}, x}) && (!y || add_product(&sum, b, (gki_term){{0}, y})) &&
                add_term(&sum, (gki_term){{0}, z});
    return fits ? finish(&sum) : NULL;
}

const gki_poly *gki_poly_add(const gki_poly *a, const gki_poly *b) { return combine(a, 1, b, 1, 0); }
const gki_poly *gki_poly_sub(const gki_poly *a, const gki_poly *b) { return combine(a, 1, b, -1, 0); }
const gki_poly *gki_poly_scale(const gki_poly *a, int64_t factor) {
    return factor == 1 ? a : combine(a, factor, a, 0, 0);
}
const gki_poly *gki_poly_offset(const gki_poly *a, int64_t amount) { return amount ? combine(a, 1, a, 0, amount) : a; }

const gki_poly *gki_poly_mul(const gki_poly *a, const gki_poly *b) {
    if (!a || !b) return NULL;
    gki_poly product = {a->cx};
    for (size_t i = 0; i < b->count; i++)
        if (!add_product(&product, a, b->terms[i])) return NULL;
    return finish(&product);
}

bool gki_poly_is_constant(const gki_poly *a, int64_t *value) {
    if (!a || (a->count && a->terms[0].atoms[0])) return false;
    *value = a->count ? a->terms[0].coefficient : 0;
    return true;
}

void gki_poly_split(const gki_poly *a, const gki_atom *atom, const gki_poly **factor, const gki_poly **rest) {
    gki_poly with = {a->cx}, without = {a->cx};
    for (size_t i = 0; i < a->count; i++) {
        gki_term term = a->terms[i];
        int at = 0;
        while (at < GKI_MAX_DEGREE && term.atoms[at] != atom) at++;
        bool holds = at < GKI_MAX_DEGREE;
        for (; at < GKI_MAX_DEGREE; at++) term.atoms[at] = at + 1 < GKI_MAX_DEGREE ? term.atoms[at + 1] : NULL;
        add_term(holds ? &with : &without, term);
    }
    *factor = finish(&with);
    *rest = with.count ? finish(&without) : a;
}

const gki_atom *gki_poly_varying(const gki_poly *a) {
    const gki_atom *latest = NULL;
    for (size_t i = 0; i < a->count; i++)
        for (int j = 0; j < GKI_MAX_DEGREE && a->terms[i].atoms[j]; j++) {
            const gki_atom *atom = a->terms[i].atoms[j];
            if (atom->varies && (!latest || atom->order > latest->order)) latest = atom;
        }
    return latest;
}

gk_node *gki_poly_on_host(const gki_poly *a) {
    gk_node *sum = NULL;
    for (size_t i = 0; a && i < a->count; i++) {
        const gki_term *term = &a->terms[i];
        bool subtract = sum && term->coefficient < 0 && term->coefficient > INT64_MIN;
        int64_t factor = subtract ? -term->coefficient : term->coefficient;
        gk_node *product = factor == 1 && term->atoms[0] ? NULL : gki_int(a->cx, factor);
        for (int j = 0; j < GKI_MAX_DEGREE && term->atoms[j]; j++) {
            gk_node *atom = term->atoms[j]->on_host;
            if (!atom) return NULL;
            /* The host's isize is 64 bits wide. */
            if (atom->type != gki_scalar(GKI_ISIZE)) atom = gki_convert(atom, gki_scalar(GK_LONG));
            product = product ? gki_binary(GKI_MUL, product, atom) : atom;
        }
        sum = sum ? gki_binary(subtract ? GKI_SUB : GKI_ADD, sum, product) : product;
    }
    return sum || !a ? sum : gki_int(a->cx, 0);
}
