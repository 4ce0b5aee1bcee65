/* Dropping stores that nothing reads: a fill that is overwritten, and a local array whose readers have its values. */
#include "passes/lower/fusion/fusion.h"

/* What a statement means for the values that an array has before it. */
typedef enum fate { UNDECIDED, OVERWRITTEN, NEEDED } fate;

static fate fate_in(gk_node *statement, const char *array) {
    bool in_order = statement->kind == GK_BLOCK || statement->kind == GK_LIST;
    if (in_order || (statement->kind >= GK_IF && statement->kind <= GK_DO)) {
        /* A branch or a loop may not run, so what it overwrites can still be needed after it. */
        GKI_EACH (kid, statement) {
            fate own = fate_in(kid, array);
            if (own == NEEDED || (own == OVERWRITTEN && in_order)) return own;
        }
        return UNDECIDED;
    }
    if (!gki_mentions(statement, array)) return UNDECIDED;
    gki_footprint footprint = gki_footprint_of(statement);
    if (gki_reads(&footprint, array)) return NEEDED;
    if (gki_is_scan(statement)) return statement->kids[0]->kind == GK_NAME ? OVERWRITTEN : UNDECIDED;
    if (statement->kind != GK_FORALL && !gki_is_serial_kernel(statement)) return NEEDED;
    const gk_node *body = gki_body_of(statement);
    GKI_EACH (kid, body)
        if (gki_replaces_all(statement, kid) && gki_base_name(kid->kids[0]) == array) return OVERWRITTEN;
    return UNDECIDED;
}

static bool is_needed_after(const gki_steps *steps, const gki_step *writer, const char *array) {
    const gki_step *last = gki_map_get(&steps->last_use, array), *end = last ? last + 1 : GKI_END(steps);
    for (const gki_step *step = writer + 1; step < end; step++) {
        if (step - writer > GKI_FUSION_WINDOW || (!last && gki_may_jump(step->node))) return true;
        fate own = gki_touches(&step->footprint, array) ? fate_in(step->node, array) : UNDECIDED;
        if (own != UNDECIDED) return own == NEEDED;
    }
    return !last;
}

static bool is_dead(const gki_steps *steps, const gki_step *step, gk_node *statement) {
    if (!gki_is_op(statement, GK_ASSIGN, GKI_NO_OPERATOR)) return false;
    const char *array = gki_base_name(statement->kids[0]);
    return array && gki_writes(&step->footprint, array) && !gki_reads(&step->footprint, array) &&
           gki_is_pure(statement) && !is_needed_after(steps, step, array);
}

/* Going backward, a store that only fed a dead one is seen to be dead too. */
void gki_drop_dead_stores(gki_steps *steps) {
    gk_context *cx = steps->l->cx;
    for (size_t i = steps->count; i-- > 0;) {
        gki_step *step = &steps->items[i];
        if (step->node->kind != GK_FORALL && !gki_is_serial_kernel(step->node)) continue;
        const gk_node *body = gki_body_of(step->node);
        gki_nodes kept = {0};
        GKI_EACH (statement, body)
            if (!is_dead(steps, step, statement)) GKI_PUSH(cx, &kept, statement);
        if (kept.count == body->count) continue;
        *step = gki_step_of(gki_with_body(step->node, gki_list(cx, &kept)));
        if (!step->footprint.written.count && gki_is_pure(gki_last(step->node))) *step = gki_step_of(gki_nothing(cx));
    }
}
