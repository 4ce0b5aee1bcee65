/* One step on packed words, as straight-line code: the circuit once for each row, with every value computed once.
 * Bit b of a word is the cell b places after its first. Edges are masks, so that no tile needs a branch. */
#include "passes/lower/automata/automaton.h"

typedef struct stepper {
    const gki_automaton *a;
    gk_context *cx;
    gki_nodes variables;
    int row;
    gk_node **wires; /* this row's, once they are made */
} stepper;

/* A variable that holds the value. */
static gk_node *keep(stepper *s, const char *stem, gk_node *value) {
    if (value->kind == GK_NAME) return value;
    for (size_t i = 0; i < s->variables.count; i++)
        if (gki_equal(s->variables.items[i]->kids[1], value)) return gki_name(s->cx, s->variables.items[i]->name);
    gk_node *name = gki_fresh_name(s->a->l, stem);
    GKI_PUSH(s->cx, &s->variables, gki_variable(s->cx, gki_scalar(GK_UINT), name->name, value));
    return name;
}

static gk_node *place(const stepper *s, const char *tile, int plane, int dy, int dk) {
    gk_node *rows = gki_index(gki_name(s->cx, tile), gki_int(s->cx, plane));
    gk_node *column = gki_name(s->cx, "$k");
    if (dk) column = gki_binary(dk < 0 ? GKI_SUB : GKI_ADD, column, gki_name(s->cx, "$one"));
    return gki_index(gki_index(rows, gki_plus(gki_name(s->cx, "$r"), s->row + dy)), column);
}

static gk_node *word(stepper *s, int plane, int dy, int dk) {
    return keep(s, "word", place(s, "$from", plane, dy, dk));
}

static gk_node *shifted(stepper *s, int plane, int dy, int dx) {
    if (!dx) return word(s, plane, dy, 0);
    gk_node *low = word(s, plane, dy, dx < 0 ? -1 : 0), *high = word(s, plane, dy, dx < 0 ? 0 : 1);
    gk_node *funnel = gki_funnel(s->a->l);
    return keep(s, dx < 0 ? "west" : "east",
                gki_call(s->cx, funnel->name, GKI_KIDS(low, high, gki_int(s->cx, dx < 0 ? 32 + dx : dx))));
}

/* The bits of the word whose cells lie from `first` to before `end` on an axis. */
static gk_node *mask(stepper *s, int axis, gk_node *first, gk_node *end) {
    gk_node *at = axis == GKI_X ? gki_name(s->cx, "$x") : gki_plus(gki_name(s->cx, "$y"), s->row);
    gk_node *helper = gki_word_helper(s->a->l, axis == GKI_X ? "columns_mask" : "rows_mask");
    return keep(s, "mask", gki_call(s->cx, helper->name, GKI_KIDS(at, first, end)));
}

static gk_node *choose(stepper *s, gk_node *where, gk_node *then, gk_node *otherwise) {
    return keep(s, "chosen", gki_gate_expression(s->cx, GKI_C_CHOOSES, (gk_node *[]){otherwise, then, where}));
}

/* The cells at an offset, with the edges of this axis and the next taken into account. */
static gk_node *neighbours(stepper *s, int plane, int dy, int dx, int axis) {
    if (axis > GKI_X) return shifted(s, plane, dy, dx);
    const gki_cell_axis *own = &s->a->axes[axis];
    int offset = axis == GKI_Y ? dy : dx, sign = offset < 0 ? -1 : 1;
    gk_node *cells = neighbours(s, plane, dy, dx, axis + 1);
    for (int gap = 0; own->edge == GKI_EDGE_REDIRECTS && gap < sign * offset; gap++) {
        /* For the cell that has `gap` others between it and the edge. */
        int inside = own->mode == GK_CLAMP ? sign * gap : sign * (2 * gap + 1) - offset;
        gk_node *at = sign < 0 ? gki_int(s->cx, gap) : gki_plus(own->extent, -1 - gap);
        gk_node *others = neighbours(s, plane, axis == GKI_Y ? inside : dy, axis == GKI_X ? inside : dx, axis + 1);
        cells = choose(s, mask(s, axis, at, gki_plus(at, 1)), others, cells);
    }
    return cells;
}

static gk_node *wire(stepper *s, int number) {
    const gki_automaton *a = s->a;
    if (s->wires[number]) return s->wires[number];
    if (number < a->circuit.inputs && number >= a->reads * a->planes)
        return gki_index(gki_name(s->cx, "$entries"), gki_int(s->cx, number - a->reads));
    if (number < a->circuit.inputs) {
        const int *offset = a->offsets[number / a->planes];
        return s->wires[number] = neighbours(s, number % a->planes, offset[GKI_Y], offset[GKI_X], GKI_Y);
    }
    const gki_gate *gate = &a->circuit.gates.items[number - a->circuit.inputs];
    gk_node *operands[3] = {0};
    for (int i = 0; i < 3; i++)
        if (gki_gate_uses(gate->table, i)) operands[i] = wire(s, gate->wires[i]);
    return s->wires[number] = keep(s, "gate", gki_gate_expression(s->cx, gate->table, operands));
}

static gk_node *result(stepper *s, int plane) {
    const gki_cell_axis *axes = s->a->axes;
    gk_node *cells = wire(s, s->a->outputs[plane]);
    for (int axis = GKI_Y; axis <= GKI_X; axis++)
        if (axes[axis].edge == GKI_EDGE_HOLDS)
            cells = choose(s, mask(s, axis, axes[axis].first, axes[axis].end), cells, word(s, plane, 0, 0));
    for (int axis = GKI_Y; axis <= GKI_X; axis++)
        if (axes[axis].edge == GKI_EDGE_CLEARS)
            cells = gki_binary(GKI_BIT_AND, cells, mask(s, axis, gki_int(s->cx, 0), axes[axis].extent));
    return cells;
}

gk_node *gki_step_words(const gki_automaton *a, int rows) {
    stepper s = {a, a->l->cx};
    gki_nodes stores = {0};
    for (; s.row < rows; s.row++) {
        s.wires = GKI_NEW(s.cx, gk_node *, (size_t)a->circuit.inputs + a->circuit.gates.count);
        for (int plane = 0; plane < a->planes; plane++)
            GKI_PUSH(s.cx, &stores, gki_assign(GKI_NO_OPERATOR, place(&s, "$to", plane, 0, 0), result(&s, plane)));
    }
    return gki_make(s.cx, GK_LIST, GKI_KIDS(gki_list(s.cx, &s.variables), gki_list(s.cx, &stores)));
}
