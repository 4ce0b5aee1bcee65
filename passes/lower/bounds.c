/* Deciding, for each subscript, what happens outside its array. It is proved inside; or it is affine and always
 * reached, so the host checks its two extremes once for the call; or it is marked with its boundary mode or a guard. */
#include "passes/analysis/ranges.h"
#include "passes/lower/passes.h"

typedef enum role { READ, WRITTEN, PASSED, POINTED_TO } role;

typedef struct prover {
    gki_lowering *l;
    bool guards_all;  /* whatever is still unmarked, with no proof */
    role role;        /* of the place being visited */
    gki_nodes checks; /* for the host to run before the region */
} prover;

static gk_node *nonempty(const gki_walk *w) {
    gk_node *condition = NULL;
    for (const gki_sweep *sweep = w->path.sweeps; sweep; sweep = sweep->outer) {
        const gki_poly *count = gki_poly_offset(gki_poly_sub(sweep->atom->upper, sweep->atom->lower), 1);
        if (!gki_proves(NULL, gki_poly_offset(count, -1)))
            condition =
                gki_and(gki_binary(GKI_LE, gki_poly_on_host(sweep->atom->lower), gki_poly_on_host(sweep->atom->upper)),
                        condition);
    }
    return condition;
}

static void check_on_host(gki_walk *w, gk_node *check, const gk_node *at) {
    prover *p = w->data;
    gk_node *condition = nonempty(w);
    check->span = at->span;
    if (condition) check = gki_if(condition, check);
    for (size_t i = p->checks.count; i > 0 && i + 32 > p->checks.count; i--)
        if (gki_equal(p->checks.items[i - 1], check)) return;
    GKI_PUSH(w->cx, &p->checks, check);
}

/* The least or the greatest value that an index really takes, as an expression for the host; or NULL. */
static gk_node *extreme(const gki_walk *w, const gki_poly *index, bool greatest) {
    gk_node *either_end = NULL;
    for (const gki_sweep *sweep = w->path.sweeps; sweep && index; sweep = sweep->outer) {
        const gki_poly *stride = NULL, *ends[2];
        gki_poly_split(index, sweep->atom, &stride, &index);
        if (!gki_poly_on_host(stride)) return NULL;
        ends[0] = gki_poly_mul(stride, sweep->atom->lower);
        ends[1] = gki_poly_mul(stride, sweep->atom->upper);
        if (!ends[0] || !ends[1]) return NULL;
        bool rises = gki_proves(w->path.facts, stride);
        if (rises || gki_proves(w->path.facts, gki_poly_scale(stride, -1))) {
            index = gki_poly_add(index, ends[rises == greatest]);
        } else {
            gk_node *term = gki_builtin_call(w->cx, greatest ? GKI_MAX : GKI_MIN,
                                             GKI_KIDS(gki_poly_on_host(ends[0]), gki_poly_on_host(ends[1])));
            either_end = either_end ? gki_binary(GKI_ADD, either_end, term) : term;
        }
    }
    gk_node *rest = gki_poly_on_host(index);
    return rest && either_end ? gki_binary(GKI_ADD, rest, either_end) : rest;
}

static bool always_reached(const gki_walk *w) {
    return w->region && !w->path.conditional && !((const prover *)w->data)->guards_all;
}

static gk_node *name_of(const gk_node *place) {
    const gk_node *root = gki_root(place);
    return gki_string_literal(place->cx, root ? root->name : "an array");
}

static bool check_at_call(gki_walk *w, const gk_node *access, const gki_poly *index, const gki_poly *extent) {
    gk_node *ends[2] = {extreme(w, index, false), extreme(w, index, true)}, *limit = gki_poly_on_host(extent);
    if (!always_reached(w) || !ends[0] || !ends[1] || !limit) return false;
    for (int i = gki_proves(w->path.facts, index); i < 2; i++)
        check_on_host(w, gki_builtin_call(w->cx, GKI_GUARD, GKI_KIDS(ends[i], limit, name_of(access))), access);
    return true;
}

/* Conditions may have tested the index as it is after any overflow. */
static bool is_inside(gki_walk *w, const gki_poly *index, const gki_type *type, const gki_poly *extent) {
    if (gki_proves_within(w->path.facts, index, extent)) return true;
    const gki_poly *tested = gki_unwrapped(w, index, type);
    return tested != index && gki_proves_within(w->path.facts, tested, extent);
}

static gk_node *mark_index(gki_walk *w, gk_node *source, gk_node *node, role use) {
    const prover *p = w->data;
    const gki_type *axis = source->kids[0]->type;
    if (!gki_is_array(axis) || use == POINTED_TO || gki_known(source)) return node;
    if (p->guards_all ? node->op : node->flags & GKI_INSIDE) return node;
    const gki_poly *index = gki_poly_of(w, source->kids[1]), *extent = gki_poly_of(w, axis->extent);
    if (!p->guards_all && is_inside(w, index, source->kids[1]->type, extent)) return node;
    bool guards = p->l->guards || (w->on_host && !w->region);
    /* A row of zeros is nowhere, so it cannot be passed. */
    bool has_mode = axis->boundary && (use == READ || (use == PASSED && axis->boundary != GK_ZERO));
    if (!has_mode && (check_at_call(w, source, index, extent) || !guards)) return node;
    node = gki_clone(node);
    node->op = has_mode ? axis->boundary : GKI_GUARDED;
    if (has_mode && axis->boundary != GK_ZERO && guards && !gki_proves(w->path.facts, gki_poly_offset(extent, -1)) &&
        !check_at_call(w, source, gki_poly_constant(w->cx, 0), extent))
        node->flags |= GKI_MAYBE_EMPTY;
    return gki_seal(node);
}

static gk_node *visit_as(gki_walk *w, gk_node *node, role use) {
    ((prover *)w->data)->role = use;
    return w->visit(w, node);
}

/* Whether two extents are equal, by proof or by a check for the call. */
static bool settles_extent(gki_walk *w, const gk_node *at, gk_node *name, const gki_poly *offered,
                           const gki_poly *wanted) {
    gk_node *ends[2] = {gki_poly_on_host(offered), gki_poly_on_host(wanted)};
    if (offered == wanted) return true;
    if (!always_reached(w) || !ends[0] || !ends[1]) return !((prover *)w->data)->l->guards;
    check_on_host(w, gki_builtin_call(w->cx, GKI_GUARD_EXTENT, GKI_KIDS(ends[0], ends[1], name)), at);
    return true;
}

static bool arguments_fit(gki_walk *w, const gk_node *call) {
    gki_extent_pairs pairs = gki_extents_to_match(call);
    bool fit = true;
    for (size_t i = 0; i < pairs.count; i++) {
        const gki_extent_pair *pair = &pairs.items[i];
        const gki_poly *offered = gki_poly_of(w, pair->offered), *wanted = gki_poly_of(w, pair->wanted);
        fit = settles_extent(w, pair->argument, name_of(pair->argument), offered, wanted) && fit;
    }
    return fit;
}

static role argument_role(const gki_walk *w, const gk_node *call, size_t index) {
    const gk_node *argument = call->kids[index];
    if (!argument->type || !gki_is_reference(argument->type)) return READ;
    bool stands_for_element = gki_rule_of(call) == GKI_RULE_ATOMIC || (call->decl && w->on_host && w->region);
    if (gki_is_pointer(argument->type) && !stands_for_element) return POINTED_TO;
    return gki_writes_argument(call, index) ? WRITTEN : PASSED;
}

static gk_node *visit_call(gki_walk *w, gk_node *source) {
    gk_node *call = source;
    if (source->op == GKI_GUARD_EXTENT && (w->region || !w->on_host) &&
        settles_extent(w, source, source->kids[2], gki_poly_of(w, source->kids[0]), gki_poly_of(w, source->kids[1])))
        return gki_literal(w->cx, GK_BOOL, gki_integer_value(true));
    for (size_t i = 0; i < call->count; i++)
        call = gki_with_kid(call, i, visit_as(w, source->kids[i], argument_role(w, source, i)));
    if (source->decl && source->decl->kind == GK_FUNCTION && !arguments_fit(w, source))
        call = gki_with_flags(call, call->flags | GKI_MAY_MISFIT);
    return call;
}

static bool is_inner_value(gk_node *node, void *data) {
    const gki_walk *w = data;
    if (gki_known(node)) return false;
    if (node->kind == GK_NAME)
        return !gki_is_outer(w, node->decl) || !gki_is_scalar(node->type) ||
               (node->decl->flags & GKI_ASSIGNED && !w->on_host);
    /* The host has no vectors or structs. */
    return node->kind == GK_CALL_OF &&
           (!gki_is_scalar(node->type) || (node->op != GKI_CONSTRUCT && !gki_can_fold(node->op)));
}

static gk_node *visit_region(gki_walk *w, gk_node *node) {
    prover *p = w->data;
    p->checks = (gki_nodes){0};
    node = gki_walk_kids(w, node);
    if (!p->checks.count) return node;
    gk_node *checks = gki_list(w->cx, &p->checks), *body = gki_last(node);
    if (w->on_host) return gki_make(w->cx, GK_LIST, GKI_KIDS(checks, node));
    for (size_t i = 0; i < checks->count; i++) checks->kids[i] = gki_with_flags(checks->kids[i], GKI_ON_HOST);
    /* The width tests stay first. */
    size_t tests = 0;
    while (tests < body->count && body->kids[tests]->flags & GKI_WIDTH_TEST) tests++;
    return gki_with_kid(node, GKI_BODY,
                        gki_rebuild(body, GKI_KIDS(gki_make(w->cx, GK_LIST, tests, body->kids), checks,
                                                   gki_make(w->cx, GK_LIST, body->count - tests, body->kids + tests))));
}

/* A scan's terms are a region too, so they are walked as the body of a forall. */
static gk_node *visit_scan(gki_walk *w, gk_node *scan) {
    gk_node *generator = gki_last(scan), *forall = gki_clone(generator);
    forall->kind = GK_FORALL;
    forall->slot = generator->kids[0]->kids[0]->slot;
    ((prover *)w->data)->checks = (gki_nodes){0};
    forall = gki_walk_kids(w, forall);
    return gki_with_kid(scan, scan->count - 1, gki_rebuild(generator, 2, forall->kids));
}

static gk_node *visit(gki_walk *w, gk_node *node) {
    prover *p = w->data;
    role use = p->role;
    p->role = READ;
    if (node->flags & GKI_ON_HOST || (!node->effects && node->kind >= GK_LITERAL)) return node;
    switch (node->kind) {
    case GK_FORALL:
    case GK_KERNEL: return visit_region(w, node);
    case GK_VARIABLE:
        return gki_with_kid(node, 1, visit_as(w, node->kids[1], gki_is_pointer(node->type) ? POINTED_TO : READ));
    case GK_FIELD: return gki_with_kid(node, 0, visit_as(w, node->kids[0], use));
    case GK_INDEX: {
        gk_node *array = visit_as(w, node->kids[0], gki_is_pointer(node->kids[0]->type) ? POINTED_TO : use);
        return mark_index(w, node, gki_with_kid(gki_with_kid(node, 0, array), 1, visit_as(w, node->kids[1], READ)),
                          use);
    }
    case GK_UNARY:
        if (node->op != GKI_ADDRESS) break;
        return gki_with_kid(node, 0,
                            visit_as(w, node->kids[0],
                                     use == READ     ? POINTED_TO
                                     : use == PASSED ? WRITTEN
                                                     : use));
    case GK_BINARY:
    case GK_SELECT:
        /* A row that is subtracted or compared stands for its address too. */
        if (!gki_is_pointer(node->type) && !gki_is_reference(node->kids[0]->type) &&
            !gki_is_reference(node->kids[1]->type))
            break;
        for (size_t i = 0; i < node->count; i++)
            node = gki_with_kid(node, i,
                                visit_as(w, node->kids[i], gki_is_reference(node->kids[i]->type) ? POINTED_TO : READ));
        return node;
    case GK_ASSIGN: {
        gk_node *target = visit_as(w, node->kids[0], WRITTEN), *value = node->kids[1];
        if (gki_rule_of(value) != GKI_RULE_PREFIXES)
            return gki_with_kid(gki_with_kid(node, 0, target), 1,
                                visit_as(w, value, gki_is_pointer(target->type) ? POINTED_TO : READ));
        node = gki_rebuild(node, GKI_KIDS(target, visit_scan(w, value)));
        return gki_make(w->cx, GK_LIST, GKI_KIDS(gki_list(w->cx, &p->checks), node));
    }
    case GK_CALL_OF:
        if (node->op == GKI_FLAT) return gki_with_kid(node, 0, visit_as(w, node->kids[0], use == READ ? PASSED : use));
        if (node->op == GKI_ASSERT && always_reached(w) && !gki_find(node->kids[0], is_inner_value, w)) {
            check_on_host(w, gki_clone(gki_without_local_constants(node)), node);
            return gki_nothing(w->cx);
        }
        return visit_call(w, node);
    default: break;
    }
    return gki_walk_kids(w, node);
}

static gk_node *prove_in(gk_node *decl, void *data) {
    prover p = *(prover *)data;
    gki_walk walk = {.cx = p.l->cx, .visit = visit, .data = &p, .wide = p.l->wide, .is_wary = true};
    return gki_is_callable(decl) && !(p.guards_all && decl->kind == GK_PROGRAM) ? visit(&walk, decl) : decl;
}

gk_node *gki_prove_bounds(gki_lowering *l, gk_node *module) { return gki_map_kids(module, prove_in, &(prover){l}); }

/* A proof takes arithmetic not to overflow, and under --debug a thread goes on after it has reported that. The tests
 * define guard_schedules to have the same done to the schedules that --debug leaves out. */
gk_node *gki_guard_everything(gki_lowering *l, gk_node *module) {
    bool wanted = l->guards && (l->cx->options[GK_DEBUG] || gki_defined(l->cx, "guard_schedules"));
    return wanted ? gki_map_kids(module, prove_in, &(prover){l, .guards_all = true}) : module;
}
