/* Swapping buffers in a loop that is not blocked in time, such as one that tests for convergence, so that no step
 * copies a grid. The loop's body is there twice, and in the second copy each grid has changed places with its partner.
 *
 * A forall that updates a grid in place writes to a twin, and needs no snapshot. A statement such as `u = next` only
 * changes the roles of the two. Cells that the loop never writes are copied once, so that both buffers have them. */
#include "passes/analysis/forall.h"
#include "passes/lower/fusion/fusion.h"
#include "passes/lower/stencil/stencil.h"

enum { MAX_PAIRS = 16, MAX_BODY_NODES = 3000 };

typedef struct pair {
    gk_node *grid, *partner; /* a declaration, and a name */
    gk_node *is_away;        /* the name of a flag: the grid's values are in the partner */
    size_t turn;             /* the statement after which the two have changed places */
} pair;

typedef struct alternator {
    gki_lowering *l;
    gki_map uses; /* each forall's */
    gk_node *program;
    /* Of the loop at hand. */
    gk_node *loop, *before;
    gki_nodes body;
    gk_node **preludes; /* what must run just before each statement */
    gki_footprint *footprints;
    pair pairs[MAX_PAIRS];
    size_t count;
} alternator;

static size_t body_of(const gk_node *loop) { return loop->kind == GK_DO ? 0 : loop->count - 1; }

static gk_node *own_place(gk_node *array, const gk_node *ranges) {
    GKI_EACH (range, ranges) array = gki_index(array, gki_name(array->cx, range->name));
    return array;
}

/* A forall's ranges, stretched over a whole array. `inside` becomes the test for the old ones, or NULL if they are. */
static gk_node *whole_ranges(gk_node *ranges, const gki_type *axis, gk_node **inside) {
    gk_context *cx = ranges->cx;
    *inside = NULL;
    for (size_t i = 0; i < ranges->count; i++, axis = axis->element) {
        gk_node *range = ranges->kids[i], *at = gki_name(cx, range->name);
        if (!gki_same_number(gki_first_of(range), gki_int(cx, 0)))
            *inside = gki_and(*inside, gki_binary(GKI_GE, at, range->kids[0]));
        if (!gki_same_number(range->kids[1], axis->extent))
            *inside = gki_and(*inside, gki_binary(GKI_LT, at, range->kids[1]));
        ranges = gki_with_kid(ranges, i, gki_range(range->name, gki_nothing(cx), axis->extent));
    }
    return ranges;
}

/* A forall over the cells of an array that some ranges leave out; NULL if there are none. A CPU leaps over the rest. */
static gk_node *for_outside(gki_lowering *l, gk_node *ranges, const gki_type *type, gk_node *body) {
    gk_node *inside = NULL, *whole = whole_ranges(ranges, type, &inside), *last = gki_last(ranges);
    if (!inside) return NULL;
    if (!l->profile->is_cpu || ranges->count == 1)
        return gki_make(l->cx, GK_FORALL, GKI_KIDS(whole, gki_if(gki_unary(GKI_NOT, inside), body)));
    body = GKI_STATEMENTS(
        l->cx, "for (isize $x = 0; $x < $width; $x++) { if ($inside) $x = min($end, $width) - 1; else $body; }",
        {"$x", gki_name(l->cx, last->name)}, {"$width", gki_last(whole)->kids[1]}, {"$inside", inside},
        {"$end", last->kids[1]}, {"$body", body});
    return gki_make(l->cx, GK_FORALL, GKI_KIDS(gki_rebuild(whole, whole->count - 1, whole->kids), body));
}

static gk_node *copy_outside(gki_lowering *l, const gk_node *forall, const gki_type *type, gk_node *to, gk_node *from) {
    gk_node *ranges = forall->kids[0];
    return for_outside(l, ranges, type, gki_assign(GKI_NO_OPERATOR, own_place(to, ranges), own_place(from, ranges)));
}

static bool is_unsteady(gk_node *node, void *data) {
    const alternator *a = data;
    if (node->kind != GK_NAME || !node->decl || node->decl->kind == GK_RANGE || node->decl->flags & GKI_GLOBAL)
        return false;
    for (size_t i = 0; i < a->body.count; i++)
        if (gki_writes(&a->footprints[i], node->name)) return true;
    return gki_declares(a->loop, node->decl) || (a->loop->kind == GK_FOR && gki_mentions(a->loop->kids[2], node->name));
}

static size_t writers_of(const alternator *a, const gk_node *decl) {
    size_t writers = 0;
    for (size_t i = 0; i < a->body.count; i++) writers += gki_writes(&a->footprints[i], decl->name);
    return writers;
}

static bool is_namesake(gk_node *node, void *decl) {
    return node != decl && gki_declares_variable(node) && node->name == ((const gk_node *)decl)->name;
}

/* No local hides another name, but two blocks may declare the same one. */
static bool is_unique(const alternator *a, gk_node *decl) { return !gki_find(a->loop, is_namesake, decl); }

/* The loop's own header cannot follow a grid to its partner. */
static bool is_free(const alternator *a, const gk_node *decl) {
    for (size_t i = 0; i < a->count; i++)
        if (a->pairs[i].grid == decl || a->pairs[i].partner->name == decl->name) return false;
    for (size_t i = 0; i < a->loop->count; i++)
        if (i != body_of(a->loop) && gki_mentions(a->loop->kids[i], decl->name)) return false;
    return a->count < MAX_PAIRS && gki_is_array(decl->type);
}

static void add_pair(alternator *a, gk_node *grid, gk_node *partner, size_t turn) {
    gk_node *is_away = gki_fresh_name(a->l, gki_format(a->l->cx, "%s_is_away", grid->name));
    a->pairs[a->count++] = (pair){grid, partner, is_away, turn};
    a->before =
        gki_then(a->before, gki_variable(a->l->cx, gki_scalar(GK_BOOL), is_away->name, gki_truth(a->l->cx, false)));
}

static bool is_statement_of(const gk_node *forall, const gk_node *statement) {
    GKI_EACH (own, gki_body_of(forall))
        if (own == statement) return !gki_jumps_out(forall->kids[1], GK_CONTINUE);
    return false;
}

/* Whether a forall writes an array at the iteration's own cell alone, and has such a cell in every iteration. */
static bool writes_own_cells(const gk_node *forall, const gki_use *use) {
    const gk_node *ranges = forall->kids[0];
    const gki_type *axis = use->decl->type;
    int64_t below = 0, above = 0;
    for (size_t i = 0; i < use->writes.count; i++) {
        const gk_node *place = use->writes.items[i].place;
        while (place->kind == GK_FIELD) place = place->kids[0];
        if (use->writes.items[i].writer->kind != GK_ASSIGN || !gki_is_own_place(place, ranges)) return false;
    }
    for (size_t i = 0; i < ranges->count; i++, axis = axis->element)
        if (!gki_constant_difference(gki_first_of(ranges->kids[i]), gki_int(forall->cx, 0), &below) ||
            !gki_constant_difference(ranges->kids[i]->kids[1], axis->extent, &above) || below < 0 || above > 0)
            return false;
    return use->writes.count;
}

/* Whether each iteration's first write replaces a whole element. */
static bool replaces_cells(const gk_node *forall, const gki_use *use) {
    const gki_access *first = &use->writes.items[0];
    return gki_is_op(first->writer, GK_ASSIGN, GKI_NO_OPERATOR) && first->place->kind == GK_INDEX &&
           is_statement_of(forall, first->writer);
}

/* Whether a forall replaces the same elements each time, wherever they are. */
static bool replaces_same_cells(alternator *a, const gk_node *forall, const gki_use *use) {
    gk_node *place = use->writes.items[0].place;
    if (use->writes.count > 1 || !replaces_cells(forall, use) || gki_find(forall->kids[0], is_unsteady, a))
        return false;
    for (; place->kind == GK_INDEX; place = place->kids[0])
        if (place->op || place->kids[1]->effects || gki_find(place->kids[1], is_unsteady, a)) return false;
    return place->kind == GK_NAME;
}

static gk_node *with_root(gk_node *place, gk_node *root) {
    return place->kind == GK_NAME ? root : gki_with_kid(place, 0, with_root(place->kids[0], root));
}

static gk_node *write_to_partner(gk_node *node, void *data) {
    const pair *p = data;
    if (node->kind != GK_ASSIGN || gki_base_name(node->kids[0]) != p->grid->name) return node;
    return gki_with_kid(node, 0, with_root(node->kids[0], p->partner));
}

static void pair_with_twin(alternator *a, size_t turn, const gk_node *source, const gki_use *use) {
    gk_context *cx = a->l->cx;
    gk_node *decl = use->decl, *grid = gki_reference(decl), *forall = a->body.items[turn];
    if (!use->needs_snapshot || use->sharing != GKI_OWNED || use->requirement || !is_free(a, decl) ||
        gki_declares(a->loop, decl))
        return;
    bool is_own = writes_own_cells(source, use), is_alone = writers_of(a, decl) == 1;
    if (!is_own && !(is_alone && replaces_same_cells(a, source, use))) return;
    gk_node *twin = gki_fresh_name(a->l, gki_format(cx, "next_%s", decl->name));
    add_pair(a, decl, twin, turn);
    a->before =
        gki_then(a->before, is_own ? gki_scratch(cx, twin->name, decl->type) : gki_take_snapshot(a->l, decl, twin));
    gk_node *body = gki_rewrite(gki_body_of(forall), write_to_partner, &a->pairs[a->count - 1]),
            *ranges = forall->kids[0];
    if (!replaces_cells(source, use))
        body = gki_then(gki_assign(GKI_NO_OPERATOR, own_place(twin, ranges), own_place(grid, ranges)), body);
    a->body.items[turn] = gki_with_body(forall, body);
    gk_node *edges = is_own ? copy_outside(a->l, source, decl->type, twin, grid) : NULL;
    if (is_alone && !gki_find(ranges, is_unsteady, a))
        a->before = gki_then(a->before, edges);
    else
        a->preludes[turn] = gki_then(a->preludes[turn], edges);
}

static const gki_use *use_of(const alternator *a, const gk_node *forall, const gk_node *decl) {
    const gki_uses *uses = gki_map_get(&a->uses, forall);
    for (size_t i = 0; uses && i < uses->count; i++)
        if (uses->items[i].decl == decl) return &uses->items[i];
    return NULL;
}

/* The local array that a statement copies whole to another of its shape; or NULL. */
static gk_node *copied_array(const gk_node *statement, gk_node **target) {
    const gk_node *body = statement->kind == GK_FORALL ? gki_body_of(statement) : NULL;
    if (!body || body->count != 1 || !gki_replaces_all(statement, body->kids[0])) return NULL;
    gk_node *to = body->kids[0]->kids[0], *from = body->kids[0]->kids[1];
    if (!gki_replaces_all(statement, gki_assign(GKI_NO_OPERATOR, from, to)) || from->type != to->type) return NULL;
    *target = gki_root(to);
    return gki_root(from)->kind == GK_VARIABLE && gki_root(from) != *target ? gki_root(from) : NULL;
}

typedef struct measure {
    alternator *a;
    const gk_node *ranges, *grid, *spare;
} measure;

/* Whether a term reads more than the two arrays' own cells and what the loop leaves alone. */
static bool reads_more(gk_node *node, const measure *m) {
    if (gki_is_own_place(node, m->ranges) && (gki_root(node) == m->grid || gki_root(node) == m->spare)) return false;
    GKI_EACH (kid, node)
        if (reads_more(kid, m)) return true;
    return is_unsteady(node, m->a);
}

/* The mark also says that an array has the shape of the ranges. */
static gk_node *forget_shape(gk_node *node, void *data) {
    (void)data;
    return node->kind == GK_INDEX ? gki_with_flags(node, node->flags & ~(uint32_t)GKI_INSIDE) : node;
}

/* A measure of the change over the whole grid shrinks to the ranges of the statement at `first`, to share its pass.
 * The other cells are as they will stay once they have been copied, so their total is needed only in two rounds. */
static void shrink_measure(measure m, size_t first, size_t place, gk_node *rounds) {
    alternator *a = m.a;
    gk_context *cx = a->l->cx;
    gk_node *forall = a->body.items[place], *inside = NULL, *ranges = forall->kids[0];
    if (forall->kind != GK_FORALL || (int)ranges->count != gki_rank(m.spare->type) || gki_body_of(forall)->count != 1)
        return;
    gk_node *fold = gki_body_of(forall)->kids[0];
    m.ranges = ranges;
    whole_ranges(ranges, m.spare->type, &inside);
    if (inside || fold->kind != GKI_FOLD || ~fold->flags & (GKI_ANY_ORDER | GKI_FRESH) || !gki_is_pure(fold->kids[2]) ||
        reads_more(fold->kids[2], &m))
        return;
    for (size_t i = 0; i < ranges->count; i++)
        ranges = gki_with_kid(ranges, i, gki_with_name(a->body.items[first]->kids[0]->kids[i], ranges->kids[i]->name));
    forall = gki_rewrite(forall, forget_shape, NULL);
    fold = gki_body_of(forall)->kids[0];
    gki_monoid monoid = gki_monoid_of(fold);
    gk_node *name = gki_fresh_name(a->l, "edge_total"), *total = gki_index(name, gki_int(cx, 0));
    gk_node *outside = for_outside(a->l, ranges, m.spare->type, gki_with_kid(fold, 0, total));
    a->before = gki_then(a->before, gki_scratch(cx, name->name, fold->kids[0]->type));
    a->preludes[first] = gki_then(a->preludes[first], gki_if(gki_binary(GKI_LT, rounds, gki_int(cx, 2)), outside));
    a->body.items[place] = gki_with_kid(forall, 0, ranges);
    gk_node *join = gki_accumulate(&monoid, fold->kids[0], total), **next = &a->body.items[place + 1];
    *next = gki_is_serial_kernel(*next)
                ? gki_with_body(*next, gki_then(join, gki_body_of(*next)))
                : gki_then(gki_kernel_in_place(gki_format(cx, "%s_serial", a->program->name), NULL, join), *next);
}

/* The spare array's first use in a step must replace what the last step's copy would have left in it. */
static void pair_with_spare(alternator *a, size_t turn, gk_node *const sources[]) {
    gk_node *grid = NULL, *spare = copied_array(sources[turn], &grid);
    if (!spare || !is_free(a, grid) || !is_free(a, spare) || gki_declares(a->loop, grid)) return;
    size_t first = 0, declared = turn;
    for (; !gki_touches(&a->footprints[first], spare->name) || sources[first] == spare; first++)
        if (sources[first] == spare) declared = first;
    const gki_use *use = use_of(a, sources[first], spare);
    bool is_inner = declared < turn;
    if (!use || use->reads.count || !writes_own_cells(sources[first], use) || !replaces_cells(sources[first], use))
        return;
    if (is_inner ? gki_find(spare->kids[0], is_unsteady, a) || !is_unique(a, spare)
                 : gki_outlives(a->program, a->loop, spare))
        return;
    for (size_t i = turn + 1; i < a->body.count; i++)
        if (gki_touches(&a->footprints[i], spare->name)) return;
    gk_node *edges = copy_outside(a->l, sources[first], spare->type, gki_reference(grid), gki_reference(spare));
    if (edges && (is_inner || writers_of(a, grid) > 1 || writers_of(a, spare) > 1 ||
                  gki_find(sources[first]->kids[0], is_unsteady, a)))
        return;
    add_pair(a, grid, gki_reference(spare), turn);
    a->body.items[turn] = gki_nothing(a->l->cx);
    if (is_inner) a->before = gki_then(a->before, spare);
    if (is_inner) a->body.items[declared] = gki_nothing(a->l->cx);
    if (!edges) return;
    gk_node *rounds = gki_fresh_name(a->l, "rounds");
    a->before = gki_then(a->before, gki_variable(a->l->cx, gki_scalar(GK_INT), rounds->name, gki_int(a->l->cx, 0)));
    a->body.items[turn] = GKI_STATEMENTS(a->l->cx, "if ($rounds == 0) $edges; $rounds = min($rounds + 1, 2);",
                                         {"$rounds", rounds}, {"$edges", edges});
    for (size_t i = first + 1; i < turn; i++)
        if (a->body.items[i] == sources[i] && a->body.items[first] == sources[first])
            shrink_measure((measure){a, NULL, grid, spare}, first, i, rounds);
}

/* The body, for a step that starts with the grids at home or away. Flags change late, so as not to part foralls. */
static gk_node *one_way(const alternator *a, bool starts_away) {
    gk_context *cx = a->l->cx;
    gk_node *statements = NULL, *flags = NULL;
    for (size_t i = 0; i < a->body.count; i++) {
        gki_bindings swaps = {0};
        if (gki_may_jump(a->body.items[i])) statements = gki_then(statements, flags), flags = NULL;
        for (const pair *p = a->pairs; p < a->pairs + a->count; p++) {
            if (p->turn == i)
                flags = gki_then(flags, gki_assign(GKI_NO_OPERATOR, p->is_away, gki_truth(cx, !starts_away)));
            if ((i > p->turn) == starts_away) continue;
            GKI_PUSH(cx, &swaps, (gki_binding){p->grid->name, p->partner});
            GKI_PUSH(cx, &swaps, (gki_binding){p->partner->name, gki_reference(p->grid)});
        }
        statements =
            gki_then(statements, gki_substitute(gki_then(a->preludes[i], a->body.items[i]), swaps.count, swaps.items));
    }
    return gki_then(statements, flags);
}

static void gather(alternator *a, gk_node *statement) {
    bool opens = statement->kind == GK_BLOCK || statement->kind == GK_LIST;
    for (size_t i = 0; opens && statement != a->loop->kids[body_of(a->loop)] && i < statement->count; i++)
        opens = statement->kids[i]->kind != GK_VARIABLE || is_unique(a, statement->kids[i]);
    if (!opens) GKI_PUSH(a->l->cx, &a->body, statement);
    for (size_t i = 0; opens && i < statement->count; i++) gather(a, statement->kids[i]);
}

static gk_node *before_returns(gk_node *node, void *statements) {
    if (node->kind == GK_RETURN) return gki_make(node->cx, GK_BLOCK, GKI_KIDS(statements, node));
    return node->kind == GK_KERNEL || node->kind == GK_FORALL ? node : gki_map_kids(node, before_returns, statements);
}

static gk_node *alternate(alternator *a, gk_node *loop) {
    gk_context *cx = a->l->cx;
    size_t place = body_of(loop);
    if (loop->size > MAX_BODY_NODES) return loop;
    *a = (alternator){a->l, a->uses, a->program, loop};
    gather(a, loop->kids[place]);
    gk_node **sources = GKI_NEW(cx, gk_node *, a->body.count);
    a->preludes = GKI_NEW(cx, gk_node *, a->body.count);
    a->footprints = GKI_NEW(cx, gki_footprint, a->body.count);
    for (size_t i = 0; i < a->body.count; i++) a->footprints[i] = gki_footprint_of(sources[i] = a->body.items[i]);
    for (size_t i = 0; i < a->body.count; i++) {
        const gki_uses *uses = gki_map_get(&a->uses, sources[i]);
        for (size_t j = 0; uses && j < uses->count; j++) pair_with_twin(a, i, sources[i], &uses->items[j]);
        if (uses) pair_with_spare(a, i, sources);
    }
    /* A step starts with all the grids at home, or all away. */
    if (!a->count || (gki_jumps_out(loop->kids[place], GK_CONTINUE) && a->pairs[0].turn != a->pairs[a->count - 1].turn))
        return loop;
    gk_node *after = NULL;
    for (const pair *p = a->pairs; p < a->pairs + a->count; p++) {
        gk_node *copy = GKI_STATEMENTS(cx, "forall (i < $count) flat($grid)[i] = flat($partner)[i];",
                                       {"$count", gki_element_count(p->grid->type)}, {"$grid", gki_reference(p->grid)},
                                       {"$partner", p->partner});
        after = gki_then(after, gki_either_way(p->is_away, copy, NULL));
        gki_note(a->l, loop, "'%s' goes back and forth between two buffers", p->grid->name);
    }
    gk_node *body = gki_either_way(a->pairs[0].is_away, one_way(a, true), one_way(a, false));
    loop = gki_with_kid(loop, place, before_returns(body, after));
    return gki_make(cx, GK_BLOCK, GKI_KIDS(a->before, loop, after));
}

static bool is_loop(gk_node *node, void *data) {
    return node != data && node->kind >= GK_FOR && node->kind <= GK_DO && node->effects & GKI_PARALLEL;
}

static gk_node *visit(gki_walk *walk, gk_node *node) {
    alternator *a = walk->data;
    if (!(node->effects & GKI_PARALLEL) || node->kind == GK_KERNEL) return node;
    if (node->kind == GK_FORALL) {
        gki_uses *uses = GKI_NEW(walk->cx, gki_uses, 1);
        *uses = gki_analyse_forall(walk, node);
        gki_stop_on_mistakes(walk->cx);
        gki_map_put(walk->cx, &a->uses, node, uses);
        return node;
    }
    gk_node *made = gki_walk_kids(walk, node);
    return made == node && is_loop(node, NULL) && gki_may_be_stencil(node) ? alternate(a, node) : made;
}

static gk_node *alternate_in(gk_node *decl, void *l) {
    if (decl->kind != GK_PROGRAM || !gki_find(decl, is_loop, NULL)) return decl;
    return visit(&(gki_walk){.cx = decl->cx, .visit = visit, .data = &(alternator){l, .program = decl}}, decl);
}

gk_node *gki_alternate_buffers(gki_lowering *l, gk_node *module) {
    return l->cx->options[GK_PLAIN] ? module : gki_map_kids(module, alternate_in, l);
}
