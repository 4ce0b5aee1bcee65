/* Logic synthesis. A function of few signals gets a search for a short chain of gates; any other is split on its last
 * signal, and equal parts are shared. In the search, a function is the set of its rows that give 1, as a word. */
#include "passes/lower/automata/logic.h"

#include <string.h>

enum { SEARCHED_SIGNALS = 6, LONGEST_CHAIN = 3 };

static const int INPUT_TABLES[] = {GKI_A, GKI_B, GKI_C};

int gki_add_gate(gki_circuit *circuit, int table, int a, int b, int c) {
    GKI_PUSH(circuit->cx, &circuit->gates, (gki_gate){(uint8_t)table, {a, b, c}});
    return circuit->inputs + (int)circuit->gates.count - 1;
}

int gki_add_choice(gki_circuit *circuit, int condition, int if_set, int if_clear) {
    for (size_t i = 0; i < circuit->gates.count; i++) {
        const gki_gate *gate = &circuit->gates.items[i];
        if (gate->table == GKI_C_CHOOSES && gate->wires[0] == if_clear && gate->wires[1] == if_set &&
            gate->wires[2] == condition)
            return circuit->inputs + (int)i;
    }
    return gki_add_gate(circuit, GKI_C_CHOOSES, if_clear, if_set, condition);
}

void gki_simulate(const gki_circuit *circuit, uint8_t values[]) {
    for (size_t i = 0; i < circuit->gates.count; i++) {
        const gki_gate *gate = &circuit->gates.items[i];
        int row = values[gate->wires[0]] | values[gate->wires[1]] << 1 | values[gate->wires[2]] << 2;
        values[(size_t)circuit->inputs + i] = gate->table >> row & 1;
    }
}

typedef struct search {
    gki_circuit *circuit;
    int count;
    int wires[SEARCHED_SIGNALS + 1];
    uint64_t rows[SEARCHED_SIGNALS + 1];
} search;

static uint64_t where(uint64_t rows, int value) { return value & 1 ? rows : ~rows; }

static uint64_t rows_of(const search *s, int a, int b, int c, int values) {
    return where(s->rows[a], values) & where(s->rows[b], values >> 1) & where(s->rows[c], values >> 2);
}

/* The table of a gate on three signals that is 1 on `ones` and 0 on `zeros`; or -1. */
static int fit_gate(const search *s, int a, int b, int c, uint64_t ones, uint64_t zeros) {
    int table = 0;
    for (int values = 0; values < 8; values++) {
        uint64_t rows = rows_of(s, a, b, c, values);
        if (rows & ones && rows & zeros) return -1;
        table |= (rows & ones ? 1 : 0) << values;
    }
    return table;
}

static int find_gate(search *s, uint64_t ones, uint64_t zeros) {
    for (int a = 0; a < s->count; a++)
        for (int b = a + 1; b < s->count; b++)
            for (int c = b + 1; c < s->count; c++) {
                int table = fit_gate(s, a, b, c, ones, zeros);
                if (table >= 0) return gki_add_gate(s->circuit, table, s->wires[a], s->wires[b], s->wires[c]);
            }
    return -1;
}

static int find_chain(search *s, uint64_t ones, uint64_t zeros, int length);

/* A last gate on signals a and b, and on a shorter chain. For each value of a and b, the result is a constant, or
 * what the chain gives, or its opposite: `flips` says which. */
static int find_last_gate(search *s, int a, int b, uint64_t ones, uint64_t zeros, int length) {
    uint64_t rows[4];
    int open = 0;
    for (int values = 0; values < 4; values++) {
        rows[values] = where(s->rows[a], values) & where(s->rows[b], values >> 1);
        if (rows[values] & ones && rows[values] & zeros) open |= 1 << values;
    }
    for (int flips = 0; flips < 16; flips++) {
        if (flips & ~(open & (open - 1))) continue;
        uint64_t inner_ones = 0, inner_zeros = 0;
        int table = 0;
        for (int values = 0; values < 4; values++) {
            bool is_open = open >> values & 1, flipped = flips >> values & 1;
            table |= (is_open ? (flipped ? 0x01 : 0x10) : rows[values] & ones ? 0x11 : 0) << values;
            inner_ones |= is_open ? rows[values] & (flipped ? zeros : ones) : 0;
            inner_zeros |= is_open ? rows[values] & (flipped ? ones : zeros) : 0;
        }
        int inner = find_chain(s, inner_ones, inner_zeros, length - 1);
        if (inner >= 0) return gki_add_gate(s->circuit, table, s->wires[a], s->wires[b], inner);
    }
    return -1;
}

static int find_chain(search *s, uint64_t ones, uint64_t zeros, int length) {
    if (length == 1) return find_gate(s, ones, zeros);
    for (int a = 0; a < s->count; a++)
        for (int b = a + 1; b < s->count; b++) {
            int wire = find_last_gate(s, a, b, ones, zeros, length);
            if (wire >= 0) return wire;
        }
    return -1;
}

/* Tries each gate on signals a, b and c as one more signal, which both gates of a chain can read. */
static int find_with_helper(search s, int a, int b, int c, uint64_t ones, uint64_t zeros) {
    int helper = s.count++;
    for (int table = 2; table < 256; table += 2) {
        s.rows[helper] = 0;
        for (int values = 0; values < 8; values++)
            if (table >> values & 1) s.rows[helper] |= rows_of(&s, a, b, c, values);
        s.wires[helper] = gki_add_gate(s.circuit, table, s.wires[a], s.wires[b], s.wires[c]);
        int wire = find_chain(&s, ones, zeros, 2);
        if (wire >= 0) return wire;
        s.circuit->gates.count--;
    }
    return -1;
}

static int find_circuit(gki_circuit *circuit, int count, const int wires[], const uint8_t table[], bool thorough) {
    search s = {circuit, count};
    uint64_t ones = 0, zeros = 0;
    memcpy(s.wires, wires, (size_t)count * sizeof *wires);
    for (int row = 0; row < 1 << count; row++) {
        ones |= (uint64_t)(table[row] == 1) << row;
        zeros |= (uint64_t)(table[row] == 0) << row;
        for (int k = 0; k < count; k++) s.rows[k] |= (uint64_t)(row >> k & 1) << row;
    }
    int wire = -1;
    for (int length = 2; wire < 0 && length <= LONGEST_CHAIN - !thorough; length++)
        wire = find_chain(&s, ones, zeros, length);
    if (!thorough || count == SEARCHED_SIGNALS) return wire;
    for (int a = 0; a < count; a++)
        for (int b = a + 1; b < count; b++)
            for (int c = b + 1; wire < 0 && c < count; c++) wire = find_with_helper(s, a, b, c, ones, zeros);
    return wire;
}

/* The table without signal k, if its free entries can be chosen so that k does not matter; or NULL. */
static uint8_t *without_signal(gk_context *cx, int count, const uint8_t table[], int k) {
    int bit = 1 << k;
    for (int row = 0; row < 1 << count; row++)
        if ((table[row] ^ table[row ^ bit]) == 1) return NULL;
    uint8_t *merged = GKI_NEW(cx, uint8_t, (size_t)1 << (count - 1));
    for (int row = 0; row < 1 << (count - 1); row++) {
        int full = (row & -bit) << 1 | (row & (bit - 1));
        merged[row] = table[full] & table[full | bit];
    }
    return merged;
}

static int one_gate(gki_circuit *circuit, int count, const int wires[3], const uint8_t table[]) {
    int bits = 0;
    for (int row = 0; row < 8; row++) bits |= (table[row % (1 << count)] == 1) << row;
    return bits == GKI_A ? wires[0] : gki_add_gate(circuit, bits, wires[0], wires[1], wires[2]);
}

static int solve(gki_circuit *circuit, int count, const int given[], const uint8_t table[], bool thorough) {
    gk_context *cx = circuit->cx;
    int wires[GKI_MAX_SIGNALS] = {0};
    if (circuit->gates.count > GKI_MAX_GATES) return 0;
    memcpy(wires, given, (size_t)count * sizeof *wires);
    for (int k = count - 1; k >= 0; k--) {
        const uint8_t *smaller = without_signal(cx, count, table, k);
        if (!smaller) continue;
        table = smaller;
        memmove(wires + k, wires + k + 1, (size_t)(--count - k) * sizeof *wires);
        wires[count] = 0;
    }
    size_t rows = (size_t)1 << count;
    char *problem = gki_allocate(cx, sizeof wires + rows);
    memcpy(problem, wires, sizeof wires);
    memcpy(problem + sizeof wires, table, rows);
    const char *key = gki_intern_bytes(cx, problem, sizeof wires + rows);
    int *wire = gki_map_get(&circuit->solved, key);
    if (wire) return *wire;
    wire = GKI_NEW(cx, int, 1);
    *wire = count <= 3                  ? one_gate(circuit, count, wires, table)
            : count <= SEARCHED_SIGNALS ? find_circuit(circuit, count, wires, table, thorough)
                                        : -1;
    if (*wire < 0) {
        int if_clear = solve(circuit, count - 1, wires, table, false);
        int if_set = solve(circuit, count - 1, wires, table + rows / 2, false);
        *wire = gki_add_choice(circuit, wires[count - 1], if_set, if_clear);
    }
    gki_map_put(cx, &circuit->solved, key, wire);
    return *wire;
}

int gki_synthesize(gki_circuit *circuit, int count, const int wires[], const uint8_t table[]) {
    return solve(circuit, count, wires, table, true);
}

/* A gate's table with one input held at a value. */
static int held(int table, int input, bool value) {
    int half = (value ? table >> (1 << input) : table) & ~INPUT_TABLES[input] & 0xff;
    return half | half << (1 << input);
}

bool gki_gate_uses(int table, int input) { return held(table, input, false) != held(table, input, true); }

static gk_node *split_on(gk_context *cx, int table, gk_node *const operands[3], int input) {
    int low = held(table, input, false), high = held(table, input, true);
    gk_node *x = operands[input], *not_x = gki_unary(GKI_BIT_NOT, x);
    if ((low ^ high) == 0xff && (!low || !high)) return high ? x : not_x;
    if (!low || !high) return gki_binary(GKI_BIT_AND, high ? x : not_x, gki_gate_expression(cx, low | high, operands));
    if (low == 0xff || high == 0xff)
        return gki_binary(GKI_BIT_OR, high == 0xff ? x : not_x, gki_gate_expression(cx, low & high, operands));
    if (!(low & ~high) || !(high & ~low))
        return gki_binary(
            GKI_BIT_OR, gki_gate_expression(cx, low & high, operands),
            gki_binary(GKI_BIT_AND, low & ~high ? not_x : x, gki_gate_expression(cx, low | high, operands)));
    if ((low ^ high) != 0xff) x = gki_binary(GKI_BIT_AND, x, gki_gate_expression(cx, low ^ high, operands));
    return gki_binary(GKI_BIT_XOR, gki_gate_expression(cx, low, operands), x);
}

gk_node *gki_gate_expression(gk_context *cx, int table, gk_node *const operands[3]) {
    gk_node *best = NULL;
    for (int input = 2; input >= 0; input--) {
        gk_node *own = gki_gate_uses(table, input) ? split_on(cx, table, operands, input) : NULL;
        if (own && (!best || own->size < best->size)) best = own;
    }
    return best ? best : gki_literal(cx, GK_UINT, gki_integer_value(table ? UINT32_MAX : 0));
}
