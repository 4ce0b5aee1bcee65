/* Respelling a CPU's generated kernels so that its compiler vectorises them. No value changes.
 *
 * That compiler moves a small struct as one odd integer or short vector, which no loop can be vectorised over, so
 * elements move field by field. It unrolls short loops only after it has given up on the loop around them. And it
 * cannot see that a scaled 32-bit index does not wrap. */
#include "passes/lower/passes.h"

enum { MAX_FIELDS = 8, MAX_TRIPS = 32 };

typedef struct speller {
    gki_lowering *l;
    const gk_node *counter; /* of the loop around this code that asks for vectors; or NULL */
} speller;

static bool moves_by_fields(const gk_node *place) {
    const gki_type *type = place->type;
    if (place->kind != GK_INDEX || !type || (!gki_is_vector(type) && type->kind != GKI_RECORD)) return false;
    for (size_t i = 0; gki_part_type(type, i); i++)
        if (i == MAX_FIELDS || !gki_is_scalar(gki_part_type(type, i)) || gki_part_type(type, i)->scalar == GK_HALF)
            return false;
    for (; place->kind == GK_INDEX; place = place->kids[0])
        if (place->kids[1]->effects) return false;
    return place->kind == GK_NAME || (gki_calls(place, GKI_FLAT) && place->kids[0]->kind == GK_NAME);
}

static gk_node *field_of(gk_node *whole, const gki_type *type, size_t i) {
    return gki_field(whole, type->decl ? gki_field_at(type, i)->name : gki_format(whole->cx, "%c", "xyzw"[i]));
}

static gk_node *load_fields(gk_node *place, const gki_type *type) {
    gki_nodes fields = {0};
    for (size_t i = 0; gki_part_type(type, i); i++) GKI_PUSH(place->cx, &fields, field_of(place, type, i));
    return gki_call(place->cx, type->name, fields.count, fields.items);
}

static gk_node *store_fields(speller *s, gk_node *assign, const gki_type *type) {
    gk_context *cx = assign->cx;
    gk_node *place = assign->kids[0], *value = gki_fresh_name(s->l, "element");
    gki_nodes statements = {0};
    GKI_PUSH(cx, &statements,
             gki_variable(cx, type, value->name, assign->op ? load_fields(place, type) : assign->kids[1]));
    if (assign->op) GKI_PUSH(cx, &statements, gki_with_kid(assign, 0, value));
    for (size_t i = 0; gki_part_type(type, i); i++)
        GKI_PUSH(cx, &statements, gki_assign(GKI_NO_OPERATOR, field_of(place, type, i), field_of(value, type, i)));
    return gki_block(cx, &statements);
}

/* The variable of a `for` that declares just one; or NULL. */
static const gk_node *counter_of(const gk_node *loop) {
    const gk_node *start = loop->kids[0];
    return loop->kind == GK_FOR && start->count == 1 && start->kids[0]->kind == GK_VARIABLE ? start->kids[0] : NULL;
}

static bool is_short_loop(const gk_node *loop) {
    const gk_node *counter = loop->kind == GK_FOR ? counter_of(loop) : NULL;
    if (!counter || !gki_known(counter->kids[1]) || !gki_is_op(loop->kids[1], GK_BINARY, GKI_LT)) return false;
    const gk_node *end = loop->kids[1]->kids[1];
    return gki_is_integer(counter->type) && gki_known(end) && gki_is_integer(end->type) &&
           (uint64_t)end->value.integer - (uint64_t)counter->kids[1]->value.integer <= MAX_TRIPS;
}

static gk_node *widen_scaled(const speller *s, gk_node *index, bool is_scaled) {
    if (index->kind == GK_NAME && index->decl == s->counter && is_scaled)
        return gki_convert(index, gki_scalar(GK_LONG));
    if (index->kind != GK_BINARY || (index->op != GKI_ADD && index->op != GKI_SUB && index->op != GKI_MUL) ||
        !gki_is_integer(index->type) || gki_is_unsigned(index->type))
        return index;
    for (size_t i = 0; i < 2; i++)
        index = gki_with_kid(index, i, widen_scaled(s, index->kids[i], is_scaled || index->op == GKI_MUL));
    return index;
}

static gk_node *respell(gk_node *node, void *data);

static gk_node *respell_place(speller *s, gk_node *place) {
    if (place->kind == GK_FIELD) return gki_with_kid(place, 0, respell_place(s, place->kids[0]));
    if (place->kind != GK_INDEX) return respell(place, s);
    gk_node *index = s->counter ? widen_scaled(s, place->kids[1], false) : place->kids[1];
    return gki_with_kid(gki_with_kid(place, 0, respell_place(s, place->kids[0])), 1, respell(index, s));
}

static gk_node *respell_statement(speller *s, gk_node *statement, const gk_node *before) {
    gk_context *cx = statement->cx;
    if (before && gki_calls(before, GKI_VECTORIZE) && statement->kind == GK_FOR)
        return respell(statement, &(speller){s->l, counter_of(statement)});
    gk_node *respelt = respell(statement, s);
    if (statement->kind == GK_ASSIGN && moves_by_fields(statement->kids[0]))
        return store_fields(s, respelt, statement->kids[0]->type);
    if (!s->counter || !is_short_loop(statement) || (before && gki_is_hint(before))) return respelt;
    return gki_make(cx, GK_BLOCK, GKI_KIDS(gki_builtin_call(cx, GKI_UNROLL, 0, NULL), respelt));
}

static gk_node *respell(gk_node *node, void *data) {
    speller *s = data;
    if (!(node->effects & GKI_INDEXES)) return node;
    if (node->kind == GK_INDEX || node->kind == GK_FIELD)
        return moves_by_fields(node) ? load_fields(respell_place(s, node), node->type) : respell_place(s, node);
    gki_nodes kids = {0};
    for (size_t i = 0; i < node->count; i++) {
        gk_node *kid = node->kids[i];
        bool is_place = i == 0 && (node->kind == GK_ASSIGN || gki_is_op(node, GK_UNARY, GKI_ADDRESS));
        bool is_statement =
            node->kind == GK_BLOCK || (node->kind == GK_IF && i > 0) || (node->kind == GK_FOR && i == node->count - 1);
        GKI_PUSH(node->cx, &kids,
                 is_place       ? respell_place(s, kid)
                 : is_statement ? respell_statement(s, kid, i ? node->kids[i - 1] : NULL)
                                : respell(kid, s));
    }
    return gki_rebuild(node, kids.count, kids.items);
}

static gk_node *respell_kernel(gk_node *decl, void *l) {
    if (decl->kind != GK_KERNEL || !(decl->flags & GKI_GENERATED)) return decl;
    return gki_with_kid(decl, GKI_BODY, respell(decl->kids[GKI_BODY], &(speller){l}));
}

gk_node *gki_help_vectoriser(gki_lowering *l, gk_node *module) {
    return l->profile->is_cpu && !l->cx->options[GK_PLAIN] ? gki_map_kids(module, respell_kernel, l) : module;
}
