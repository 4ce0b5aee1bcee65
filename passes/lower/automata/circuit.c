/* A rule's circuit. Most rules depend only on the cell and on how many neighbours are in some states, however they are
 * spelled. So adders for each such count are tried on the table, and the rest of the logic is made from their sums. */
#include "passes/lower/automata/automaton.h"

#include <string.h>

enum { WEIGHTS = 4, ODD = GKI_A ^ GKI_B ^ GKI_C, MAJORITY = (GKI_A & GKI_B) | (GKI_C & (GKI_A | GKI_B)) };

typedef struct wires {
    int count, items[GKI_MAX_SIGNALS];
} wires;

typedef struct design {
    gki_circuit circuit;
    wires signals;
    int outputs[GKI_MAX_PLANES];
} design;

static void append(wires *list, int wire) { list->items[list->count++] = wire; }

/* Replaces the first two or three wires of `terms` by their sum's two bits. */
static void add_up(gki_circuit *circuit, wires *terms, wires *sums, wires *carries) {
    int taken = terms->count < 3 ? 2 : 3, a = terms->items[0], b = terms->items[1], c = terms->items[taken - 1];
    terms->count -= taken;
    memmove(terms->items, terms->items + taken, (size_t)terms->count * sizeof(int));
    append(sums, gki_add_gate(circuit, taken == 3 ? ODD : GKI_A ^ GKI_B, a, b, c));
    append(carries, gki_add_gate(circuit, taken == 3 ? MAJORITY : GKI_A & GKI_B, a, b, c));
}

/* Whether a read's state is in `set`, which has a bit for each state. */
static int is_among(const gki_automaton *a, design *d, int read, int set) {
    uint8_t table[GKI_MAX_STATES];
    for (int state = 0; state < GKI_MAX_STATES; state++)
        table[state] = state < a->state_count ? set >> state & 1 : GKI_EITHER;
    return gki_synthesize(&d->circuit, a->planes, (int[]){read * a->planes, read * a->planes + 1}, table);
}

/* Adds signals that give the number of reads in `set`. Rows are summed first, and a full square counts its centre too,
 * because three cells, one above the other, then share each row's sum. */
static void count_states(const gki_automaton *a, design *d, int set) {
    wires columns[WEIGHTS + 1] = {{0}};
    bool is_square = a->reads == GKI_MAX_NEIGHBOURS && a->axes[GKI_Y].reach;
    for (int dy = -1; dy <= 1; dy++) {
        wires row = {0};
        for (int dx = -GKI_MAX_REACH; dx <= GKI_MAX_REACH; dx++)
            for (int read = 0; read < a->reads - !is_square; read++)
                if (a->offsets[read][GKI_Y] == dy && a->offsets[read][GKI_X] == dx)
                    append(&row, is_among(a, d, read, set));
        while (row.count >= 3) add_up(&d->circuit, &row, &columns[0], &columns[1]);
        for (int i = 0; i < row.count; i++) append(&columns[0], row.items[i]);
    }
    for (int weight = 0; weight < WEIGHTS; weight++) {
        wires *own = &columns[weight];
        while (own->count >= 3) add_up(&d->circuit, own, own, own + 1);
        for (int i = 0; i < own->count; i++) append(&d->signals, own->items[i]);
    }
}

/* The next state by the signals' values; or NULL if they do not decide it. */
static uint8_t *table_by_signals(const gki_automaton *a, const design *d) {
    size_t rows = (size_t)1 << d->signals.count;
    uint8_t *table = memset(GKI_NEW(a->l->cx, uint8_t, rows), GKI_EITHER, rows);
    uint8_t *values = GKI_NEW(a->l->cx, uint8_t, (size_t)d->circuit.inputs + d->circuit.gates.count);
    for (int cells = 0; cells < gki_neighbourhoods(a); cells++) {
        if (a->next[cells] == GKI_EITHER) continue;
        for (int k = 0; k < a->reads * a->planes; k++) values[k] = cells >> k & 1;
        gki_simulate(&d->circuit, values);
        int row = 0;
        for (int k = 0; k < d->signals.count; k++) row |= values[d->signals.items[k]] << k;
        if (table[row] != GKI_EITHER && table[row] != a->next[cells]) return NULL;
        table[row] = a->next[cells];
    }
    return table;
}

/* The wire of the entry that the first `count` signals choose; or -1 if they cannot have these values. */
static int choose_entry(const gki_automaton *a, design *d, int count, const uint8_t table[]) {
    if (!count) return table[0] == GKI_EITHER ? -1 : a->reads + table[0];
    int if_clear = choose_entry(a, d, count - 1, table);
    int if_set = choose_entry(a, d, count - 1, table + (1 << (count - 1)));
    if (if_clear < 0 || if_set < 0 || if_clear == if_set) return if_clear < 0 ? if_set : if_clear;
    return gki_add_choice(&d->circuit, d->signals.items[count - 1], if_set, if_clear);
}

/* Finishes a design that has its signals from the neighbours, and keeps it if it is the smallest so far. */
static void consider(const gki_automaton *a, design *d, design *best) {
    for (int plane = 0; plane < a->planes; plane++) append(&d->signals, (a->reads - 1) * a->planes + plane);
    const uint8_t *states = table_by_signals(a, d);
    if (!states) return;
    size_t rows = (size_t)1 << d->signals.count;
    uint8_t *bits = GKI_NEW(a->l->cx, uint8_t, rows);
    if (a->entries) d->outputs[0] = choose_entry(a, d, d->signals.count, states);
    for (int plane = 0; !a->entries && plane < a->planes; plane++) {
        for (size_t row = 0; row < rows; row++)
            bits[row] = states[row] == GKI_EITHER ? GKI_EITHER : states[row] >> plane & 1;
        d->outputs[plane] = gki_synthesize(&d->circuit, d->signals.count, d->signals.items, bits);
    }
    size_t gates = d->circuit.gates.count;
    if (gates <= GKI_MAX_GATES && (!best->circuit.cx || gates < best->circuit.gates.count)) *best = *d;
}

bool gki_build_circuit(gki_automaton *a) {
    const design empty = {{a->l->cx, a->reads * a->planes + a->entries}};
    design best = {{0}}, d;
    /* A set and its complement tell the same, so only sets without the first state are counted. */
    for (int set = 2; set < 1 << a->state_count; set += 2) {
        d = empty;
        count_states(a, &d, set);
        consider(a, &d, &best);
    }
    if (!best.circuit.cx && a->planes > 1) {
        d = empty;
        for (int state = 1; state < a->state_count; state++) count_states(a, &d, 1 << state);
        consider(a, &d, &best);
    }
    if (!best.circuit.cx || a->reads * a->planes <= 6) {
        d = empty;
        for (int input = 0; input < (a->reads - 1) * a->planes; input++) append(&d.signals, input);
        consider(a, &d, &best);
    }
    a->circuit = best.circuit;
    memcpy(a->outputs, best.outputs, sizeof a->outputs);
    return best.circuit.cx != NULL;
}
