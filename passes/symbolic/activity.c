/* Which values follow the variable of a diff. One walk goes from its declaration to the diff, in the order of
 * execution, and round each loop on the way until it learns nothing new. */
#include "passes/symbolic/diff.h"

typedef struct walker {
    gki_activity *a;
    gk_context *cx;
    gki_map opaque;     /* active variables that changed in a way that no tangent can mirror */
    gki_map influenced; /* variables that follow x in any way */
    gki_map earlier;    /* diffs that are expanded before this one */
    gki_nodes stores;
    const gk_node *forall; /* the one that this code is in */
    bool x_in_forall;
    bool started, passed, grew;
    bool in_memory; /* something active has an address */
    bool escaped;   /* anything that has an address may be active */
    bool steered;   /* whether this code runs follows x */
    bool jumped;    /* such code has held a jump */
    int loops;      /* around this code, and entered since x */
} walker;

bool gki_has_tangent(const gki_type *type) {
    type = gki_leaf(gki_is_pointer(type) ? type->element : type);
    return type->kind == GKI_RECORD || (gki_is_number(type) && gki_is_floating(type));
}

static void add(walker *w, gki_map *set, const gk_node *node) {
    if (gki_map_get(set, node)) return;
    gki_map_put(w->cx, set, node, node);
    w->grew = true;
}

static void raise_flag(walker *w, bool *flag) {
    w->grew = w->grew || !*flag;
    *flag = true;
}

static bool has_address(const gk_node *decl) { return gki_is_reference(decl->type) || decl->flags & GKI_ADDRESSED; }

static bool is_alias(const gk_node *decl) {
    return gki_is_pointer(decl->type) && (decl->kind == GK_VARIABLE || decl->flags & GKI_ASSIGNED);
}

static bool is_influenced(gk_node *node, void *data) {
    const walker *w = data;
    return node->kind == GK_NAME && node->decl && gki_map_get(&w->influenced, node->decl);
}

static bool follows_x(walker *w, gk_node *node) { return gki_find(node, is_influenced, w) != NULL; }

static void store(walker *w, const gk_node *root, bool is_active, bool is_mirrored) {
    if (!root || is_alias(root)) {
        if (is_active || w->in_memory) raise_flag(w, &w->escaped);
        return;
    }
    bool is_outer = w->forall && root->slot < w->forall->slot;
    /* A forall reads what was there before it. */
    if ((is_outer && w->x_in_forall) || !gki_has_tangent(root->type)) return;
    if (!is_active && (is_mirrored || !gki_map_get(&w->a->active, root))) return;
    add(w, &w->a->active, root);
    if (has_address(root)) raise_flag(w, &w->in_memory);
    if (!is_mirrored || root->flags & GKI_SHARED || (root->kind == GK_PARAMETER && gki_is_reference(root->type)))
        add(w, &w->opaque, root);
}

static bool mark_name(walker *w, const gk_node *name) {
    const gk_node *decl = name->decl;
    if (!decl || !gki_declares_variable(decl) || decl->flags & GKI_GLOBAL) return false;
    bool is_hidden =
        gki_map_get(&w->opaque, decl) || (w->escaped && has_address(decl)) || (w->in_memory && is_alias(decl));
    if (is_hidden) add(w, &w->a->hidden, name);
    return is_hidden || gki_map_get(&w->a->active, decl);
}

/* Marks what is active in an expression, and gives whether the whole is. */
static bool mark(walker *w, gk_node *node) {
    bool is_active = node->kind == GK_NAME && mark_name(w, node), is_diff = gki_calls(node, GKI_DIFF);
    for (size_t i = 0; i < node->count - is_diff; i++) {
        bool counts = node->kind == GK_SELECT ? i > 0 : node->kind != GK_INDEX || i == 0;
        is_active = (mark(w, node->kids[i]) && counts) || is_active;
    }
    for (size_t i = 0; node->kind == GK_CALL_OF && i < node->count; i++) {
        if (!gki_writes_argument(node, i)) continue;
        const gk_node *root = gki_root(node->kids[i]);
        store(w, root, is_active, false);
        if (root && follows_x(w, node)) add(w, &w->influenced, root);
    }
    if (node == w->a->call) {
        w->passed = true;
        w->a->depends = w->a->depends || follows_x(w, node->kids[0]) || is_active;
    }
    if (is_diff && (!w->passed || gki_map_get(&w->earlier, node)))
        add(w, &w->earlier, node);
    else if (is_diff)
        add(w, &w->a->hidden, node);
    if (!is_active || !node->type || !gki_has_tangent(node->type)) return false;
    add(w, &w->a->active, node);
    return true;
}

static bool has_ended(const walker *w) { return w->passed && !w->loops; }

static void walk_store(walker *w, gk_node *node) {
    gk_node *root = node->kind == GK_VARIABLE ? node : node->kind == GK_ASSIGN ? gki_root(node->kids[0]) : NULL;
    bool is_active = mark(w, gki_last(node)), scales = node->op == GKI_MUL || node->op == GKI_DIV;
    if (node->kind == GK_ASSIGN) is_active = (mark(w, node->kids[0]) && scales) || is_active;
    if (has_ended(w)) return;
    if (!gki_map_get(&w->a->stores, node)) GKI_PUSH(w->cx, &w->stores, node);
    add(w, &w->a->stores, node);
    if (node->kind == GK_RETURN) return;
    if (root && (w->steered || w->jumped || follows_x(w, node))) add(w, &w->influenced, root);
    /* Setting a pointer writes nothing through it. */
    if (gki_is_pointer((node->kind == GK_VARIABLE ? node : node->kids[0])->type)) return;
    store(w, root, is_active, !(scales && root && w->forall && root->slot < w->forall->slot));
}

static void walk(walker *w, gk_node *node);

static void walk_loop(walker *w, gk_node *loop) {
    if (loop->kind == GK_FOR) walk(w, loop->kids[0]);
    if (has_ended(w)) return;
    const gk_node *outer = w->forall;
    gk_node *head = loop->kids[loop->kind == GK_WHILE || loop->kind == GK_FORALL ? 0 : 1];
    bool repeats = w->started && loop->kind != GK_FORALL, steered = w->steered, grew = w->grew;
    if (loop->kind == GK_FORALL) w->forall = loop;
    w->loops += repeats;
    do {
        w->grew = false;
        w->steered = steered || follows_x(w, head);
        if (loop->kind != GK_DO) walk(w, head);
        walk(w, loop->kind == GK_DO ? loop->kids[0] : gki_last(loop));
        if (loop->kind == GK_FOR || loop->kind == GK_DO) walk(w, loop->kind == GK_FOR ? loop->kids[2] : head);
        grew = grew || w->grew;
    } while (repeats && w->grew);
    w->loops -= repeats;
    w->grew = grew;
    w->steered = steered;
    w->forall = outer;
}

static void start(walker *w, const gk_node *variable) {
    w->started = true;
    w->x_in_forall = w->forall != NULL;
    w->in_memory = w->in_memory || has_address(variable);
    add(w, &w->a->active, variable);
    add(w, &w->influenced, variable);
}

static void walk(walker *w, gk_node *node) {
    if (has_ended(w)) return;
    if (node == w->a->by) {
        start(w, node);
    } else if (node->kind == GK_BLOCK || node->kind == GK_LIST) {
        GKI_EACH (kid, node) walk(w, kid);
    } else if (node->kind >= GK_FOR && node->kind <= GK_FORALL) {
        walk_loop(w, node);
    } else if (node->kind == GK_IF) {
        bool steered = w->steered;
        walk(w, node->kids[0]);
        w->steered = steered || follows_x(w, node->kids[0]);
        walk(w, node->kids[1]);
        walk(w, node->kids[2]);
        w->steered = steered;
    } else if (node->kind == GK_BREAK || node->kind == GK_CONTINUE) {
        if (w->steered) raise_flag(w, &w->jumped);
    } else if (w->started && (node->kind == GK_VARIABLE || node->kind == GK_ASSIGN || node->kind == GK_RETURN)) {
        if (node->kind == GK_VARIABLE) mark(w, node->kids[0]);
        walk_store(w, node);
    } else if (w->started) {
        mark(w, node);
    }
}

static void need(walker *w, gki_map *needed, const gk_node *node) {
    if (!gki_map_get(&w->a->active, node)) return;
    if (node->kind == GK_NAME && node->decl != w->a->by && !gki_map_get(needed, node->decl)) {
        add(w, needed, node->decl);
        GKI_PUSH(w->cx, &w->a->needed, node->decl);
    }
    for (size_t i = node->kind == GK_SELECT; i < node->count; i++) need(w, needed, node->kids[i]);
}

void gki_find_activity(gki_activity *activity, gk_node *callable) {
    walker w = {activity, callable->cx};
    GKI_EACH (parameter, callable->kids[GKI_PARAMETERS])
        if (parameter == activity->by || gki_map_get(&activity->active, parameter)) start(&w, parameter);
    walk(&w, callable->kids[GKI_BODY]);

    /* Backwards now, from what is differentiated to what it is made from. */
    gki_map needed = {0};
    if (activity->call) need(&w, &needed, activity->call->kids[0]);
    do {
        w.grew = false;
        for (size_t i = w.stores.count; i-- > 0;) {
            const gk_node *node = w.stores.items[i];
            if (node->kind == GK_RETURN
                    ? !activity->call
                    : gki_map_get(&needed, node->kind == GK_ASSIGN ? gki_root(node->kids[0]) : node) != NULL)
                need(&w, &needed, gki_last(node));
        }
    } while (w.grew);
}
