/* From expressions to polynomials. The same computation on the same operands gives the same atom, and a value that
 * may have changed gives a new atom each time, about which only its type is known. */
#include "passes/analysis/ranges.h"
#include "passes/check/check.h"

typedef struct atom_key {
    const void *what, *type, *region, *operands[3];
    intptr_t op;
} atom_key;

static const gki_poly *constant(const gki_walk *w, int64_t value) { return gki_poly_constant(w->cx, value); }

static const gki_type *sized(const gki_walk *w, const gki_type *type) {
    return type->scalar == GKI_ISIZE ? gki_scalar(w->wide ? GK_LONG : GK_INT) : type;
}

/* Past this a call makes isize long; and no memory holds the larger number. */
int64_t gki_most_elements(const gki_walk *w) { return (int64_t)1 << (w->wide ? 44 : 30); }

gki_atom *gki_new_atom(gki_walk *w, const gki_type *type) {
    gki_atom *atom = GKI_NEW(w->cx, gki_atom, 1);
    atom->order = ++w->atoms;
    atom->varies = w->region != NULL;
    if (!gki_is_scalar(type)) return atom;
    bool narrow = gki_is_integer(type) && type->size < 4;
    if (narrow || gki_is_unsigned(type)) atom->lower = constant(w, gki_extreme(type, false).integer);
    if (sized(w, type)->scalar == GK_INT) atom->most = INT32_MAX;
    if (type->scalar == GK_UINT) atom->most = UINT32_MAX;
    if (narrow) atom->upper = constant(w, gki_extreme(type, true).integer);
    return atom;
}

bool gki_is_outer(const gki_walk *w, const gk_node *decl) {
    return w->region && (decl->slot < w->first_inner_slot || decl->flags & GKI_GLOBAL);
}

static bool in_forall(const gki_walk *w) { return w->region && w->region->kind == GK_FORALL; }

static const gki_poly *unknown(gki_walk *w, const gki_type *type) {
    return gki_poly_atom(w->cx, gki_new_atom(w, type));
}

/* The value for a key. If there is none yet, `*fresh` is its new atom, for the caller to describe. */
static const gki_poly *keyed(gki_walk *w, atom_key key, const gki_type *type, gki_atom **fresh) {
    const char *interned = gki_intern_bytes(w->cx, (const char *)&key, sizeof key);
    const gki_poly *value = gki_map_get(&w->values, interned);
    *fresh = value ? NULL : gki_new_atom(w, type);
    if (value) return value;
    (*fresh)->varies = false;
    for (size_t i = 0; i < GKI_COUNT(key.operands); i++)
        if (key.operands[i] && gki_poly_varying(key.operands[i])) (*fresh)->varies = true;
    value = gki_poly_atom(w->cx, *fresh);
    gki_map_put(w->cx, &w->values, interned, value);
    return value;
}

static const gki_poly *variable(gki_walk *w, gk_node *name) {
    gk_node *decl = name->decl;
    const gki_poly *value = gki_map_get(&w->values, decl);
    if (value) return value;
    /* In a forall, every read sees what was there before it. No launch changes a scalar of the host. */
    bool changes = decl->flags & GKI_ASSIGNED,
         frozen = gki_is_outer(w, decl) && (in_forall(w) || (w->on_host && !gki_is_array(decl->type)));
    if ((changes && !frozen) || gki_is_pointer(decl->type)) return unknown(w, name->type);
    gki_atom *atom = NULL;
    value = keyed(w, (atom_key){decl, .region = changes ? w->region : NULL}, name->type, &atom);
    if (!atom) return value;
    atom->varies = w->region && !gki_is_outer(w, decl);
    if (!atom->varies && gki_is_scalar(decl->type) && gki_is_integer(decl->type)) atom->on_host = gki_reference(decl);
    if (decl->kind == GK_SIZE) atom->lower = constant(w, 0);
    if (decl->kind == GK_SIZE) atom->most = gki_most_elements(w);
    return value;
}

/* The atom for a value that is cut down to a type. */
static const gki_poly *converted(gki_walk *w, const gki_poly *value, const gki_type *from, const gki_type *to) {
    gki_atom *atom = NULL;
    const gki_poly *result = keyed(w, (atom_key){NULL, to, .operands = {value}}, to, &atom);
    gk_node *on_host = atom && gki_is_integer(from) ? gki_poly_on_host(value) : NULL;
    if (on_host) atom->on_host = gki_convert(on_host, to);
    return result;
}

const gki_poly *gki_unwrapped(gki_walk *w, const gki_poly *value, const gki_type *type) {
    /* The host reports its own overflows. */
    if (!w->is_wary || (w->on_host && !w->region) || !gki_is_scalar(type) || !gki_is_integer(type) ||
        gki_is_unsigned(type) || !value->count)
        return value;
    const gki_atom *first = value->terms[0].atoms[0];
    type = sized(w, type);
    /* A long's limit leaves the proof room to work in. */
    if (!first || value == gki_poly_atom(w->cx, first) ||
        gki_proves_fit(w->path.facts, value, type->size == 8 ? (int64_t)1 << 50 : INT32_MAX))
        return value;
    return converted(w, value, type, type);
}

static void add_fact(gki_walk *w, gki_atom *atom, const gki_poly *holds, const gki_poly *given, const gki_poly *also) {
    gki_fact *fact = GKI_NEW(w->cx, gki_fact, 1);
    *fact = (gki_fact){holds, {given, also}, atom->facts};
    if (holds) atom->facts = fact;
}

static void describe_quotient(gki_walk *w, gki_atom *atom, const gki_poly *self, const gki_poly *a, const gki_poly *b) {
    const gki_poly *positive = gki_poly_offset(b, -1), *left_over = gki_poly_sub(a, gki_poly_mul(self, b));
    if (!positive) return;
    add_fact(w, atom, self, a, positive);
    add_fact(w, atom, left_over, a, positive);
    add_fact(w, atom, gki_poly_sub(positive, left_over), positive, NULL);
    add_fact(w, atom, gki_poly_sub(a, self), a, positive);
}

static void describe_binary(gki_walk *w, gki_atom *atom, const gki_poly *self, const gk_node *node,
                            const atom_key *key) {
    const gki_poly *a = key->operands[0], *b = key->operands[1], *positive = gki_poly_offset(b, -1);
    int64_t count = 0;
    if (node->op == GKI_DIV) describe_quotient(w, atom, self, a, b);
    if (node->op == GKI_SHR && gki_poly_is_constant(b, &count) && count >= 0 && count < 31)
        describe_quotient(w, atom, self, a, constant(w, (int64_t)1 << count));
    if (node->op == GKI_MOD && positive) {
        add_fact(w, atom, self, a, positive);
        add_fact(w, atom, gki_poly_sub(positive, self), positive, NULL);
    }
    for (int i = 0; node->op == GKI_BIT_AND && i < 2; i++) {
        add_fact(w, atom, self, key->operands[i], NULL);
        add_fact(w, atom, gki_poly_sub(key->operands[i], self), key->operands[i], NULL);
    }
}

/* min is at most each operand, and at least whichever of them is no greater than the other; max is its mirror. */
static void describe_choice(gki_walk *w, gki_atom *atom, const gki_poly *self, int sign, const gki_poly *a,
                            const gki_poly *b) {
    for (int i = 0; i < 2; i++) {
        const gki_poly *own = i ? b : a, *margin = gki_poly_scale(gki_poly_sub(i ? a : b, own), sign);
        add_fact(w, atom, gki_poly_scale(gki_poly_sub(own, self), sign), NULL, NULL);
        if (margin) add_fact(w, atom, gki_poly_scale(gki_poly_sub(self, own), sign), margin, NULL);
    }
    if (sign > 0) add_fact(w, atom, self, a, b);
}

static void describe_call(gki_walk *w, gki_atom *atom, const gki_poly *self, const gk_node *call, const atom_key *key) {
    const gki_poly *const *x = (const gki_poly *const *)key->operands;
    if (call->op == GKI_MIN || call->op == GKI_MAX)
        describe_choice(w, atom, self, call->op == GKI_MIN ? 1 : -1, x[0], x[1]);
    if (call->op == GKI_CLAMP && gki_poly_sub(x[2], x[1])) {
        add_fact(w, atom, gki_poly_sub(self, x[1]), gki_poly_sub(x[2], x[1]), NULL);
        atom->upper = x[2];
    }
    if (call->op == GKI_POPCOUNT || call->op == GKI_CLZ) {
        atom->lower = constant(w, 0);
        atom->upper = constant(w, 8 * (int64_t)gki_operand_type(call)->size);
    }
}

/* The same operation on the host's expressions for its operands, which have lost their own types. */
static gk_node *operation_on_host(gk_node *node, const atom_key *key, const gki_type *operand_type) {
    gk_node *kids[3];
    for (size_t i = 0; i < node->count; i++) {
        /* Each variable is written out in full, so a chain of them would grow without bound. */
        if (!(kids[i] = gki_poly_on_host(key->operands[i])) || kids[i]->size > 256) return NULL;
        if (operand_type->scalar != GKI_ISIZE) kids[i] = gki_convert(kids[i], operand_type);
    }
    return gki_rebuild(node, node->count, kids);
}

/* Any other pure operation is an atom that is known by its operands. */
static const gki_poly *operation(gki_walk *w, gk_node *node, const gki_type *operand_type) {
    atom_key key = {node->name, node->type, .op = node->kind << 8 | node->op};
    bool integers = node->kind != GK_INDEX && node->kind != GK_FIELD;
    for (size_t i = 0; i < node->count; i++) {
        integers = integers && gki_is_scalar(node->kids[i]->type) && gki_is_integer(node->kids[i]->type);
        key.operands[i] = operand_type ? gki_poly_as(w, node->kids[i], operand_type) : gki_poly_of(w, node->kids[i]);
        if (operand_type) key.operands[i] = gki_unwrapped(w, key.operands[i], operand_type);
    }
    gki_atom *atom = NULL;
    const gki_poly *self = keyed(w, key, node->type, &atom);
    if (!atom || !integers || !operand_type) return self;
    if (node->kind == GK_BINARY) describe_binary(w, atom, self, node, &key);
    if (node->kind == GK_CALL_OF) describe_call(w, atom, self, node, &key);
    atom->on_host = operation_on_host(node, &key, operand_type);
    return self;
}

static bool keeps_value(gki_walk *w, const gki_poly *value, const gki_type *from, const gki_type *to) {
    /* isize is wide enough for every index and range of the call. */
    if (to->scalar == GKI_ISIZE) return true;
    from = sized(w, from);
    int64_t least = gki_extreme(to, false).integer, greatest = gki_extreme(to, true).integer;
    bool low_fits = least <= gki_extreme(from, false).integer;
    bool high_fits = (uint64_t)greatest >= (uint64_t)gki_extreme(from, true).integer;
    return (low_fits || gki_proves(NULL, gki_poly_offset(value, -least))) &&
           (high_fits || gki_proves(NULL, gki_poly_sub(constant(w, greatest), value)));
}

const gki_poly *gki_poly_as(gki_walk *w, gk_node *expression, const gki_type *type) {
    const gki_poly *value = gki_poly_of(w, expression);
    const gki_type *from = expression->type;
    if (from == type || !gki_is_scalar(type) || !gki_is_integer(type)) return value;
    if (sized(w, type)->size > sized(w, from)->size) value = gki_unwrapped(w, value, from);
    return gki_is_integer(from) && keeps_value(w, value, from, type) ? value : converted(w, value, from, type);
}

static const gki_poly *binary(gki_walk *w, gk_node *node) {
    const gki_type *type = node->type;
    if (!gki_is_number(node->kids[0]->type) || !gki_is_number(node->kids[1]->type)) return unknown(w, type);
    if (!gki_is_scalar(type) || !gki_is_integer(type) || type->scalar == GK_BOOL) return operation(w, node, NULL);
    if (node->op != GKI_ADD && node->op != GKI_SUB && node->op != GKI_MUL) return operation(w, node, type);
    const gki_poly *a = gki_poly_as(w, node->kids[0], type), *b = gki_poly_as(w, node->kids[1], type);
    const gki_poly *exact = node->op == GKI_ADD   ? gki_poly_add(a, b)
                            : node->op == GKI_SUB ? gki_poly_sub(a, b)
                                                  : gki_poly_mul(a, b);
    if (exact && !gki_is_unsigned(type)) return exact;
    /* Unsigned arithmetic wraps, so it is known only by its operands. */
    gki_atom *atom = NULL;
    return keyed(w, (atom_key){NULL, type, .operands = {a, b}, node->op}, type, &atom);
}

const gki_poly *gki_poly_of(gki_walk *w, gk_node *node) {
    const gki_type *type = node->type;
    bool integer = gki_is_scalar(type) && gki_is_integer(type);
    gki_atom *atom = NULL;
    if (gki_known(node) && integer && (node->value.integer >= 0 || !gki_is_unsigned(type)))
        return constant(w, node->value.integer);
    if (gki_known(node)) return keyed(w, (atom_key){NULL, type, .op = (intptr_t)node->value.integer}, type, &atom);
    /* An extent is asked about at each access, and a long chain of subscripts at each link. */
    if (node->effects & (GKI_VISIBLE & ~GKI_FAULTS) || node->effects & GKI_REDUCES || node->size > 200)
        return unknown(w, type);
    switch (node->kind) {
    case GK_NAME: return variable(w, node);
    case GK_BINARY: return binary(w, node);
    case GK_INDEX:
    case GK_FIELD:
    case GK_SELECT: return operation(w, node, NULL);
    case GK_UNARY:
        if (gki_operators[node->op].class == GKI_MEMORY) break;
        if (node->op == GKI_NEG && integer && !gki_is_unsigned(type)) {
            const gki_poly *negated = gki_poly_scale(gki_poly_as(w, node->kids[0], type), -1);
            if (negated) return negated;
        }
        return operation(w, node, NULL);
    case GK_CALL_OF:
        if (node->op == GKI_CONSTRUCT && integer) return gki_poly_as(w, node->kids[0], type);
        if (gki_can_fold(node->op))
            return operation(w, node,
                             integer && node->op != GKI_ISNAN && node->op != GKI_ISINF ? gki_operand_type(node) : NULL);
        if (node->count <= 3 && (node->decl || node->op == GKI_CONSTRUCT || node->op == GKI_FLAT))
            return operation(w, node, NULL);
        break;
    default: break;
    }
    return unknown(w, type);
}
