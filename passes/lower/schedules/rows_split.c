/* Deciding how several threads can share one iteration of a forall. Fusion asks too, so this goes by names. */
#include "passes/lower/footprint.h"
#include "passes/lower/schedules/rows.h"

enum { FEW_TERMS = 32, MAX_STEPS = 64, MAX_SUMS = 4, MAX_TOTAL_BYTES = 32 };

typedef struct splitter {
    gki_lowering *l;
    gk_node *ranges;
    gki_rows *rows;
    gki_map own;           /* the row's range variables and its other variables */
    const gk_node *shared; /* the ranges of the reduction being looked at */
    bool along_terms;      /* some access is best made by neighbouring terms */
    bool along_rows;
} splitter;

static void add_step(splitter *s, gki_row_role role, gk_node *statement, gk_node *ranges) {
    GKI_PUSH(s->l->cx, &s->rows->steps, (gki_row_step){role, statement, ranges});
    if (statement->kind == GK_VARIABLE) gki_map_put(s->l->cx, &s->own, statement->name, statement);
    s->rows->sums += role == GKI_SHARED_SUM;
    s->rows->loops += role == GKI_SHARED_LOOP;
}

static bool is_own(gk_node *node, void *data) {
    const splitter *s = data;
    return node->kind == GK_NAME && gki_map_get(&s->own, node->name);
}

/* Whether an index moves by one when the variable does. */
static bool steps_with(const gk_node *index, const char *variable) {
    if (gki_is_op(index, GK_BINARY, GKI_ADD) || gki_is_op(index, GK_BINARY, GKI_SUB))
        return steps_with(index->kids[0], variable) || steps_with(index->kids[1], variable);
    return index->kind == GK_NAME && index->name == variable;
}

static bool note_access(gk_node *node, void *data) {
    splitter *s = data;
    const char *term = gki_last(s->shared)->name;
    if (node->kind != GK_INDEX || !node->type || gki_is_array(node->type) || !gki_mentions(node, term)) return false;
    if (steps_with(node->kids[1], gki_last(s->ranges)->name))
        s->along_rows = true;
    else if (s->rows->is_ragged || gki_find(node, is_own, s))
        s->along_terms = true;
    /* Ranges that come from data usually divide among them the array that they index. */
    const gki_type *array = node->kids[0]->type;
    if (!s->rows->terms && node->kids[0]->kind == GK_NAME && gki_is_array(array) && steps_with(node->kids[1], term) &&
        !is_own(node->kids[0], s)) {
        gk_node *extent = gki_convert(array->extent, gki_scalar(GKI_ISIZE));
        s->rows->terms = s->shared->effects ? GKI_EXPRESSION(node->cx, "$extent / max($rows, 1)", {"$extent", extent},
                                                             {"$rows", gki_point_count(s->ranges)})
                                            : extent;
    }
    return false;
}

/* The host sizes the launch from a range, so it must be able to work the bounds out, and never fail in that. */
static bool is_beyond_host(gk_node *node, void *s) {
    if (gki_known(node) || node->kind == GK_LIST || node->kind == GK_RANGE || !gki_present(node)) return false;
    if (node->kind == GK_NAME) return is_own(node, s);
    if (node->kind == GK_BINARY && (node->op == GKI_DIV || node->op == GKI_MOD)) return !gki_known(node->kids[1]);
    return node->kind != GK_BINARY && !gki_is_op(node, GK_UNARY, GKI_NEG) && !gki_calls(node, GKI_MIN) &&
           !gki_calls(node, GKI_MAX) && !(gki_calls(node, GKI_CONSTRUCT) && gki_is_scalar(node->type));
}

static bool is_long(splitter *s, const gk_node *node) {
    if (gki_rule_of(node) != GKI_RULE_REDUCTION || node->type->size > MAX_TOTAL_BYTES) return false;
    int64_t terms = gki_constant_count(gki_last(node)->kids[0]);
    return (terms < 0 || terms > FEW_TERMS) && !(gki_last(node)->kids[0]->effects & GKI_REDUCES) &&
           (node->count == 1 || (!node->kids[1]->effects && !gki_find(node->kids[1], is_own, s)));
}

/* Gives a variable to each long reduction that an expression or a statement always works out. */
static gk_node *extract_sums(gk_node *node, void *data) {
    splitter *s = data;
    if (!(node->effects & GKI_REDUCES)) return node;
    if (is_long(s, node)) {
        gk_node *generator = gki_last(node), *ranges = generator->kids[0];
        bool ragged = gki_find(ranges, is_beyond_host, s) != NULL;
        s->shared = ranges;
        s->rows->is_ragged |= ragged;
        if (!s->rows->terms && !ragged) s->rows->terms = gki_point_count(ranges);
        gki_find(generator->kids[1], note_access, s);
        gk_node *variable = gki_variable(node->cx, node->type, gki_fresh(&s->l->names, "total"), node);
        add_step(s, GKI_SHARED_SUM, variable, ranges);
        return gki_reference(variable);
    }
    if (node->kind == GK_IF || node->kind == GK_SELECT ||
        (node->kind == GK_BINARY && gki_operators[node->op].class == GKI_LOGICAL))
        return gki_with_kid(node, 0, extract_sums(node->kids[0], s));
    bool is_control = node->kind == GK_BLOCK || (node->kind >= GK_FOR && node->kind <= GK_DO);
    return is_control || node->kind == GK_GENERATOR ? node : gki_map_kids(node, extract_sums, s);
}

/* The range of `for (int i = first; i < end; i++)`; or NULL. */
static gk_node *counted_range(const gk_node *loop) {
    if (loop->kind != GK_FOR || loop->kids[0]->count != 1 || loop->kids[2]->count != 1) return NULL;
    gk_node *counter = loop->kids[0]->kids[0], *test = loop->kids[1], *step = loop->kids[2]->kids[0];
    if (counter->kind != GK_VARIABLE || !gki_is_op(test, GK_BINARY, GKI_LT) || !gki_is_op(step, GK_ASSIGN, GKI_ADD))
        return NULL;
    gk_node *name = gki_name(loop->cx, counter->name), *first = counter->kids[1], *end = test->kids[1];
    bool is_index = counter->type == gki_scalar(GK_INT) || counter->type == gki_scalar(GKI_ISIZE);
    bool ends_at_index = !end->type || end->type == gki_scalar(GK_INT) || end->type == gki_scalar(GKI_ISIZE);
    if (!is_index || !ends_at_index || first->kind == GK_BRACES || !gki_equal(test->kids[0], name) ||
        !gki_equal(step->kids[0], name) || !gki_equal(step->kids[1], gki_int(loop->cx, 1)) ||
        gki_mentions(end, counter->name))
        return NULL;
    bool from_zero = !gki_present(first) || gki_equal(first, gki_int(loop->cx, 0));
    return gki_range(counter->name, from_zero ? NULL : gki_convert(first, counter->type), end);
}

typedef struct store_search {
    const char *array, *counter;
} store_search;

static bool stores_at_counter(gk_node *node, void *data) {
    const store_search *search = data;
    if (node->kind != GK_ASSIGN || !gki_is_op(node->kids[0], GK_INDEX, node->kids[0]->op)) return false;
    const gk_node *index = node->kids[0]->kids[1];
    return gki_base_name(node->kids[0]) == search->array && index->kind == GK_NAME && index->name == search->counter;
}

/* Trips are independent if each has its own element of every array that the loop writes. */
static bool has_independent_trips(gk_node *loop, gk_node *range) {
    gk_node *body = loop->kids[3];
    gki_footprint footprint = gki_footprint_of(body);
    if (body->effects & GKI_WRITES || gki_jumps_out(body, GK_BREAK)) return false;
    for (size_t i = 0; i < footprint.names.count; i++) {
        store_search search = {footprint.names.items[i], range->name};
        if (!gki_writes(&footprint, search.array)) continue;
        const gk_node *store = gki_find(body, stores_at_counter, &search);
        if (!store || !gki_only_through(body, store->kids[0]) || gki_mentions(range, search.array)) return false;
    }
    return true;
}

static bool add_statement(splitter *s, gk_node *statement) {
    gki_footprint footprint = gki_footprint_of(statement);
    bool inside = statement->kind == GK_VARIABLE, outside = false;
    for (size_t i = 0; i < footprint.names.count; i++) {
        const char *name = footprint.names.items[i];
        if (!gki_writes(&footprint, name) || (statement->kind == GK_VARIABLE && name == statement->name)) continue;
        *(gki_map_get(&s->own, name) ? &inside : &outside) = true;
    }
    if ((inside && outside) ||
        (statement->kind == GK_VARIABLE &&
         (gki_is_pointer(statement->type) || (statement->kids[1]->kind == GK_BRACES && statement->effects))))
        return false;
    gk_node *range = outside ? counted_range(statement) : NULL;
    if (range && has_independent_trips(statement, range))
        add_step(s, GKI_SHARED_LOOP, statement, gki_make(statement->cx, GK_LIST, 1, &range));
    else
        add_step(s, inside ? GKI_BY_ALL : GKI_BY_LEADER, statement, NULL);
    return true;
}

/* Threads wait for each other only at the end of a reduction. So stores come after the last one, and from there on no
 * two statements may meet in memory, unless the leader runs both. */
static bool is_free_of_races(const gki_rows *rows) {
    gki_footprint footprints[MAX_STEPS];
    size_t sums = 0, first = 0;
    for (size_t i = 0; i < rows->steps.count; i++) {
        const gki_row_step *step = &rows->steps.items[i];
        footprints[i] = gki_footprint_of(step->statement);
        if (step->role == GKI_SHARED_SUM && ++sums == rows->sums) first = i + 1;
        if (step->role == GKI_BY_ALL || step->role == GKI_SHARED_SUM) continue;
        if (sums < rows->sums && footprints[i].written.count) return false;
    }
    for (size_t i = first; i < rows->steps.count; i++)
        for (size_t j = first; j < rows->steps.count; j++) {
            gki_row_role writer = rows->steps.items[i].role, other = rows->steps.items[j].role;
            if (i != j && writer != GKI_BY_ALL && (writer != GKI_BY_LEADER || other != GKI_BY_LEADER) &&
                gki_disturbs(&footprints[i], &footprints[j]))
                return false;
        }
    /* Several blocks that share a long row each run these again, and do not wait for each other. */
    for (size_t i = first; rows->loops && i < rows->steps.count; i++)
        for (size_t j = 0; j < first; j++)
            if (rows->steps.items[i].role != GKI_BY_ALL && rows->steps.items[j].role != GKI_SHARED_SUM &&
                gki_disturbs(&footprints[i], &footprints[j]))
                return false;
    return true;
}

bool gki_split_rows(gki_lowering *l, gk_node *ranges, gk_node *body, gki_rows *rows) {
    splitter s = {l, ranges, rows};
    *rows = (gki_rows){0};
    if (!(body->effects & GKI_REDUCES) || body->effects & GKI_PRINTS) return false;
    GKI_EACH (range, ranges) gki_map_put(l->cx, &s.own, range->name, range);
    GKI_EACH (statement, body)
        if (statement->kind != GK_COMMENT && !add_statement(&s, extract_sums(statement, &s))) return false;
    rows->by_columns = s.along_rows || !s.along_terms;
    return rows->sums && rows->sums <= MAX_SUMS && rows->steps.count <= MAX_STEPS && is_free_of_races(rows);
}
