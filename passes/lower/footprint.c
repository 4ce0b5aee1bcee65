/* Finding what code reads and writes. */
#include "passes/lower/footprint.h"
#include "passes/check/check.h"

enum { READ = 1, WRITTEN = 2 };

typedef struct tracer {
    gki_footprint footprint;
    const gk_node *top;
    gki_map inner; /* the names that are in scope and were declared inside */
    GKI_ARRAY(const char *) declared;
} tracer;

static void note(tracer *t, const gk_node *name, unsigned how) {
    gki_footprint *f = &t->footprint;
    if (gki_map_get(&t->inner, name->name)) return;
    if (!gki_touches(f, name->name)) GKI_PUSH(name->cx, &f->names, name->name);
    if (how & READ) gki_map_put(name->cx, &f->read, name->name, name);
    if (how & WRITTEN) gki_map_put(name->cx, &f->written, name->name, name);
}

static unsigned use_of_kid(const gk_node *node, size_t index, unsigned how) {
    const gk_node *kid = node->kids[index];
    if (node->kind == GK_ASSIGN && index == 0) return node->op ? READ | WRITTEN : WRITTEN;
    if (node->kind == GKI_FOLD && index == 0) return READ | WRITTEN;
    if (node->kind == GK_INDEX || node->kind == GK_FIELD || gki_calls(node, GKI_FLAT)) return index ? READ : how;
    if (gki_is_op(node, GK_UNARY, GKI_ADDRESS)) return READ | WRITTEN;
    if (node->kind == GK_CALL_OF) return gki_writes_argument(node, index) ? READ | WRITTEN : READ;
    /* Anything can be done later through a pointer. */
    return kid->kind != GK_GENERATOR && kid->type && gki_is_reference(kid->type) ? READ | WRITTEN : READ;
}

static void trace(tracer *t, const gk_node *node, unsigned how) {
    size_t outer = t->declared.count;
    if (node->kind == GK_NAME) note(t, node, how);
    for (size_t i = 0; i < node->count; i++) trace(t, node->kids[i], use_of_kid(node, i, how));
    if (node->kind == GK_VARIABLE && node == t->top) {
        note(t, node, WRITTEN);
    } else if (node->kind == GK_VARIABLE || node->kind == GK_RANGE) {
        if (!gki_map_get(&t->inner, node->name)) GKI_PUSH(node->cx, &t->declared, node->name);
        gki_map_put(node->cx, &t->inner, node->name, node);
    } else if (node->kind != GK_LIST && node->kind != GK_INDEX_BLOCK) {
        while (t->declared.count > outer)
            gki_map_put(node->cx, &t->inner, t->declared.items[--t->declared.count], NULL);
    }
}

gki_footprint gki_footprint_of(gk_node *code) {
    tracer t = {.top = code};
    trace(&t, code, READ);
    return t.footprint;
}

bool gki_disturbs(const gki_footprint *writer, const gki_footprint *other) {
    const gki_footprint *fewer = writer->names.count < other->names.count ? writer : other;
    for (size_t i = 0; i < fewer->names.count; i++)
        if (gki_writes(writer, fewer->names.items[i]) && gki_touches(other, fewer->names.items[i])) return true;
    return false;
}

const char *gki_base_name(const gk_node *place) {
    while (place->kind == GK_INDEX || place->kind == GK_FIELD) place = place->kids[0];
    return place->kind == GK_NAME ? place->name : NULL;
}

bool gki_same_place(const gk_node *a, const gk_node *b) {
    if (a->kind != GK_INDEX || b->kind != GK_INDEX) return gki_equal(a, b);
    return a->op == b->op && gki_equal(a->kids[1], b->kids[1]) && gki_same_place(a->kids[0], b->kids[0]);
}

bool gki_only_through(const gk_node *code, const gk_node *place) {
    if (gki_same_place(code, place)) return true;
    if (code->kind == GK_NAME || gki_is_op(code, GK_UNARY, GKI_ADDRESS) || gki_calls(code, GKI_FLAT))
        return !gki_mentions((gk_node *)code, gki_base_name(place));
    GKI_EACH (kid, code)
        if (!gki_only_through(kid, place)) return false;
    return true;
}
