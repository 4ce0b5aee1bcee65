/* The forall rule that no path reads an array after writing it. A set of arrays is a mask over the forall's uses. */
#include "passes/analysis/forall.h"

typedef struct order {
    gki_map reads, writes; /* each access's node, to its array's bit */
    uint64_t at_break, at_continue;
    bool reported;
} order;

static uint64_t bits_of(const gki_map *map, const gk_node *node) {
    const uint64_t *bits = gki_map_get(map, node);
    return bits ? *bits : 0;
}

static uint64_t follow(order *o, const gk_node *node, uint64_t written);

static uint64_t follow_loop(order *o, const gk_node *loop, uint64_t written) {
    uint64_t outer_break = o->at_break, outer_continue = o->at_continue, before = 0;
    if (loop->kind == GK_FOR) written = follow(o, loop->kids[0], written);
    o->at_break = o->at_continue = 0;
    do {
        before = written;
        const gk_node *body = loop->kind == GK_DO ? loop->kids[0] : gki_last(loop);
        if (loop->kind != GK_DO) written = follow(o, loop->kids[loop->kind == GK_FOR], written);
        written |= follow(o, body, written);
        written |= o->at_continue;
        if (loop->kind != GK_WHILE) written = follow(o, loop->kids[loop->kind == GK_FOR ? 2 : 1], written);
    } while (written != before);
    written |= o->at_break;
    o->at_break = outer_break;
    o->at_continue = outer_continue;
    return written;
}

/* Gives what has been written on the paths that come out of the node's end. */
static uint64_t follow(order *o, const gk_node *node, uint64_t written) {
    switch (node->kind) {
    case GK_BREAK: o->at_break |= written; return 0;
    case GK_CONTINUE: o->at_continue |= written; return 0;
    case GK_FOR:
    case GK_WHILE:
    case GK_DO: return follow_loop(o, node, written);
    case GK_IF:
    case GK_SELECT:
        written = follow(o, node->kids[0], written);
        return follow(o, node->kids[1], written) | follow(o, node->kids[2], written);
    default: break;
    }
    if (bits_of(&o->reads, node) & written && !o->reported) {
        o->reported = true;
        gki_report(node->cx, node->span, "'%s' is read after this iteration has written it", gki_root(node)->name);
        gki_hint("every read in a forall sees the old values: keep the new one in a local");
    }
    GKI_EACH (kid, node) written = follow(o, kid, written);
    return written | bits_of(&o->writes, node);
}

static void add_bit(gk_context *cx, gki_map *map, const gk_node *node, uint64_t bit) {
    uint64_t *bits = GKI_NEW(cx, uint64_t, 1);
    *bits = bits_of(map, node) | bit;
    gki_map_put(cx, map, node, bits);
}

void gki_check_read_order(const gki_uses *uses, gk_node *forall) {
    order o = {0};
    uint64_t bit = 1;
    for (size_t i = 0; i < uses->count; i++) {
        const gki_use *use = &uses->items[i];
        if (!use->writes.count || !use->reads.count) continue;
        if (!bit) gki_fail(forall->cx, forall->span, "a forall can both read and write at most 64 arrays");
        for (size_t j = 0; j < use->reads.count; j++) add_bit(forall->cx, &o.reads, use->reads.items[j].place, bit);
        for (size_t j = 0; j < use->writes.count; j++) add_bit(forall->cx, &o.writes, use->writes.items[j].writer, bit);
        bit <<= 1;
    }
    if (bit != 1) follow(&o, forall->kids[1], 0);
}
