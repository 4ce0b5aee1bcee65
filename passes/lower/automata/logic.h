/* Logic synthesis: from truth tables to circuits of three-input gates, each one instruction on most devices. */
#ifndef GK_PASSES_LOWER_AUTOMATA_LOGIC_H
#define GK_PASSES_LOWER_AUTOMATA_LOGIC_H

#include "ast/node.h"

/* Truth tables of a gate's three inputs, from which others are made with C's operators; and an entry that is free. */
enum {
    GKI_A = 0xaa,
    GKI_B = 0xcc,
    GKI_C = 0xf0,
    GKI_C_CHOOSES = (GKI_C & GKI_B) | (~GKI_C & GKI_A),
    GKI_EITHER = 0xff
};

enum { GKI_MAX_SIGNALS = 18, GKI_MAX_GATES = 400 };

typedef struct gki_gate {
    uint8_t table;
    int wires[3];
} gki_gate;

/* A wire is a number: the inputs come first, then the gates in order. */
typedef struct gki_circuit {
    gk_context *cx;
    int inputs;
    GKI_ARRAY(gki_gate) gates;
    gki_map solved; /* wires, by the problem that each answers */
} gki_circuit;

int gki_add_gate(gki_circuit *circuit, int table, int a, int b, int c);

/* A gate that passes on one of two wires. An equal one is used again. */
int gki_add_choice(gki_circuit *circuit, int condition, int if_set, int if_clear);

/* A wire for a function of `count` wires. Bit k of an index into `table` is the value of wires[k], and an entry is 0, 1
 * or GKI_EITHER. The result means nothing once the circuit has more than GKI_MAX_GATES. */
int gki_synthesize(gki_circuit *circuit, int count, const int wires[], const uint8_t table[]);

/* Sets the gates' values, each 0 or 1, from the inputs' at the start of `values`. */
void gki_simulate(const gki_circuit *circuit, uint8_t values[]);

/* Whether a gate's table depends on one of its inputs. */
bool gki_gate_uses(int table, int input);

/* A gate as bit operators on words. Operands that it does not use may be NULL. */
gk_node *gki_gate_expression(gk_context *cx, int table, gk_node *const operands[3]);

#endif
