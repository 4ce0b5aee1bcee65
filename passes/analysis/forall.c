/* Gathering a forall's accesses, and deciding from them how each outer array is shared. */
#include "passes/analysis/forall.h"
#include "passes/check/check.h"

/* Past this many writes to one array, pairs are no longer compared, so that time stays linear. */
enum { MAX_COMPARED = 128 };

typedef struct analysis {
    gki_walk walk;
    gk_node *forall;
    gki_uses uses;
    gki_map positions;  /* each declaration's place in `uses` */
    gki_map conditions; /* each writer's enclosing conditions, as a list */
    gki_nodes enclosing;
} analysis;

static gki_use *use_of(analysis *a, gk_node *decl) {
    size_t *position = gki_map_get(&a->positions, decl);
    if (!position) {
        position = GKI_NEW(a->walk.cx, size_t, 1);
        *position = a->uses.count;
        gki_map_put(a->walk.cx, &a->positions, decl, position);
        GKI_PUSH(a->walk.cx, &a->uses, (gki_use){.decl = decl});
    }
    return &a->uses.items[*position];
}

/* Visits the subscripts of a place from its root outward. False once they no longer say which element it is. */
static bool read_subscripts(analysis *a, gk_node *place, gki_access *access) {
    if (place->kind == GK_NAME) return true;
    if (place->kind == GK_BINARY) {
        bool left = gki_is_reference(place->kids[0]->type);
        read_subscripts(a, place->kids[!left], access);
        a->walk.visit(&a->walk, place->kids[left]);
        access->rank = 0;
        return false;
    }
    bool leading = read_subscripts(a, place->kids[0], access);
    if (gki_calls(place, GKI_FLAT)) {
        access->is_flat = access->is_flat || !access->rank;
        return leading && !access->rank;
    }
    /* Through a pointer, a function can read any element. What it writes is taken to be the one that it was given. */
    if (gki_is_op(place, GK_UNARY, GKI_ADDRESS) && !access->writer) access->rank = 0;
    /* Subscripts go on past a field. Places in different fields never meet, whatever their subscripts suggest. */
    if (place->kind != GK_INDEX) return leading && place->kind == GK_FIELD;
    a->walk.visit(&a->walk, place->kids[1]);
    leading = leading && access->rank < GKI_MAX_RANK;
    bool moves = place->op >= GK_CLAMP && place->op <= GK_MIRROR;
    if (leading) access->subscripts[access->rank++] = moves ? NULL : gki_poly_of(&a->walk, place->kids[1]);
    return leading;
}

static bool record(analysis *a, gk_node *place, gk_node *writer) {
    gk_node *root = gki_root(place);
    if (!root || gki_is_callable(root) || root->flags & GKI_GLOBAL || !gki_is_outer(&a->walk, root)) return false;
    gki_access access = {place, writer, a->walk.path.facts};
    read_subscripts(a, place, &access);
    gki_use *use = use_of(a, root);
    if (writer) {
        GKI_PUSH(a->walk.cx, &use->writes, access);
        gki_map_put(a->walk.cx, &a->conditions, writer, gki_list(a->walk.cx, &a->enclosing));
    } else {
        GKI_PUSH(a->walk.cx, &use->reads, access);
    }
    return true;
}

static gk_node *gather(gki_walk *walk, gk_node *node) {
    analysis *a = walk->data;
    if (!walk->region) return gki_walk_kids(walk, node);
    if (node->kind == GK_ASSIGN || (node->kind == GK_CALL_OF && node->effects & GKI_WRITES)) {
        for (size_t i = 0; i < node->count; i++) {
            bool written = node->kind == GK_ASSIGN ? i == 0 : gki_writes_argument(node, i);
            if (!written || !record(a, node->kids[i], node)) gather(walk, node->kids[i]);
        }
    } else if (node->kind == GKI_FOLD) {
        gather(walk, node->kids[2]);
    } else if (node->kind == GK_IF || node->kind == GK_WHILE) {
        GKI_PUSH(walk->cx, &a->enclosing, node->kids[0]);
        gki_walk_kids(walk, node);
        a->enclosing.count--;
    } else if (node->kind < GK_NAME || !record(a, node, NULL)) {
        gki_walk_kids(walk, node);
    }
    return node;
}

static bool all_apart(const analysis *a, const gki_use *use, gk_node **requirement) {
    const gki_access *writes = use->writes.items;
    for (size_t i = 0; i < use->writes.count; i++)
        for (size_t j = 0; j <= i; j++)
            if (i >= MAX_COMPARED || !gki_never_meet(&a->walk, a->forall->kids[0], &writes[i], &writes[j], requirement))
                return false;
    return true;
}

/* The operator by which a write combines with others, GKI_NO_OPERATOR for `=`, or GKI_OPERATOR_COUNT if it cannot. */
static gki_operator kind_of(const gki_access *write) {
    const gk_node *writer = write->writer;
    if (writer->kind != GK_ASSIGN) return GKI_OPERATOR_COUNT;
    if (writer->op == GKI_ADD || writer->op == GKI_SUB)
        return write->place->type->scalar == GK_BOOL ? GKI_OPERATOR_COUNT : GKI_ADD;
    return !writer->op || (writer->op >= GKI_BIT_OR && writer->op <= GKI_BIT_AND) ? writer->op : GKI_OPERATOR_COUNT;
}

typedef struct dependence {
    const gki_use *use;
    const gki_access *write;
    gki_map followed;
} dependence;

static bool same_subscripts(const gki_access *a, const gki_access *b) {
    for (int axis = 0; axis < a->rank && axis < b->rank; axis++)
        if (a->subscripts[axis] != b->subscripts[axis]) return gki_equal(a->place, b->place);
    return a->rank == b->rank;
}

/* Whether an expression reads the element that is being written, directly or through a local's initialiser. */
static bool reads_same_element(gk_node *node, void *data) {
    dependence *d = data;
    for (size_t i = 0; node->kind != GK_NAME && gki_root(node) == d->use->decl && i < d->use->reads.count; i++)
        if (d->use->reads.items[i].place == node && same_subscripts(&d->use->reads.items[i], d->write)) return true;
    gk_node *decl = node->kind == GK_NAME ? node->decl : NULL;
    if (!decl || decl->kind != GK_VARIABLE || gki_map_get(&d->followed, decl) || d->followed.count > MAX_COMPARED)
        return false;
    gki_map_put(node->cx, &d->followed, decl, decl);
    return gki_find(decl->kids[1], reads_same_element, d) != NULL;
}

static bool loses_updates(const analysis *a, const gki_use *use, const gki_access *write) {
    dependence d = {use, write};
    if (!use->reads.count || gki_never_meet(&a->walk, a->forall->kids[0], write, write, NULL)) return false;
    return gki_find(write->writer->kids[1], reads_same_element, &d) ||
           gki_find(gki_map_get(&a->conditions, write->writer), reads_same_element, &d);
}

/* The write that keeps colliding writes from having a meaning, with the reason; or NULL. */
static const gki_access *find_offence(const analysis *a, const gki_use *use, const char **reason) {
    for (size_t i = 0; i < use->writes.count; i++) {
        const gki_access *write = &use->writes.items[i];
        gki_operator kind = kind_of(write);
        *reason = NULL;
        if (kind == GKI_OPERATOR_COUNT)
            *reason = "only += -= |= &= ^= ++ and -- combine across iterations";
        else if (kind != kind_of(&use->writes.items[0]))
            *reason = "they mix kinds of assignment, whose order would matter; use one forall for each kind";
        else if (!kind && !gki_is_array(use->decl->type))
            *reason = "use += and its kin, or a reduction such as max(x[i] for i < n)";
        else if (!kind && loses_updates(a, use, write))
            *reason = "this reads the element that it assigns, so updates would be lost; use += and its kin";
        if (*reason) return write;
    }
    return NULL;
}

static bool is_inner(gk_node *node, void *forall) {
    return node->kind == GK_NAME && node->decl && !(node->decl->flags & GKI_GLOBAL) &&
           node->decl->slot >= ((const gk_node *)forall)->slot;
}

/* Whether a place is the same in every iteration, with no guard of its own, so that it can be written once after. */
static bool is_fixed(const analysis *a, const gk_node *place) {
    if (place->kind == GK_INDEX &&
        (place->op || place->kids[1]->effects || gki_find(place->kids[1], is_inner, a->forall)))
        return false;
    return !place->count || is_fixed(a, place->kids[0]);
}

static void classify(const analysis *a, gki_use *use) {
    const char *reason = NULL;
    bool is_array = gki_is_array(use->decl->type);
    use->sharing = GKI_OWNED;
    if (is_array && all_apart(a, use, NULL)) return;
    const gki_access *offence = find_offence(a, use, &reason);
    if (!offence) {
        use->sharing = kind_of(&use->writes.items[0]) ? GKI_GATHERED : GKI_SCATTERED;
        for (size_t i = 0; i < use->writes.count && use->sharing == GKI_GATHERED; i++)
            if (!is_fixed(a, use->writes.items[i].place)) use->sharing = GKI_COMBINED;
    } else if (!is_array || !all_apart(a, use, &use->requirement)) {
        gki_report(a->walk.cx, offence->writer->span, "several iterations may write %s'%s' at once",
                   is_array ? "one element of " : "", use->decl->name);
        gki_hint("%s", reason);
    }
}

static bool needs_snapshot(const analysis *a, const gki_use *use) {
    gk_node *assumed = NULL;
    for (size_t i = 0; i < use->reads.count; i++)
        for (size_t j = 0; j < use->writes.count; j++) {
            const gki_access *read = &use->reads.items[i], *write = &use->writes.items[j];
            bool covered = use->requirement && same_subscripts(read, write);
            if (j >= MAX_COMPARED ||
                !gki_never_meet(&a->walk, a->forall->kids[0], read, write, covered ? &assumed : NULL))
                return true;
        }
    return false;
}

static bool is_atomic(gk_node *node, void *data) {
    (void)data;
    return node->kind == GK_CALL_OF && (node->decl ? node->decl->effects : gki_builtins[node->op].effects) & GKI_ATOMIC;
}

gki_uses gki_analyse_forall(gki_walk *walk, gk_node *forall) {
    analysis a = {.walk = *walk, .forall = forall};
    a.walk.visit = gather;
    a.walk.data = &a;
    gki_walk_kids(&a.walk, forall);
    for (size_t i = 0; i < a.uses.count; i++) {
        gki_use *use = &a.uses.items[i];
        if (!use->writes.items) continue;
        classify(&a, use);
        use->needs_snapshot = use->sharing != GKI_GATHERED && needs_snapshot(&a, use);
    }
    walk->values = a.walk.values;
    walk->atoms = a.walk.atoms;
    return a.uses;
}

static gk_node *check_forall(gki_walk *walk, gk_node *node) {
    if (node->kind != GK_FORALL) return node->effects & GKI_PARALLEL ? gki_walk_kids(walk, node) : node;
    const gk_node *atomic = node->effects & GKI_ATOMIC ? gki_find(node, is_atomic, NULL) : NULL;
    if (atomic) {
        gki_report(walk->cx, atomic->span, "a forall has no atomics");
        gki_hint("+= and its kin already combine across iterations; for the old value, write a kernel");
        return node;
    }
    int mistakes = walk->cx->mistakes;
    gki_uses uses = gki_analyse_forall(walk, node);
    if (walk->cx->mistakes == mistakes) gki_check_read_order(&uses, node);
    return node;
}

void gki_check_foralls(gk_node *program) {
    if (gki_contains_kind(program, GK_FORALL))
        check_forall(&(gki_walk){.cx = program->cx, .visit = check_forall}, program);
}
