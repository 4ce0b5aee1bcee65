/* Filling the templates for an automaton: the shapes of its tiles, and the names that the fragments share. */
#include "passes/lower/automata/automaton.h"
#include "passes/lower/schedules/holes.h"

static const char PLAN[] = "passes/lower/automata/plan.gk", WORDS[] = "passes/lower/automata/words.gk",
                  ON_GPU[] = "passes/lower/automata/gpu.gk", ON_CPU[] = "passes/lower/automata/cpu.gk",
                  RELAY[] = "passes/lower/stencil/relay.gk";

enum { PIECE_BYTES = 16, SMALL_LINE_WORDS = 1 << 15, SMALL_PLANE_WORDS = 1 << 17, MANY_GATES = 64 };

typedef struct tile {
    int rows;   /* in one call of the step */
    int useful; /* words across, without the halo */
    int halo;   /* cells on each side */
    int depth;  /* steps a pass, for a rule that reaches one cell */
    int height; /* on a GPU, threads; on a CPU, rows without the halo */
} tile;

static const tile SMALL_LINE = {1, 1, 128, 128, 128}, SMALL_PLANE = {1, 1, 32, 32, 128};

typedef struct planner {
    const gki_automaton *a;
    gk_context *cx;
    const char *kernels;
    gki_holes holes;
} planner;

static void bind(planner *p, const char *hole, gk_node *value) { gki_set_hole(&p->holes, hole, value); }

static void bind_int(planner *p, const char *hole, int value) { gki_set_number(&p->holes, hole, value); }

static void bind_bool(planner *p, const char *hole, bool value) { bind(p, hole, gki_truth(p->cx, value)); }

static gk_node *bound(const planner *p, const char *hole) { return gki_hole(&p->holes, hole); }

static bool is_called(gk_node *node, void *name) { return node->name == name; }

/* Only the holes in use are given, since a template's locals are renamed to avoid every name in their values. */
static gk_node *fill(const planner *p, gk_node *tree) {
    gki_bindings used = {0};
    for (size_t i = 0; i < p->holes.bindings.count; i++)
        if (gki_find(tree, is_called, (void *)gki_intern(p->cx, p->holes.bindings.items[i].name)))
            GKI_PUSH(p->cx, &used, p->holes.bindings.items[i]);
    return gki_substitute(tree, used.count, used.items);
}

static gk_node *fragment(const planner *p, const char *path, const char *name) {
    const gk_node *body = fill(p, gki_template(p->cx, path, name)->kids[GKI_BODY]);
    return gki_make(p->cx, GK_LIST, body->count, body->kids);
}

gk_node *gki_word_helper(gki_lowering *l, const char *name) {
    return gki_add_helper(l, name, gki_template(l->cx, WORDS, name));
}

gk_node *gki_funnel(gki_lowering *l) { return gki_word_helper(l, l->profile->is_cpu ? "funnel" : "wide_funnel"); }

/* A function of words.gk that is this automaton's own. */
static void bind_function(planner *p, const char *hole, const char *name) {
    gki_lowering *l = p->a->l;
    gk_node *function = gki_with_flags(fill(p, gki_template(p->cx, WORDS, name)), GKI_GENERATED);
    function->name = gki_fresh(&l->names, name);
    gki_take_names(&l->names, function);
    GKI_PUSH(p->cx, &l->added, function);
    bind(p, gki_format(p->cx, "$%s", hole), gki_name(p->cx, function->name));
}

/* Floating cells are compared by their bits, so that the other zero is no state. */
static gk_node *bits_of(const gki_type *type, gk_node *value) {
    if (!gki_is_floating(type)) return value;
    return GKI_EXPRESSION(value->cx, type->size == 4 ? "bitcast(uint, $value)" : "bitcast(ulong, $value)",
                          {"$value", value});
}

static void bind_conversions(planner *p) {
    const gki_automaton *a = p->a;
    gk_node *cell = gki_fresh_name(a->l, "cell"), *code = gki_fresh_name(a->l, "number");
    gk_node *number = gki_int(p->cx, GKI_MAX_STATES), *state = NULL;
    bool are_numbers = gki_is_integer(a->element);
    for (int i = a->state_count - 1; i >= 0; i--) {
        gk_node *value = gki_number(p->cx, a->element, a->states[i]), *own = gki_int(p->cx, i);
        number = gki_select(gki_binary(GKI_EQ, bits_of(a->element, cell), bits_of(a->element, value)), own, number);
        state = state ? gki_select(gki_binary(GKI_EQ, code, own), value, state) : value;
        are_numbers = are_numbers && a->states[i].integer == i;
    }
    if (are_numbers && a->element->size <= 4)
        number = a->element->scalar == GK_BOOL
                     ? cell
                     : GKI_EXPRESSION(p->cx, "uint($cell) < $count ? uint($cell) : 4", {"$cell", cell},
                                      {"$count", gki_int(p->cx, a->state_count)});
    bind(p, "$cell", cell);
    bind(p, "$code", code);
    bind(p, "$number", number);
    bind(p, "$state", are_numbers ? code : state);
    bind_function(p, "number_of", "number_of");
    bind_function(p, "state_of", "state_of");
}

static void bind_grid(planner *p, int group) {
    const gki_automaton *a = p->a;
    static const char *const KERNELS[] = {"clear", "tabulate", "pack", "advance", "unpack"};
    gki_name_holes_after(
        &p->holes, "",
        "$left $words $count $bits $stray $seen $side $depth $now $next $top $rows $width $j $k $s $x $r "
        "$one $t $b $tile $tiles $stack $strips $latest $table $entries $pass $pass_count $run $tickets");
    for (size_t i = 0; i < GKI_COUNT(KERNELS); i++)
        bind(p, gki_format(p->cx, "$%s_name", KERNELS[i]),
             gki_name(p->cx, gki_format(p->cx, "%s_%s", a->stencil->program->name, KERNELS[i])));
    for (int axis = GKI_Y; axis <= GKI_X; axis++) {
        gki_edge edge = a->axes[axis].edge;
        bind(p, axis == GKI_Y ? "$h" : "$w", gki_convert(a->axes[axis].extent, gki_scalar(GKI_ISIZE)));
        bind_bool(p, axis == GKI_Y ? "$Y_REPEATS" : "$X_REPEATS",
                  edge == GKI_EDGE_REPEATS || edge == GKI_EDGE_REFLECTS);
        bind_bool(p, axis == GKI_Y ? "$Y_REFLECTS" : "$X_REFLECTS", edge == GKI_EDGE_REFLECTS);
    }
    bind(p, "$cells", gki_reference(a->stencil->grids.items[a->grid].decl));
    bind(p, "$steps", a->stencil->steps);
    const gki_type *stored = gki_leaf(a->stencil->grids.items[a->grid].decl->type);
    bind(p, "$T", gki_type_node(p->cx, stored));
    bind(p, "$Value", gki_type_node(p->cx, a->element));
    bind(p, "$funnel", gki_funnel(a->l));
    bind(p, "$reverse_bits", gki_word_helper(a->l, "reverse_bits"));
    bind_int(p, "$PLANES", a->planes);
    bind_int(p, "$PIECE", PIECE_BYTES / (int)stored->size);
    bind_int(p, "$GROUP", group);
    bind_function(p, "row_start", "row_start");
    bind_conversions(p);
}

static void bind_table(planner *p) {
    const gki_automaton *a = p->a;
    bind(p, "$tabulate", gki_nothing(p->cx));
    bind(p, "$recall", gki_nothing(p->cx));
    if (!a->entries) return;
    gk_node *around = gki_fresh_name(a->l, "around"), *result = gki_fresh_name(a->l, "result");
    gk_node **taps = GKI_NEW(p->cx, gk_node *, a->stage->taps.count);
    for (size_t i = 0; i < a->stage->taps.count; i++)
        taps[i] = GKI_EXPRESSION(p->cx, "$state_of($around >> $read & 1)", {"$state_of", bound(p, "$state_of")},
                                 {"$around", around}, {"$read", gki_int(p->cx, a->read_of_tap[i])});
    bind(p, "$around", around);
    bind(p, "$result", result);
    bind(p, "$rule", gki_apply_rule(a->stencil, a->stage, &(gki_site){taps, .targets = &result, .is_calm = true}));
    bind_int(p, "$ENTRIES", a->entries);
    bind_int(p, "$READS", a->reads);
    bind_bool(p, "$COUNTS", gki_assumes_counts(a));
    bind(p, "$tabulate", fragment(p, PLAN, "tabulate"));
    bind(p, "$recall", fragment(p, PLAN, "recall"));
}

static void bind_step(planner *p, gk_node *step, const char *from, const char *to) {
    bind(p, "$from", bound(p, from));
    bind(p, "$to", bound(p, to));
    bind(p, "$step", fill(p, step));
}

static gk_node *cpu_passes(planner *p, tile shape, gk_node *step) {
    bind_int(p, "$HEIGHT", shape.height);
    bind_int(p, "$SPARE", p->a->stencil->rank == 1 ? 0 : shape.depth);
    bind(p, "$y", gki_binary(GKI_ADD, bound(p, "$top"), bound(p, "$r")));
    bind_step(p, step, "$now", "$next");
    bind(p, "$forth", fragment(p, ON_CPU, "sweep"));
    bind_step(p, step, "$next", "$now");
    bind(p, "$back", fragment(p, ON_CPU, "sweep"));
    bind(p, "$work", fragment(p, ON_CPU, "tile"));
    return fragment(p, ON_CPU, "launches");
}

static void bind_line_steps(planner *p) {
    gki_automaton calm = *p->a;
    gki_cell_axis *axis = &calm.axes[GKI_X];
    bind(p, "$line_steps", fragment(p, ON_GPU, "line_steps"));
    if (axis->edge == GKI_EDGE_REPEATS || axis->edge == GKI_EDGE_REFLECTS) return;
    axis->edge = GKI_EDGE_FREE;
    bind_step(p, gki_step_words(&calm, 1), "$now", "$next");
    bind(p, "$calm_steps", fragment(p, ON_GPU, "line_steps"));
    bind(p, "$first", axis->first);
    bind(p, "$end", axis->end);
    bind_int(p, "$REACH", axis->reach);
    bind(p, "$line_steps", fragment(p, ON_GPU, "calm_or_not"));
}

static gk_node *gpu_passes(planner *p, tile shape, gk_node *step, bool relays) {
    bool is_line = p->a->stencil->rank == 1;
    bind_int(p, "$THREADS", shape.height);
    bind_int(p, "$SPARE", shape.depth / shape.rows);
    bind_int(p, "$r", !is_line);
    bind_int(p, "$one", 1);
    bind_bool(p, "$RELAYS", relays);
    bind(p, "$y", bound(p, "$top"));
    bind_step(p, step, "$now", "$next");
    if (is_line) bind_line_steps(p);
    bind(p, "$work", fragment(p, ON_GPU, is_line ? "line_tile" : "plane_tile"));
    if (relays) {
        bind(p, "$work", fragment(p, ON_GPU, "relayed_tile"));
        bind(p, "$declarations", fragment(p, ON_GPU, "ticket"));
        bind(p, "$ticket", gki_index(bound(p, "$tickets"), gki_int(p->cx, 0)));
        bind(p, "$name", bound(p, "$advance_name"));
        bind(p, "$passes", bound(p, "$pass_count"));
        bind(p, "$relay", fragment(p, RELAY, "relay"));
    }
    return gki_make(p->cx, GK_LIST,
                    GKI_KIDS(fragment(p, ON_GPU, is_line ? "line_tiles" : "plane_tiles"),
                             fragment(p, ON_GPU, relays ? "relays" : "launches")));
}

/* The plan for all the steps that are left, with one shape of tile. Blocks that relay share words through atomics. */
static gk_node *passes(planner *p, tile shape, bool relays) {
    const gki_automaton *a = p->a;
    gk_node *step = gki_step_words(a, shape.rows);
    bind_int(p, "$ROWS", shape.rows);
    bind_int(p, "$USEFUL", shape.useful);
    bind_int(p, "$HALO", shape.halo);
    bind_int(p, "$WIDTH", shape.useful + shape.halo / 16);
    bind_int(p, "$DEPTH", a->stencil->rank == 1 ? shape.depth / a->axes[GKI_X].reach : shape.depth);
    bind_int(p, "$FETCHED", a->l->profile->is_cpu ? 1 : shape.rows);
    bind_function(p, "word_at", relays ? "shared_word_at" : "word_at");
    bind_function(p, "fetch", "fetch");
    return a->l->profile->is_cpu ? cpu_passes(p, shape, step) : gpu_passes(p, shape, step, relays);
}

static tile large_tile(const gki_automaton *a) {
    /* Much logic needs the registers, and the instruction cache, that more rows would take. */
    int rows = a->circuit.gates.count > MANY_GATES ? 2 : 8 / a->planes;
    if (a->l->profile->is_cpu && a->stencil->rank == 1) return (tile){1, 2032, 256, 256, 1};
    if (a->l->profile->is_cpu) return (tile){rows / 2, a->planes == 1 ? 78 : 46, 32, 16, 128};
    if (a->stencil->rank == 1) return (tile){1, 16 / a->planes, 32, 32, 128};
    return (tile){rows, 5, 16, 16, 128};
}

static gk_node *all_passes(planner *p, tile large) {
    const gki_profile *profile = p->a->l->profile;
    bool is_line = p->a->stencil->rank == 1;
    gk_node *plan = passes(p, large, false);
    if (profile->is_cpu) return plan;
    bind(p, "$large", plan);
    bind(p, "$small", passes(p, is_line ? SMALL_LINE : SMALL_PLANE, profile->forward_progress));
    bind_int(p, "$SMALL_WORDS", is_line ? SMALL_LINE_WORDS : SMALL_PLANE_WORDS);
    return fragment(p, PLAN, "by_size");
}

/* A mirror that is redirected reflects only once, so it needs as many cells as the rule reaches. */
static int least_width(const gki_automaton *a) {
    const gki_cell_axis *axis = &a->axes[GKI_X];
    return axis->edge == GKI_EDGE_REDIRECTS && axis->mode == GK_MIRROR ? axis->reach : 1;
}

bool gki_may_meet_strays(const gki_automaton *a) {
    return a->element->scalar != GK_BOOL || least_width(a) > 1 || gki_assumes_counts(a);
}

gk_node *gki_automaton_plan(const gki_automaton *a, gk_node *ordinary) {
    planner p = {a, a->l->cx, a->l->profile->is_cpu ? ON_CPU : ON_GPU, {a->l}};
    tile large = large_tile(a);
    bind_grid(&p, a->l->profile->is_cpu ? 1 : large.rows);
    bind(&p, "$report", ordinary ? fragment(&p, PLAN, "report_strays") : gki_nothing(p.cx));
    bind_table(&p);
    bind(&p, "$pack", fragment(&p, p.kernels, "pack"));
    bind(&p, "$unpack", fragment(&p, p.kernels, "unpack"));
    bind(&p, "$passes", all_passes(&p, large));
    bind(&p, "$finish", fragment(&p, PLAN, "finish"));
    if (ordinary) bind(&p, "$ordinary", ordinary);
    bind_bool(&p, "$SETTLES", a->settles);
    /* A stencil that only could be an automaton should not pay for the test when it has little to gain. */
    bind_int(&p, "$LEAST_STEPS", a->settles ? 1 : 4);
    bind_int(&p, "$LEAST_WIDTH", least_width(a));
    bind(&p, "$attempt", fragment(&p, PLAN, ordinary ? "if_cells_are_states" : "always"));
    return fragment(&p, PLAN, "run");
}
