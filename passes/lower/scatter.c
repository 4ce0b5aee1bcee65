/* Scattering vectors and structs. A device stores one in pieces, so colliding writers could each win a piece. The
 * forall therefore runs twice: first each writer only leaves its number at its place, and then the one whose number
 * has stayed there writes. */
#include "passes/analysis/forall.h"
#include "passes/lower/passes.h"

typedef struct election {
    gki_lowering *l;
    gk_node *number; /* the iteration's, from 1 */
    gki_map ballots; /* each wide write's place among the numbers */
    gki_map writers; /* every write outside the iteration */
    gki_map arrays;  /* of numbers, by the fields that lead to the place */
    gki_nodes declarations;
} election;

/* The same subscripts into another array. One that is outside reads 0, so the real write meets its own guard. */
static gk_node *same_subscripts(const gk_node *place, gk_node *array) {
    if (place->kind == GK_NAME) return array;
    array = same_subscripts(place->kids[0], array);
    if (place->kind != GK_INDEX) return array;
    array = gki_index(array, place->kids[1]);
    array->op = place->op ? GK_ZERO : GK_NO_BOUNDARY;
    return array;
}

static gk_node *array_of_numbers(election *e, const gk_node *place) {
    gk_context *cx = e->l->cx;
    const char *path = "writers";
    gk_node *type = gki_type_node(cx, gki_scalar(e->l->wide ? GK_LONG : GK_INT));
    for (; place->kind != GK_NAME; place = place->kids[0]) {
        const gki_type *axis = place->kids[0]->type;
        if (place->kind != GK_INDEX) path = gki_format(cx, "%s_%s", place->name, path);
        if (place->kind == GK_INDEX) type = gki_make(cx, GK_ARRAY_TYPE, GKI_KIDS(type, axis->extent));
    }
    path = gki_format(cx, "%s_%s", place->name, path);
    gk_node *array = gki_map_get(&e->arrays, path);
    if (array) return array;
    gki_map_put(cx, &e->arrays, path, array = gki_fresh_name(e->l, path));
    GKI_PUSH(cx, &e->declarations, gki_make_named(cx, GK_VARIABLE, array->name, GKI_KIDS(type, gki_nothing(cx))));
    return array;
}

static gk_node *only_claim(gk_node *node, void *data) {
    const election *e = data;
    gk_node *ballot = gki_map_get(&e->ballots, node);
    if (ballot) return gki_assign(GKI_NO_OPERATOR, ballot, e->number);
    bool is_output = gki_map_get(&e->writers, node) || node->kind == GKI_FOLD || gki_calls(node, GKI_PRINTF);
    return is_output ? gki_nothing(node->cx) : gki_map_kids(node, only_claim, data);
}

static gk_node *write_if_chosen(gk_node *node, void *data) {
    const election *e = data;
    gk_node *ballot = gki_map_get(&e->ballots, node);
    if (!ballot) return gki_map_kids(node, write_if_chosen, data);
    return gki_if(
        GKI_EXPRESSION(node->cx, "$ballot == $number || $ballot == 0", {"$ballot", ballot}, {"$number", e->number}),
        node);
}

static gk_node *iteration_number(const gk_node *ranges) {
    gk_node *flat = NULL;
    GKI_EACH (range, ranges) {
        gk_node *own = gki_name(range->cx, range->name);
        if (gki_present(range->kids[0])) own = gki_binary(GKI_SUB, own, range->kids[0]);
        flat = flat ? gki_binary(GKI_ADD, gki_binary(GKI_MUL, flat, gki_range_count(range)), own) : own;
    }
    return gki_binary(GKI_ADD, flat, gki_int(ranges->cx, 1));
}

static gk_node *elect_writers(gki_walk *walk, gk_node *forall) {
    gk_context *cx = walk->cx;
    gki_uses uses = gki_analyse_forall(walk, forall);
    election e = {walk->data, iteration_number(forall->kids[0])};
    const gk_node *call = NULL;
    for (size_t i = 0; i < uses.count; i++)
        for (size_t j = 0; j < uses.items[i].writes.count; j++) {
            const gki_access *write = &uses.items[i].writes.items[j];
            gki_map_put(cx, &e.writers, write->writer, write->writer);
            if (write->writer->kind == GK_CALL_OF && write->writer->type->kind != GKI_VOID) call = write->writer;
            if (uses.items[i].sharing == GKI_SCATTERED && !gki_is_scalar(write->place->type))
                gki_map_put(cx, &e.ballots, write->writer,
                            same_subscripts(write->place, array_of_numbers(&e, write->place)));
        }
    if (!e.ballots.count) return forall;
    if (call) {
        gki_report(cx, call->span,
                   "a forall that scatters vectors or structs cannot also use the value of a call that writes");
        gki_hint("give the two a forall each");
        gki_raise(cx);
    }
    return gki_make(cx, GK_BLOCK,
                    GKI_KIDS(gki_list(cx, &e.declarations), only_claim(forall, &e), write_if_chosen(forall, &e)));
}

static bool stores_in_pieces(gk_node *node, void *data) {
    (void)data;
    return gki_is_op(node, GK_ASSIGN, GKI_NO_OPERATOR) && node->kids[0]->effects & GKI_INDEXES &&
           !gki_is_scalar(node->kids[0]->type);
}

static gk_node *visit(gki_walk *walk, gk_node *node) {
    if (!(node->effects & GKI_PARALLEL) || node->kind == GK_KERNEL || node->kind == GK_ASSIGN) return node;
    if (node->kind != GK_FORALL) return gki_walk_kids(walk, node);
    return gki_find(node, stores_in_pieces, NULL) ? elect_writers(walk, node) : node;
}

static gk_node *elect_in(gk_node *decl, void *l) {
    if (decl->kind != GK_PROGRAM || !gki_find(decl, stores_in_pieces, NULL)) return decl;
    return visit(&(gki_walk){.cx = decl->cx, .visit = visit, .data = l}, decl);
}

gk_node *gki_elect_writers(gki_lowering *l, gk_node *module) { return gki_map_kids(module, elect_in, l); }
