/* Taking a forall apart for the schedules: its folds, its flat index and its own elements. */
#include "passes/lower/schedules/schedules.h"

typedef struct folding {
    gki_forall *forall;
    gki_nodes folds; /* the first for each target */
} folding;

static size_t position_of(const folding *f, const gk_node *fold) {
    size_t i = 0;
    while (i < f->folds.count && !gki_equal(f->folds.items[i]->kids[0], fold->kids[0])) i++;
    return i;
}

static bool find_folds(gk_node *node, void *data) {
    folding *f = data;
    if (node->kind == GKI_FOLD && position_of(f, node) == f->folds.count) GKI_PUSH(node->cx, &f->folds, node);
    return false;
}

static const char *field_name(gk_context *cx, size_t position) { return gki_format(cx, "part%zu", position); }

static gk_node *part_of(const folding *f, gk_node *whole, size_t position) {
    return f->folds.count == 1 ? whole : gki_field(whole, field_name(whole->cx, position));
}

static gk_node *update_total(gk_node *node, void *data) {
    const folding *f = data;
    if (node->kind != GKI_FOLD) return node;
    gki_monoid monoid = gki_monoid_of(node);
    return gki_accumulate(&monoid, part_of(f, f->forall->total, position_of(f, node)), node->kids[2]);
}

/* A struct with a field for each fold, and a function that combines two of them field by field. */
static gki_monoid joint_monoid(const folding *f) {
    gki_lowering *l = f->forall->l;
    gk_context *cx = l->cx;
    gki_nodes fields = {0}, identities = {0}, combined = {0};
    gk_node *a = gki_fresh_name(l, "a"), *b = gki_fresh_name(l, "b");
    gki_monoid joint = {.any_order = true};
    for (size_t i = 0; i < f->folds.count; i++) {
        gki_monoid own = gki_monoid_of(f->folds.items[i]);
        GKI_PUSH(
            cx, &fields,
            gki_variable(cx, own.type->scalar == GKI_ISIZE ? gki_scalar(GK_LONG) : own.type, field_name(cx, i), NULL));
        GKI_PUSH(cx, &identities, own.identity);
        GKI_PUSH(cx, &combined, gki_combine(&own, part_of(f, a, i), part_of(f, b, i)));
        joint.any_order = joint.any_order && own.any_order;
    }
    gk_node *record = gki_add_helper(l, gki_format(cx, "%s_parts", f->forall->total->name),
                                     gki_make(cx, GK_STRUCT, fields.count, fields.items));
    gk_node *function =
        gki_substitute(gki_template(cx, "passes/lower/monoid.gk", "join"),
                       GKI_BINDINGS({"$Parts", record}, {"$a", a}, {"$b", b}, {"$combined", gki_list(cx, &combined)}));
    gki_type *type = GKI_NEW(cx, gki_type, 1);
    *type = (gki_type){.name = record->name, .kind = GKI_RECORD};
    for (size_t i = 0; i < fields.count; i++) type->size += (fields.items[i]->type->size + 15) / 16 * 16;
    joint.type = type;
    joint.identity = gki_call(cx, record->name, identities.count, identities.items);
    joint.function = gki_add_helper(l, gki_format(cx, "join_%s", record->name), function)->name;
    return joint;
}

static void open_folds(gki_forall *forall) {
    gk_context *cx = forall->l->cx;
    folding f = {forall};
    gki_nodes stores = {0};
    gki_find(forall->body, find_folds, &f);
    if (!f.folds.count) return;
    forall->total = gki_fresh_name(forall->l, "running");
    forall->monoid = f.folds.count == 1 ? gki_monoid_of(f.folds.items[0]) : joint_monoid(&f);
    forall->body = gki_rewrite(forall->body, update_total, &f);
    for (size_t i = 0; i < f.folds.count; i++) {
        gk_node *fold = f.folds.items[i], *part = part_of(&f, forall->total, i);
        gki_monoid own = gki_monoid_of(fold);
        GKI_PUSH(cx, &stores,
                 fold->flags & GKI_FRESH ? gki_assign(GKI_NO_OPERATOR, fold->kids[0], part)
                                         : gki_accumulate(&own, fold->kids[0], part));
    }
    forall->store = gki_list(cx, &stores);
}

gki_forall gki_open_forall(gki_lowering *l, const gk_node *program, gk_node *source) {
    gk_node *body = source->kids[1];
    if (gki_jumps_out(body, GK_CONTINUE)) body = GKI_STATEMENTS(l->cx, "do $body; while (false);", {"$body", body});
    body =
        body->kind == GK_BLOCK ? gki_make(l->cx, GK_LIST, body->count, body->kids) : gki_make(l->cx, GK_LIST, 1, &body);
    gki_forall forall = {l, program, source, source->kids[0], body, gki_point_count(source->kids[0])};
    open_folds(&forall);
    return forall;
}

gk_node *gki_kernel_name(const gki_forall *forall, const char *role) {
    return gki_name(forall->l->cx, gki_format(forall->l->cx, "%s_%s", forall->program->name, role));
}

gk_node *gki_flat_index(const gki_forall *forall) {
    const gk_node *range = forall->ranges->kids[0];
    bool is_own = forall->ranges->count == 1 && !gki_present(range->kids[0]);
    return is_own ? gki_name(range->cx, range->name) : gki_fresh_name(forall->l, "point");
}

static bool declares_an_index(const gki_forall *forall, const gk_node *statements) {
    GKI_EACH (statement, statements)
        GKI_EACH (range, forall->ranges)
            if (statement->kind == GK_VARIABLE && statement->name == range->name) return true;
    return false;
}

gk_node *gki_with_indices(const gki_forall *forall, size_t count, gk_node *flat, gk_node *body) {
    gk_context *cx = forall->l->cx;
    /* A template's own variable may have the name of an index that it does not use. */
    gk_node *rest = flat, *statements = declares_an_index(forall, body) ? gki_make(cx, GK_BLOCK, GKI_KIDS(body)) : body;
    for (size_t i = count; i-- > 0;) {
        gk_node *range = forall->ranges->kids[i], *extent = gki_range_count(range);
        gk_node *value = i ? gki_binary(GKI_MOD, rest, extent) : rest;
        if (gki_present(range->kids[0])) value = gki_binary(GKI_ADD, range->kids[0], value);
        if (range->name != flat->name && gki_mentions(body, range->name))
            statements = gki_make(cx, GK_LIST, GKI_KIDS(gki_variable(cx, range->type, range->name, value), statements));
        rest = gki_binary(GKI_DIV, rest, extent);
    }
    return statements;
}

static bool varies(gk_node *node, void *forall) {
    const gk_node *decl = node->kind == GK_NAME ? node->decl : NULL;
    return node->op && node->kind == GK_INDEX ? true
                                              : decl && !gki_is_callable(decl) && !(decl->flags & GKI_GLOBAL) &&
                                                    decl->slot >= ((const gk_node *)forall)->slot;
}

gk_node *gki_own_element(const gki_forall *forall, const gk_node *access) {
    if (access->kind != GK_INDEX || !access->type || gki_is_array(access->type)) return NULL;
    for (size_t i = forall->ranges->count; i-- > 0; access = access->kids[0]) {
        const gk_node *range = forall->ranges->kids[i];
        if (!gki_is_op(access, GK_INDEX, 0) || access->kids[1]->decl != range || gki_present(range->kids[0]))
            return NULL;
        const gki_type *axis = access->kids[0]->type;
        if (!gki_is_array(axis) || (i > 0 && !(access->flags & GKI_INSIDE) && !gki_equal(axis->extent, range->kids[1])))
            return NULL;
    }
    const gk_node *root = gki_root(access);
    bool in_memory = root && !(root->flags & GKI_GLOBAL) && gki_is_array(root->type);
    return in_memory && !gki_find((gk_node *)access, varies, (void *)forall->source) ? (gk_node *)access : NULL;
}

typedef struct flattening {
    const gki_forall *forall;
    gk_node *flat;
} flattening;

static gk_node *flatten_access(gk_node *node, void *data) {
    const flattening *f = data;
    gk_node *array = gki_own_element(f->forall, node);
    if (!array) return gki_map_kids(node, flatten_access, data);
    return gki_index(gki_builtin_call(node->cx, GKI_FLAT, 1, &array), f->flat);
}

gk_node *gki_flatten_accesses(const gki_forall *forall, gk_node *body, gk_node *flat) {
    return forall->ranges->count == 1 ? body : flatten_access(body, &(flattening){forall, flat});
}
