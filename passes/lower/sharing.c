/* Making a forall's iterations independent in fact. Reads that could meet a write go to a snapshot, and writes that
 * may collide become atomics or, where their place is fixed, folds. */
#include "passes/analysis/forall.h"
#include "passes/lower/passes.h"

typedef struct resolver {
    gki_lowering *l;
    gk_node *ranges;
    gki_map snapshots; /* each read place, to its snapshot's name */
    gki_map sharing;   /* each assignment that may collide, to its array's use */
} resolver;

static gk_node *with_root(gk_node *place, gk_node *root) {
    if (place->kind == GK_NAME) return root;
    size_t side = place->kind == GK_BINARY && !gki_is_reference(place->kids[0]->type);
    return gki_with_kid(place, side, with_root(place->kids[side], root));
}

/* The value that an assignment combines into its target, in the target's type. Subtracting adds the negation. */
static gk_node *contribution(const gk_node *assign, gki_operator *op) {
    const gki_type *type = assign->kids[0]->type;
    gk_node *value = assign->kids[1];
    if (type->scalar == GK_BOOL && assign->op == GKI_BIT_AND)
        value = gki_binary(GKI_BIT_AND, value, gki_int(value->cx, 1));
    value = gki_convert(value, type->scalar == GK_BOOL ? type : gki_promoted(type));
    *op = assign->op == GKI_SUB ? GKI_ADD : assign->op;
    return assign->op == GKI_SUB ? gki_unary(GKI_NEG, value) : value;
}

/* A place is inside its array if any iteration has written it. If none has, it may not be, and is then left alone. */
static gk_node *if_inside(const resolver *r, gk_node *place) {
    if (!place->count) return place;
    place = gki_clone(gki_with_kid(place, 0, if_inside(r, place->kids[0])));
    if (place->kind != GK_INDEX || (gki_known(place->kids[1]) && gki_known(place->kids[0]->type->extent))) return place;
    place->op = GK_ZERO;
    if (!place->cx->options[GK_DEBUG]) return place;
    /* Nor is a subscript that no iteration has worked out at fault for its arithmetic. */
    return gki_with_kid(place, 1,
                        GKI_EXPRESSION(place->cx, "$points > 0 ? long($i) : -1",
                                       {"$points", gki_point_count(r->ranges)}, {"$i", place->kids[1]}));
}

static gk_node *as_fold(const resolver *r, gk_node *assign) {
    const gki_type *type = assign->kids[0]->type;
    gki_monoid monoid = {type->scalar == GK_BOOL ? type : gki_promoted(type), .any_order = true};
    gk_node *term = contribution(assign, &monoid.op);
    gki_value neutral = gki_integer_value(monoid.op == GKI_BIT_AND ? -1 : 0);
    monoid.identity = gki_number(assign->cx, monoid.type,
                                 gki_convert_value(neutral, gki_scalar(GK_INT), gki_scalar(monoid.type->scalar)));
    return gki_fold(&monoid, if_inside(r, assign->kids[0]), term);
}

static gk_node *as_atomic(gki_lowering *l, gk_node *assign) {
    gk_context *cx = l->cx;
    gki_operator op = GKI_NO_OPERATOR;
    gk_node *place = assign->kids[0], *value = contribution(assign, &op);
    gki_builtin atomic = op == GKI_ADD       ? GKI_ATOMIC_ADD
                         : op == GKI_BIT_AND ? GKI_ATOMIC_AND
                         : op == GKI_BIT_OR  ? GKI_ATOMIC_OR
                                             : GKI_ATOMIC_XOR;
    if (!gki_is_vector(place->type))
        return gki_builtin_call(cx, atomic, GKI_KIDS(gki_unary(GKI_ADDRESS, place), value));
    gki_nodes statements = {0};
    gk_node *amount = gki_fresh_name(l, "amount");
    GKI_PUSH(cx, &statements, gki_variable(cx, gki_promoted(place->type), amount->name, value));
    for (int lane = 0; lane < place->type->lanes; lane++) {
        const char field[] = {"xyzw"[lane], '\0'};
        gk_node *address = gki_unary(GKI_ADDRESS, gki_field(place, field));
        GKI_PUSH(cx, &statements, gki_builtin_call(cx, atomic, GKI_KIDS(address, gki_field(amount, field))));
    }
    return gki_block(cx, &statements);
}

static gk_node *resolve(gk_node *source, void *data) {
    resolver *r = data;
    gk_node *node = gki_map_kids(source, resolve, r), *snapshot = gki_map_get(&r->snapshots, source);
    const gki_use *use = gki_map_get(&r->sharing, source);
    if (snapshot) return with_root(node, snapshot);
    return !use ? node : use->sharing == GKI_GATHERED ? as_fold(r, node) : as_atomic(r->l, node);
}

gk_node *gki_take_snapshot(gki_lowering *l, gk_node *array, gk_node *copy) {
    return GKI_STATEMENTS(l->cx, "$declaration; forall (i < $count) flat($copy)[i] = flat($array)[i];",
                          {"$declaration", gki_scratch(l->cx, copy->name, array->type)},
                          {"$count", gki_element_count(array->type)}, {"$copy", copy},
                          {"$array", gki_reference(array)});
}

static gk_node *resolve_forall(gki_walk *walk, gk_node *forall) {
    resolver r = {walk->data, forall->kids[0]};
    gk_context *cx = walk->cx;
    gki_nodes statements = {0};
    gki_uses uses = gki_analyse_forall(walk, forall);
    gki_stop_on_mistakes(cx);
    for (size_t i = 0; i < uses.count; i++) {
        const gki_use *use = &uses.items[i];
        if (use->requirement) {
            gk_node *check = gki_assertion(
                use->requirement, gki_format(cx, "with these sizes, several iterations would write one element of '%s'",
                                             use->decl->name));
            check->span = use->writes.items[0].writer->span;
            GKI_PUSH(cx, &statements, check);
        }
        if (use->needs_snapshot) {
            gk_node *copy = gki_fresh_name(r.l, gki_format(cx, "old_%s", use->decl->name));
            GKI_PUSH(cx, &statements, gki_take_snapshot(r.l, use->decl, copy));
            for (size_t j = 0; j < use->reads.count; j++)
                gki_map_put(cx, &r.snapshots, use->reads.items[j].place, copy);
        }
        for (size_t j = 0; use->sharing >= GKI_COMBINED && j < use->writes.count; j++)
            gki_map_put(cx, &r.sharing, use->writes.items[j].writer, use);
    }
    forall = resolve(forall, &r);
    GKI_PUSH(cx, &statements, forall);
    return statements.count > 1 ? gki_block(cx, &statements) : forall;
}

static gk_node *redirect(gk_node *node, void *data) {
    gk_node *const *pair = data;
    return node->kind == GK_NAME && node->decl == pair[0] ? pair[1] : node;
}

static bool reads_elsewhere(gk_node *node, gk_node *target, const gk_node *range) {
    bool own = node->kind == GK_INDEX && node->kids[1]->decl == range && !gki_present(range->kids[0]) && !node->op &&
               gki_equal(node->kids[0], target);
    if (own || node->kind == GK_NAME) return !own && node->decl == gki_root(target);
    GKI_EACH (kid, node)
        if (reads_elsewhere(kid, target, range)) return true;
    return false;
}

/* A scan's schedule may write an element once it has read that same one. */
static gk_node *resolve_scan(gki_lowering *l, gk_node *assign) {
    gk_node *target = assign->kids[0], *scan = assign->kids[1], *array = gki_root(target);
    if (!reads_elsewhere(scan, target, gki_last(scan)->kids[0]->kids[0])) return assign;
    gk_node *pair[] = {array, gki_fresh_name(l, gki_format(l->cx, "old_%s", array->name))};
    return gki_make(
        l->cx, GK_BLOCK,
        GKI_KIDS(gki_take_snapshot(l, array, pair[1]), gki_with_kid(assign, 1, gki_rewrite(scan, redirect, pair))));
}

static gk_node *visit(gki_walk *walk, gk_node *node) {
    if (!(node->effects & GKI_PARALLEL) || node->kind == GK_KERNEL) return node;
    if (node->kind == GK_FORALL) return resolve_forall(walk, node);
    return node->kind == GK_ASSIGN ? resolve_scan(walk->data, node) : gki_walk_kids(walk, node);
}

static gk_node *resolve_in(gk_node *decl, void *l) {
    return visit(&(gki_walk){.cx = decl->cx, .visit = visit, .data = l}, decl);
}

gk_node *gki_resolve_sharing(gki_lowering *l, gk_node *module) { return gki_map_kids(module, resolve_in, l); }
