/* The schedule for foralls whose iterations hold long reductions. rows.gk says how it works. */
#include "passes/lower/schedules/rows.h"
#include "passes/lower/footprint.h"
#include "passes/lower/schedules/holes.h"
#include "passes/lower/schedules/tiles.h"
#include "passes/lower/schedules/tiling.h"

static const char TEMPLATES[] = "passes/lower/schedules/rows.gk";

enum {
    GUESSED_TERMS = 32,
    MAX_UNROLLED_NODES = 150,
    HELD_ALONE = 4,
    HELD_EACH = 16,
    MAX_HELD_BYTES = 8,
    MAX_HELD_OPERANDS = 3
};

typedef struct scheduler {
    gki_forall *forall;
    gki_rows rows;
    gki_holes holes;
    gki_nodes partials;
    bool is_cpu;
    bool holds, is_alone;          /* a thread's part of a row fits in registers; it is the whole row */
    gki_nodes operands, registers; /* what is held, in terms of $u; and where */
} scheduler;

static void set_truth(gki_holes *h, const char *hole, bool truth) {
    gki_set_hole(h, hole, gki_literal(h->l->cx, GK_BOOL, gki_integer_value(truth)));
}

static bool can_unroll(const gk_node *body) {
    return !(body->effects & (GKI_LOOPS | GKI_REDUCES)) && body->size <= MAX_UNROLLED_NODES;
}

/* Sets the holes for a loop that counts through some ranges from 0, and runs `body` at each point. */
static void open_ranges(scheduler *s, gk_node *ranges, gk_node *body) {
    gki_lowering *l = s->forall->l;
    gki_nodes bounds = {0};
    for (size_t i = 0; i < ranges->count; i++)
        for (size_t side = 0; side < 2; side++) {
            gk_node *bound = ranges->kids[i]->kids[side];
            if (!bound->effects) continue;
            gk_node *kept = gki_variable(l->cx, gki_scalar(GKI_ISIZE), gki_fresh(&l->names, "bound"), bound);
            GKI_PUSH(l->cx, &bounds, kept);
            ranges = gki_with_kid(ranges, i, gki_with_kid(ranges->kids[i], side, gki_reference(kept)));
        }
    gki_forall inner = {l, .ranges = ranges};
    gk_node *flat = gki_set_hole(&s->holes, "$j", gki_flat_index(&inner));
    bool unrolls = can_unroll(body);
    gki_set_hole(&s->holes, "$bounds", gki_list(l->cx, &bounds));
    gki_set_hole(&s->holes, "$length", gki_point_count(ranges));
    gki_set_hole(&s->holes, "$body", gki_with_indices(&inner, ranges->count, flat, body));
    gki_set_number(&s->holes, "$UNROLLED", !unrolls ? 1 : s->rows.is_ragged ? 2 : 8);
    gki_set_number(&s->holes, "$BATCH", unrolls && !s->rows.is_ragged ? 4 : 1);
    gki_fill_hole(&s->holes, "$cut");
}

static bool fits(const gki_type *element) { return element->size <= MAX_HELD_BYTES && element->scalar != GK_HALF; }

static bool is_operand(gk_node *node, void *index) {
    return node->kind == GK_INDEX && gki_mentions(node, index) && !(node->effects & GKI_VISIBLE) && fits(node->type);
}

/* Makes the open step read from registers what an earlier step has read. Gives the statements that load the rest, if
 * `loads`. */
static gk_node *hold_operands(scheduler *s, gk_node *ranges, gk_node *value, bool loads) {
    gki_holes *h = &s->holes;
    gk_context *cx = h->l->cx;
    gki_nodes statements = {0}, parts = {0};
    const gk_node *range = ranges->kids[0];
    if (s->holds && ranges->count == 1 && !gki_present(range->kids[0]))
        parts = gki_sure_parts(value, is_operand, (void *)range->name);
    for (size_t i = 0; i < parts.count; i++) {
        gk_node *part = parts.items[i], *key = gki_substitute(part, GKI_BINDINGS({range->name, gki_hole(h, "$u")}));
        size_t at = 0;
        while (at < s->operands.count && !gki_same_place(s->operands.items[at], key)) at++;
        if (at == s->operands.count) {
            if (!loads || at == MAX_HELD_OPERANDS || !gki_can_move(s->forall, key)) continue;
            GKI_PUSH(cx, &s->operands, key);
            GKI_PUSH(cx, &s->registers, gki_name_hole(h, "$held"));
            GKI_PUSH(cx, &statements, GKI_FILL(h, "hold", {"$E", gki_type_node(cx, part->type)}, {"$operand", part}));
        }
        gk_node *kept = gki_index(s->registers.items[at], gki_hole(h, "$u"));
        gki_set_hole(h, "$body", gki_replace_part(gki_hole(h, "$body"), part, kept));
        value = gki_replace_part(value, part, gki_int(cx, 0));
    }
    set_truth(h, "$IS_HARMLESS", !value->effects);
    return gki_list(cx, &statements);
}

static gk_node *add_term(const scheduler *s, const gki_monoid *monoid, const gk_node *reduction) {
    gk_node *term = gki_convert(gki_last(reduction)->kids[1], monoid->type);
    return gki_accumulate(monoid, gki_hole(&s->holes, "$block"), term);
}

static gk_node *share_sum(scheduler *s, const gki_row_step *step) {
    gki_holes *h = &s->holes;
    gk_context *cx = h->l->cx;
    const gk_node *reduction = step->statement->kids[1];
    gki_monoid monoid = gki_monoid_of(reduction);
    bool regroups = monoid.any_order && gki_is_scalar(monoid.type);
    bool has_lanes = regroups && h->l->profile->has_lanes && !s->rows.by_columns;
    bool is_sum = monoid.op == GKI_ADD && gki_is_floating(monoid.type) &&
                  !(gki_last(reduction)->kids[1]->effects & (GKI_LOOPS | GKI_REDUCES | GKI_VISIBLE));
    const char *adding = !s->is_cpu                                 ? (monoid.any_order ? "in_turns" : "in_order")
                         : is_sum                                   ? "in_vectors"
                         : regroups && gki_is_floating(monoid.type) ? "in_lanes"
                                                                    : "in_order";
    gki_name_holes(h, (const char *[]){"$partial", "$totals", NULL});
    gki_set_hole(h, "$total", gki_reference(step->statement));
    gki_set_number(h, "$NUMBER", (int64_t)s->partials.count);
    gk_node *count = GKI_EXPRESSION(cx, "$parts > 1 ? $parts * $rows : 0", {"$parts", gki_hole(h, "$parts")},
                                    {"$rows", gki_hole(h, "$rows")});
    GKI_PUSH(cx, &s->partials, gki_declare_totals(&monoid, gki_hole(h, "$partial"), count));
    open_ranges(s, step->ranges, add_term(s, &monoid, reduction));
    gk_node *loads = hold_operands(s, step->ranges, gki_last(reduction)->kids[1], true);
    h->monoid = &monoid;
    gki_set_hole(h, "$lanes", s->holds ? gki_int(cx, 32) : gki_say(h, "min($members, 32)"));
    gki_set_hole(h, "$add_terms", gki_fill(h, adding));
    gki_set_hole(h, "$gather",
                 s->is_cpu || s->is_alone ? gki_nothing(cx)
                                          : gki_fill(h, has_lanes ? "gather_in_lanes" : "gather_in_memory"));
    gk_node *statements = gki_fill(h, s->holds ? "reduce_held" : "reduce");
    h->monoid = NULL;
    return gki_make(cx, GK_LIST, GKI_KIDS(loads, statements));
}

/* The open loop's statement, if that only replaces an element whose place another thread can work out; or NULL. */
static gk_node *sole_store(const scheduler *s) {
    gk_node *store = gki_hole(&s->holes, "$body");
    while ((store->kind == GK_LIST || store->kind == GK_BLOCK) && store->count == 1) store = store->kids[0];
    if (!gki_is_op(store, GK_ASSIGN, GKI_NO_OPERATOR)) return NULL;
    const gk_node *place = store->kids[0];
    if (!gki_is_op(place, GK_INDEX, 0) || !gki_equal(place->kids[1], gki_hole(&s->holes, "$j")) || !fits(place->type))
        return NULL;
    for (place = place->kids[0]; place->kind != GK_NAME; place = place->kids[0])
        if (!gki_is_op(place, GK_INDEX, 0) || place->kids[1]->effects || !gki_can_move(s->forall, place->kids[1]))
            return NULL;
    return store;
}

static gk_node *exchange_stores(scheduler *s, gk_node *store) {
    gki_holes *h = &s->holes;
    gk_node *stage = gki_name_hole(h, "$held"), *other = gki_name_hole(h, "$other");
    gki_set_hole(h, "$body", gki_with_kid(store, 0, gki_say(h, "$held[$t * $terms + $u]")));
    gk_node *moved = gki_with_kid(store, 1, gki_index(stage, gki_hole(h, "$at")));
    gk_node *row = gki_hole(h, "$row");
    moved = gki_substitute(gki_with_indices(s->forall, s->forall->ranges->count, row, moved),
                           GKI_BINDINGS({row->name, other}));
    return GKI_FILL(h, "exchange_stores", {"$E", gki_type_node(h->l->cx, store->kids[0]->type)},
                    {"$loop", gki_fill(h, "share_held_loop")}, {"$store", moved});
}

static gk_node *share_loop(scheduler *s, const gki_row_step *step) {
    gk_node *body = gki_last(step->statement);
    if (gki_jumps_out(body, GK_CONTINUE)) body = GKI_STATEMENTS(body->cx, "do $body; while (false);", {"$body", body});
    open_ranges(s, step->ranges, body);
    hold_operands(s, step->ranges, body, false);
    gk_node *store = s->is_alone && !s->rows.by_columns ? sole_store(s) : NULL;
    if (store) return exchange_stores(s, store);
    return gki_fill(&s->holes, s->is_cpu ? "run_loop" : s->holds ? "share_held_loop" : "share_loop");
}

/* A thread with no row, or with nothing more to do in this phase, must still reach every barrier. */
static gk_node *while_active(const scheduler *s, gk_node *statement) {
    gk_node *active = gki_hole(&s->holes, "$active");
    if (statement->kind != GK_VARIABLE) return gki_if(active, statement);
    gk_node *value = statement->kids[1];
    if (!gki_present(value) || value->kind == GK_BRACES || gki_known(value)) return statement;
    gk_node *variable = gki_variable(statement->cx, statement->type, statement->name, NULL);
    return gki_make(statement->cx, GK_LIST,
                    GKI_KIDS(variable, gki_if(active, gki_assign(GKI_NO_OPERATOR, gki_reference(variable), value))));
}

static gk_node *with_row(const scheduler *s, const gki_nodes *statements) {
    return gki_with_indices(s->forall, s->forall->ranges->count, gki_hole(&s->holes, "$row"),
                            gki_list(s->forall->l->cx, statements));
}

static void set_steps(scheduler *s) {
    gki_holes *h = &s->holes;
    gk_context *cx = h->l->cx;
    gki_nodes steps = {0};
    gk_node *leads = gki_say(h, "$active && $member == 0 && $part == 0");
    for (const gki_row_step *step = s->rows.steps.items; step < GKI_END(&s->rows.steps); step++) {
        gk_node *statement = step->role == GKI_SHARED_SUM    ? share_sum(s, step)
                             : step->role == GKI_SHARED_LOOP ? share_loop(s, step)
                             : step->role == GKI_BY_LEADER   ? gki_if(leads, step->statement)
                                                             : while_active(s, step->statement);
        GKI_PUSH(cx, &steps, statement);
    }
    gki_set_hole(h, "$steps", with_row(s, &steps));
}

/* Whether all that threads share is brief, and has the one length that the host knows. */
static bool can_hold(const scheduler *s) {
    for (const gki_row_step *step = s->rows.steps.items; step < GKI_END(&s->rows.steps); step++) {
        if (!step->ranges) continue;
        const gk_node *value = gki_last(step->statement);
        const gk_node *body = step->role == GKI_SHARED_SUM ? gki_last(value)->kids[1] : value;
        if (s->rows.is_ragged || !s->rows.terms || !gki_equal(gki_point_count(step->ranges), s->rows.terms) ||
            step->ranges->effects || !can_unroll(body) ||
            (step->role == GKI_SHARED_SUM && !gki_monoid_of(value).any_order))
            return false;
    }
    return true;
}

static gk_node *held(const scheduler *whole, bool is_alone) {
    scheduler s = {whole->forall, whole->rows, gki_copy_holes(&whole->holes), .holds = true, .is_alone = is_alone};
    gki_set_hole(&s.holes, "$name", gki_kernel_name(s.forall, is_alone ? "short_rows" : "held_rows"));
    gki_set_number(&s.holes, "$HELD", is_alone ? HELD_ALONE : HELD_EACH);
    gki_set_number(&s.holes, "$STRIDE", is_alone ? 1 : 32);
    gki_name_holes_after(&s.holes, "", "$u $first $inverse");
    gki_set_number(&s.holes, "$part", 0);
    if (is_alone) {
        gki_set_number(&s.holes, "$members", 1);
        gki_set_number(&s.holes, "$member", 0);
    }
    set_steps(&s);
    return gki_fill(&s.holes, is_alone ? "in_one_thread" : "in_registers");
}

static gk_node *in_phases(scheduler *s, gk_node *body) {
    gki_holes *h = &s->holes;
    gk_context *cx = h->l->cx;
    set_steps(s);
    gki_set_hole(h, "$partials", gki_list(cx, &s->partials));
    gki_set_number(h, "$SUMS", (int64_t)s->rows.sums);
    set_truth(h, "$HAS_LOOPS", s->rows.loops > 0);
    if (s->is_cpu) return gki_fill(h, "on_cpu");
    gk_node *row = gki_hole(h, "$row"), *range = gki_range(row->name, NULL, gki_hole(h, "$rows"));
    gki_set_hole(h, "$unshared",
                 gki_kernel_in_place(gki_kernel_name(s->forall, "map")->name, gki_make(cx, GK_LIST, 1, &range),
                                     gki_with_indices(s->forall, s->forall->ranges->count, row, body)));
    bool is_even = can_hold(s), holds = is_even && !s->rows.by_columns && s->rows.sums + s->rows.loops > 1;
    if (is_even) gki_set_hole(h, "$unshared", held(s, true));
    set_truth(h, "$holds", holds);
    gki_set_hole(h, "$in_registers", holds ? held(s, false) : gki_nothing(cx));
    gki_fill_hole(h, "$in_parts");
    gki_set_hole(h, "$choose_members", gki_fill(h, s->rows.by_columns ? "along_columns" : "along_rows"));
    return gki_fill(h, "on_gpu");
}

/* What comes before the reduction is run again for each term, so it must be brief. */
static gk_node *in_strips(scheduler *s) {
    gki_holes *h = &s->holes;
    gk_context *cx = h->l->cx;
    gki_nodes steps = {0};
    gki_monoid monoid = {0};
    if (s->rows.sums > 1 || s->rows.is_ragged || s->forall->ranges->count > 1) return NULL;
    for (const gki_row_step *step = s->rows.steps.items; step < GKI_END(&s->rows.steps); step++) {
        gk_node *statement = step->statement;
        if (step->role == GKI_SHARED_SUM) {
            monoid = gki_monoid_of(statement->kids[1]);
            open_ranges(s, step->ranges, add_term(s, &monoid, statement->kids[1]));
            GKI_PUSH(cx, &steps, gki_hole(h, "$body"));
            gki_set_hole(h, "$body", with_row(s, &steps));
            steps.count--;
            statement = gki_with_kid(statement, 1, gki_hole(h, "$block"));
        } else if (!monoid.type && statement->effects & (GKI_LOOPS | GKI_REDUCES)) {
            return NULL;
        }
        GKI_PUSH(cx, &steps, statement);
    }
    if (!monoid.type || monoid.type->scalar == GKI_ISIZE) return NULL;
    gki_set_hole(h, "$steps", with_row(s, &steps));
    gki_set_hole(h, "$finish", gki_kernel_name(s->forall, "finish"));
    gki_holes all = *h;
    all.monoid = &monoid;
    return gki_fill(&all, "in_strips");
}

gk_node *gki_rows_schedule(gki_forall *forall) {
    gki_lowering *l = forall->l;
    gk_context *cx = l->cx;
    if (!(forall->body->effects & GKI_REDUCES)) return NULL;
    scheduler s = {forall, .holes = {l, TEMPLATES}, .is_cpu = l->profile->is_cpu};
    gki_holes *h = &s.holes;
    gk_node *row = gki_set_hole(h, "$row", gki_flat_index(forall)), *body = forall->body, *totals = NULL;
    /* In a forall that folds, each row leaves its own total. */
    if (forall->total) {
        totals = gki_fresh_name(l, "row_totals");
        body = gki_make(cx, GK_LIST,
                        GKI_KIDS(gki_variable(cx, forall->monoid.type, forall->total->name, forall->monoid.identity),
                                 body, gki_assign(GKI_NO_OPERATOR, gki_index(totals, row), forall->total)));
    }
    if (!gki_split_rows(l, forall->ranges, body, &s.rows)) return NULL;
    gki_name_holes(h, (const char *[]){"$rows", "$terms", "$parts", "$part", "$phase", "$active", "$members", "$member",
                                       "$apart", "$t", "$at", "$end", "$block", NULL});
    if (s.is_cpu) {
        gki_set_number(h, "$members", 1);
        gki_set_number(h, "$member", 0);
    }
    gki_set_hole(h, "$name", gki_kernel_name(forall, s.rows.by_columns ? "columns" : "rows"));
    set_truth(h, "$BY_COLUMNS", s.rows.by_columns);
    gki_set_hole(h, "$count", forall->count);
    gki_set_hole(h, "$estimate", s.rows.terms ? s.rows.terms : gki_int(cx, GUESSED_TERMS));
    gk_node *plan = s.is_cpu && s.rows.by_columns ? in_strips(&s) : in_phases(&s, body);
    if (!plan) return NULL;
    gki_note(l, forall->source, "reductions are shared out by %s", s.rows.by_columns ? "columns" : "rows");
    if (!totals) return plan;
    return gki_make(cx, GK_LIST,
                    GKI_KIDS(gki_declare_totals(&forall->monoid, totals, forall->count), plan,
                             gki_fold_array(forall, totals, forall->count)));
}
