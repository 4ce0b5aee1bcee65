/* Sets of holes. */
#include "passes/lower/schedules/holes.h"

#include <string.h>

static gki_binding *find(const gki_holes *holes, const char *hole) {
    for (size_t i = 0; i < holes->bindings.count; i++)
        if (strcmp(holes->bindings.items[i].name, hole) == 0) return &holes->bindings.items[i];
    return NULL;
}

gk_node *gki_set_hole(gki_holes *holes, const char *hole, gk_node *value) {
    gki_binding *binding = find(holes, hole);
    if (binding)
        binding->value = value;
    else
        GKI_PUSH(holes->l->cx, &holes->bindings, (gki_binding){hole, value});
    return value;
}

gk_node *gki_set_number(gki_holes *holes, const char *hole, int64_t value) {
    return gki_set_hole(holes, hole, gki_int(holes->l->cx, value));
}

void gki_name_holes(gki_holes *holes, const char *const list[]) {
    for (; *list; list++) gki_set_hole(holes, *list, gki_fresh_name(holes->l, *list + 1));
}

gk_node *gki_hole(const gki_holes *holes, const char *hole) {
    const gki_binding *binding = find(holes, hole);
    if (!binding) gki_fail(holes->l->cx, (gki_span){0}, "nothing is given for the hole %s", hole);
    return binding->value;
}

gk_node *gki_fill(const gki_holes *holes, const char *name) {
    const gki_bindings *all = &holes->bindings;
    return holes->monoid ? gki_monoid_fragment(holes->monoid, holes->path, name, all->count, all->items)
                         : gki_fragment(holes->l->cx, holes->path, name, all->count, all->items);
}

void gki_fill_hole(gki_holes *holes, const char *hole) { gki_set_hole(holes, hole, gki_fill(holes, hole + 1)); }

void gki_name_holes_after(gki_holes *q, const char *prefix, const char *holes) {
    for (size_t length = 0; *holes; holes += length + (holes[length] == ' ')) {
        length = strcspn(holes, " ");
        const char *hole = gki_intern_bytes(q->l->cx, holes, length);
        gki_set_hole(q, hole, gki_fresh_name(q->l, gki_format(q->l->cx, "%s%s", prefix, hole + 1)));
    }
}

gki_holes gki_copy_holes(const gki_holes *q) {
    gki_holes inner = {q->l, q->path, q->monoid};
    for (size_t i = 0; i < q->bindings.count; i++)
        gki_set_hole(&inner, q->bindings.items[i].name, q->bindings.items[i].value);
    return inner;
}

static gki_bindings with_more(const gki_holes *q, size_t count, const gki_binding more[]) {
    gki_holes all = gki_copy_holes(q);
    for (size_t i = 0; i < count; i++)
        gki_set_hole(&all, more[i].name, more[i].value ? more[i].value : gki_make(q->l->cx, GK_LIST, 0, NULL));
    return all.bindings;
}

gk_node *gki_fill_with(const gki_holes *q, const char *name, size_t count, const gki_binding more[]) {
    gki_bindings all = with_more(q, count, more);
    return gki_fragment(q->l->cx, q->path, name, all.count, all.items);
}

gk_node *gki_quote(const gki_holes *q, const char *text, gki_syntax syntax, size_t count, const gki_binding more[]) {
    gki_bindings all = with_more(q, count, more);
    return gki_substitute(gki_pattern(q->l->cx, "<quotation>", text, syntax), all.count, all.items);
}
