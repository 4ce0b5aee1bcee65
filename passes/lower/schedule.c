/* Choosing a schedule for each forall and each scan: the first in the list that applies. */
#include "passes/lower/fusion/fusion.h"
#include "passes/lower/schedules/schedules.h"
#include "passes/lower/schedules/tiling.h"

static gk_node *(*const SCHEDULES[])(gki_forall *forall) = {
    gki_product_schedule,   gki_window_schedule, gki_convolution_schedule, gki_transpose_schedule,
    gki_histogram_schedule, gki_rows_schedule,   gki_cpu_schedule,         gki_stream_schedule};

enum { MAX_SEQUEL_NODES = 200 };

typedef struct scheduler {
    gki_lowering *l;
    const gk_node *program;
} scheduler;

static gk_node *schedule_forall(const scheduler *s, gki_forall forall) {
    bool tuned = !s->l->cx->options[GK_PLAIN];
    if (tuned && !s->l->profile->is_cpu) forall.body = gki_speculate(s->l, forall.body);
    for (size_t i = 0; tuned && i < GKI_COUNT(SCHEDULES); i++) {
        gk_node *plan = SCHEDULES[i](&forall);
        if (plan) return plan;
    }
    gki_note(s->l, forall.source, "one thread for each iteration");
    return gki_plain_schedule(&forall);
}

gk_node *gki_schedule_after(const gki_forall *forall, gk_node *(*declined)(gki_forall *forall)) {
    gki_forall copy = *forall;
    size_t i = 0;
    while (SCHEDULES[i] != declined) i++;
    gk_node *plan = NULL;
    while (!plan && ++i < GKI_COUNT(SCHEDULES)) plan = SCHEDULES[i](&copy);
    return plan ? plan : gki_plain_schedule(&copy);
}

static gk_node *take_place(gk_node *node, void *source) {
    if (node->kind != GK_KERNEL) return node->effects & GKI_PARALLEL ? gki_map_kids(node, take_place, source) : node;
    node = gki_clone(node);
    node->span = ((const gk_node *)source)->span;
    return node;
}

/* A block ends the life of the plan's scratch arrays. */
static gk_node *in_place_of(gk_node *source, gk_node *plan) {
    plan = take_place(plan, source);
    return plan->kind == GK_LIST && plan->count > 1 ? gki_make(plan->cx, GK_BLOCK, 1, &plan) : plan;
}

static bool declares_fixed_array(const gk_node *statement) {
    return statement->kind == GK_VARIABLE && gki_rank(statement->type) == 1 && gki_known(statement->type->extent);
}

/* The thread that stores a fold's total also runs the brief serial code after it, which saves a launch. */
static gk_node *schedule_with_sequel(const scheduler *s, const gk_node *block, size_t *at) {
    gki_forall forall = gki_open_forall(s->l, s->program, block->kids[*at]);
    gk_context *cx = block->cx;
    gk_node *source = block->kids[*at], *const *between = block->kids + *at + 1;
    size_t next = *at + 1, skipped = 0;
    while (forall.total && next < block->count &&
           (block->kids[next]->kind == GK_COMMENT || declares_fixed_array(block->kids[next])))
        next++;
    const gk_node *sequel = next < block->count ? block->kids[next] : NULL;
    if (forall.total && sequel && gki_is_serial_kernel(sequel) && sequel->size <= MAX_SEQUEL_NODES &&
        !(sequel->effects & (GKI_LOOPS | GKI_SYNCS))) {
        forall.store = gki_make(cx, GK_LIST, GKI_KIDS(forall.store, sequel->kids[GKI_BODY]));
        skipped = next - *at - 1;
        *at = next;
    }
    return gki_make(cx, GK_LIST,
                    GKI_KIDS(gki_make(cx, GK_LIST, skipped, between), in_place_of(source, schedule_forall(s, forall))));
}

static gk_node *schedule(gk_node *node, void *data);

static gk_node *schedule_block(scheduler *s, gk_node *block) {
    gki_nodes plans = {0};
    gki_scan_reader reader;
    for (size_t i = 0; i < block->count; i++) {
        gk_node *statement = block->kids[i];
        bool joins = gki_is_scan(statement) && gki_can_tune_scan(s->l, statement) &&
                     gki_find_scan_reader(s->l, s->program, block, &i, &reader);
        if (joins) GKI_PUSH(block->cx, &plans, reader.checks);
        GKI_PUSH(block->cx, &plans,
                 joins ? in_place_of(statement, gki_scan_schedule(s->l, s->program, statement, &reader))
                 : statement->kind == GK_FORALL ? schedule_with_sequel(s, block, &i)
                                                : schedule(statement, s));
    }
    return gki_rebuild(block, plans.count, plans.items);
}

static gk_node *schedule(gk_node *node, void *data) {
    scheduler *s = data;
    if (node->kind == GK_PROGRAM) s->program = node;
    if (!(node->effects & GKI_PARALLEL) || node->kind == GK_KERNEL) return node;
    if (node->kind == GK_BLOCK && !s->l->cx->options[GK_PLAIN]) return schedule_block(s, node);
    if (node->kind == GK_FORALL) return in_place_of(node, schedule_forall(s, gki_open_forall(s->l, s->program, node)));
    if (node->kind != GK_ASSIGN) return gki_map_kids(node, schedule, s);
    return in_place_of(node, gki_can_tune_scan(s->l, node) ? gki_scan_schedule(s->l, s->program, node, NULL)
                                                           : gki_plain_scan(s->l, s->program, node));
}

gk_node *gki_schedule(gki_lowering *l, gk_node *module) { return schedule(module, &(scheduler){l}); }
