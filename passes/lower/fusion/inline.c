/* Putting the formula of a local array, or of a scalar on the device, in the place of each read of it. */
#include "passes/lower/fusion/fusion.h"

enum { MAX_FORMULA_NODES = 200, MAX_READER_NODES = 2000, CHEAP_NODES = 16 };

typedef struct producer {
    const char *array;
    gk_node *ranges; /* NULL for a scalar */
    gk_node *formula;
    bool is_cheap; /* no dearer than a load, so it may be worked out many times */

    gk_node *read; /* the latest that was replaced */
    size_t depth;  /* how many ranges are around the code being visited; a loop counts as too many */
    bool refused;
} producer;

static bool is_dear(gk_node *node, void *data) {
    const producer *p = data;
    if (node->kind == GK_CALL_OF) return node->op != GKI_CONSTRUCT;
    return p->ranges && node->kind == GK_BINARY && (node->op == GKI_DIV || node->op == GKI_MOD);
}

/* A load that is not of the iteration's own element counts twice: the array may be there to put data in order. */
static int loads_in(const gk_node *node, const gk_node *ranges) {
    if (node->kind == GK_INDEX) return gki_is_own_place(node, ranges) ? 1 : gki_known(node->kids[1]) ? 0 : 2;
    int loads = 0;
    GKI_EACH (kid, node) loads += loads_in(kid, ranges);
    return loads;
}

static bool open_producer(const gki_steps *steps, const gki_step *step, producer *p) {
    if (step->node->kind != GK_FORALL && !gki_is_serial_kernel(step->node)) return false;
    const gk_node *body = gki_body_of(step->node);
    if (body->count != 1 || !gki_replaces_all(step->node, body->kids[0])) return false;
    gk_node *place = body->kids[0]->kids[0], *value = body->kids[0]->kids[1];
    *p = (producer){gki_base_name(place), step->node->kind == GK_FORALL ? step->node->kids[0] : NULL};
    if (!gki_map_get(&steps->last_use, p->array) || gki_reads(&step->footprint, p->array) ||
        place->type->scalar == GK_HALF || value->size > MAX_FORMULA_NODES ||
        value->effects & (GKI_REDUCES | GKI_LOOPS) || !gki_is_pure(value))
        return false;
    p->formula = gki_clone(gki_convert(value, place->type));
    p->formula->type = place->type;
    p->is_cheap =
        value->size <= CHEAP_NODES && !gki_find(value, is_dear, p) && (!p->ranges || loads_in(value, p->ranges) <= 1);
    return p->ranges || p->is_cheap;
}

/* Whether a read takes each element at most once: its subscripts are the ranges around it, in any order. */
static bool reads_once(const producer *p, gk_node *read) {
    if (p->depth != p->ranges->count) return false;
    for (; read->kind == GK_INDEX; read = read->kids[0]) {
        const gk_node *index = read->kids[1];
        if (index->kind != GK_NAME || index->decl->kind != GK_RANGE || gki_mentions(read->kids[0], index->name))
            return false;
    }
    return true;
}

/* The mark also tells schedules that an array has the shape of the ranges, which may not hold for the reader's. */
static gk_node *forget_shape(gk_node *node, void *data) {
    (void)data;
    return node->kind == GK_INDEX ? gki_with_flags(node, node->flags & ~(uint32_t)GKI_INSIDE) : node;
}

static bool varies(gk_node *node, void *data) {
    (void)data;
    return node->kind == GK_NAME && node->decl && !gki_known(node) && !(node->decl->flags & GKI_GLOBAL);
}

static gk_node *formula_at(producer *p, gk_node *read) {
    if (!p->is_cheap && (!reads_once(p, read) || (p->read && !gki_same_place(p->read, read)))) p->refused = true;
    p->read = read;
    gki_binding subscripts[GKI_MAX_RANK];
    size_t count = p->ranges ? p->ranges->count : 1;
    const gk_node *axis = read;
    for (size_t i = count; i-- > 0; axis = axis->kids[0]) {
        if (axis->op || !gki_is_pure(axis->kids[1])) p->refused = true;
        if (p->ranges)
            subscripts[i] = (gki_binding){p->ranges->kids[i]->name, gki_convert(axis->kids[1], gki_scalar(GKI_ISIZE))};
    }
    gk_node *formula = read->flags & GKI_INSIDE ? p->formula : gki_rewrite(p->formula, forget_shape, NULL);
    if (p->ranges) formula = gki_substitute(formula, count, subscripts);
    /* As a constant, a zero divisor or a bad index would stop the compiler, even in code that never runs. */
    if (!gki_find(formula, varies, NULL)) p->refused = true;
    return formula;
}

static bool is_element_of(const gk_node *node, const char *array) {
    if (node->kind != GK_INDEX || !node->type || gki_is_array(node->type)) return false;
    while (node->kind == GK_INDEX) node = node->kids[0];
    return node->kind == GK_NAME && node->name == array;
}

static gk_node *replace_reads(gk_node *node, void *data) {
    producer *p = data;
    if (is_element_of(node, p->array)) return formula_at(p, node);
    /* Part of an element that is an array, and what has its address taken, must be in memory. */
    if (gki_is_op(node, GK_UNARY, GKI_ADDRESS) || (node->kind == GK_FIELD && node->type && gki_is_array(node->type)))
        return node;
    size_t outer = p->depth;
    if (node->kind == GK_FORALL || node->kind == GK_GENERATOR) p->depth += node->kids[0]->count;
    if (node->kind >= GK_FOR && node->kind <= GK_DO) p->depth += GKI_MAX_RANK + 1;
    node = gki_map_kids(node, replace_reads, p);
    p->depth = outer;
    return node;
}

/* The reader with the formula in it; or NULL. What the host reads stays as it is. */
static gk_node *feed(producer *p, gk_node *reader) {
    if (p->read && !p->is_cheap) return NULL;
    if (gki_is_scan(reader))
        reader = gki_with_kid(reader, 1, replace_reads(reader->kids[1], p));
    else if (reader->kind == GK_FORALL || gki_is_serial_kernel(reader))
        reader = replace_reads(reader, p);
    return p->refused || reader->size > MAX_READER_NODES || gki_mentions(reader, p->array) ? NULL : reader;
}

/* All readers take the formula, or none does. */
static void inline_producer(gki_steps *steps, gki_step *source, producer *p) {
    const gki_step *last = gki_map_get(&steps->last_use, p->array);
    gk_node *fed[GKI_FUSION_WINDOW + 1] = {0};
    if (last - source > GKI_FUSION_WINDOW) return;
    for (const gki_step *step = source + 1; step <= last; step++) {
        if (gki_disturbs(&step->footprint, &source->footprint)) return;
        if (!gki_reads(&step->footprint, p->array)) continue;
        fed[step - source] = feed(p, step->node);
        if (!fed[step - source]) return;
    }
    for (gki_step *step = source + 1; step <= last; step++) {
        if (!fed[step - source]) continue;
        *step = gki_step_of(fed[step - source]);
        /* The formula's own inputs are now in use until here. */
        for (size_t i = 0; i < source->footprint.names.count; i++) {
            const gki_step *before = gki_map_get(&steps->last_use, source->footprint.names.items[i]);
            if (before && before < step)
                gki_map_put(steps->l->cx, &steps->last_use, source->footprint.names.items[i], step);
        }
    }
    if (p->ranges) gki_note(steps->l, source->node, "worked out where it is read, with no array");
    *source = gki_step_of(gki_nothing(steps->l->cx));
}

void gki_inline_producers(gki_steps *steps) {
    producer p;
    for (gki_step *step = steps->items; step < GKI_END(steps); step++)
        if (open_producer(steps, step, &p)) inline_producer(steps, step, &p);
}
