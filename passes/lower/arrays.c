/* Whole-array expressions get indices: an assignment becomes a forall, and a reduction's operand a generator. */
#include "passes/lower/passes.h"

typedef struct indexer {
    gki_lowering *l;
    bool on_host;
} indexer;

/* One whole-array expression, on its way to being one element. */
typedef struct shape {
    indexer *ix;
    const gki_type *type;
    gk_node *ranges;
    gki_nodes guards; /* that each operand has this shape */
} shape;

static gk_node *index_node(gk_node *node, void *data);

static shape open_shape(indexer *ix, const gki_type *type) {
    static const char *const STEMS[] = {"i", "j", "k"};
    gki_nodes ranges = {0};
    for (const gki_type *axis = type; gki_is_array(axis); axis = axis->element) {
        const char *name = gki_fresh(&ix->l->names, STEMS[ranges.count % GKI_COUNT(STEMS)]);
        gk_node *end = gki_is_unsigned(gki_promoted(axis->extent->type))
                           ? gki_convert(axis->extent, gki_scalar(GK_LONG))
                           : axis->extent;
        GKI_PUSH(ix->l->cx, &ranges, gki_range(name, NULL, end));
    }
    return (shape){ix, type, gki_list(ix->l->cx, &ranges)};
}

static void guard_extent(shape *s, const gk_node *array, gk_node *extent, gk_node *wanted) {
    gk_context *cx = array->cx;
    if (gki_equal(extent, wanted) || (gki_known(extent) && gki_known(wanted))) return;
    const gk_node *root = gki_root(array);
    gk_node *name = gki_string_literal(cx, root ? root->name : "the array");
    gk_node *guard = gki_builtin_call(cx, GKI_GUARD_EXTENT, GKI_KIDS(extent, wanted, name));
    guard->span = array->span;
    GKI_PUSH(cx, &s->guards, guard);
}

static bool is_stored(const gk_node *array) {
    return array->kind == GK_NAME || array->kind == GK_INDEX || gki_calls(array, GKI_FLAT) ||
           (array->kind == GK_FIELD && !gki_is_array(array->kids[0]->type));
}

static gk_node *element(shape *s, gk_node *node) {
    if (!node->type || !gki_is_array(node->type)) {
        bool on_host = s->ix->on_host;
        s->ix->on_host = false;
        node = index_node(node, s->ix);
        s->ix->on_host = on_host;
        return node;
    }
    if (is_stored(node)) {
        gk_node *place = index_node(node, s->ix);
        const gki_type *axis = node->type, *wanted = s->type;
        GKI_EACH (range, s->ranges) {
            guard_extent(s, node, axis->extent, wanted->extent);
            place = gki_index(place, gki_name(node->cx, range->name));
            place->flags = GKI_INSIDE;
            axis = axis->element;
            wanted = wanted->element;
        }
        return place;
    }
    gk_node *draft = gki_clone(node);
    for (size_t i = 0; i < node->count; i++) {
        bool whole = node->decl && gki_is_reference(node->decl->kids[GKI_PARAMETERS]->kids[i]->type);
        draft->kids[i] = whole ? index_node(node->kids[i], s->ix) : element(s, node->kids[i]);
    }
    return gki_rebuild(node, node->count, draft->kids);
}

/* The same reduction or scan over a generator. Any guards are left in `s`. */
static gk_node *with_generator(indexer *ix, gk_node *call, shape *s) {
    gk_node *terms = gki_last(call);
    if (call->count == 3) call = gki_with_kid(call, 1, index_node(call->kids[1], ix));
    if (terms->kind == GK_GENERATOR) return gki_with_kid(call, call->count - 1, index_node(terms, ix));
    *s = open_shape(ix, terms->type);
    gk_node *generator = gki_make(call->cx, GK_GENERATOR, GKI_KIDS(s->ranges, element(s, terms)));
    generator->type = terms->type;
    return gki_with_kid(call, call->count - 1, generator);
}

/* The host stops at a guard that fails. A device goes on, so there the reduction is skipped. */
static gk_node *index_reduction(indexer *ix, gk_node *call) {
    shape s = {0};
    gk_node *value = with_generator(ix, call, &s), *fits = NULL;
    if (call->op == GKI_ARGMIN || call->op == GKI_ARGMAX) value = gki_reduce_to_position(ix->l, value);
    if (ix->on_host) return gki_sequence(&s.guards, value, call->type);
    for (size_t i = 0; i < s.guards.count; i++) fits = gki_and(fits, s.guards.items[i]);
    return fits ? gki_convert(gki_select(fits, value, gki_zero(call->cx, call->type)), call->type) : value;
}

static gk_node *assign_braces(gk_node *target, const gki_type *type, const gk_node *braces, indexer *ix) {
    gki_nodes stores = {0};
    for (size_t i = 0; i < braces->count; i++) {
        gk_node *part = gki_index(target, gki_int(target->cx, (int64_t)i)), *value = braces->kids[i];
        gk_node *store = NULL;
        if (gki_is_array(type->element)) {
            store = assign_braces(part, type->element, value, ix);
        } else if (value->kind == GK_BRACES) {
            gk_node *name = gki_fresh_name(ix->l, "element");
            store = gki_make(target->cx, GK_BLOCK,
                             GKI_KIDS(gki_variable(target->cx, type->element, name->name, index_node(value, ix)),
                                      gki_assign(GKI_NO_OPERATOR, part, name)));
        } else if (!gki_known(value) || value->value.integer) {
            store = gki_assign(GKI_NO_OPERATOR, part, index_node(value, ix));
        }
        if (store) GKI_PUSH(target->cx, &stores, store);
    }
    return gki_list(target->cx, &stores);
}

/* A scan stays an assignment of a whole array, which its schedule turns into kernels. */
static gk_node *index_assignment(indexer *ix, gki_operator op, gk_node *target, gk_node *value) {
    gk_context *cx = target->cx;
    shape s = {0};
    gk_node *statement = NULL;
    if (gki_rule_of(value) == GKI_RULE_PREFIXES) {
        value = with_generator(ix, value, &s);
        guard_extent(&s, target, target->type->extent, gki_range_count(gki_last(value)->kids[0]->kids[0]));
        statement = gki_assign(op, index_node(target, ix), value);
    } else {
        s = open_shape(ix, target->type);
        gk_node *place = element(&s, target);
        statement = gki_make(cx, GK_FORALL, GKI_KIDS(s.ranges, gki_assign(op, place, element(&s, value))));
    }
    statement->span = target->span;
    return gki_make(cx, GK_LIST, GKI_KIDS(gki_list(cx, &s.guards), statement));
}

static gk_node *index_local_array(indexer *ix, gk_node *variable) {
    gk_context *cx = variable->cx;
    gk_node *value = variable->kids[1], *target = gki_reference(variable);
    bool listed = value->kind == GK_BRACES;
    gk_node *fill = index_assignment(ix, GKI_NO_OPERATOR, target,
                                     gki_present(value) && !listed ? value : gki_zero(cx, gki_leaf(variable->type)));
    return gki_make(cx, GK_LIST,
                    GKI_KIDS(gki_with_flags(gki_with_kid(variable, 1, gki_nothing(cx)), variable->flags & GKI_SPACED),
                             fill, listed ? assign_braces(target, variable->type, value, ix) : gki_nothing(cx)));
}

/* Two rows of one array differ somewhere. */
static gk_node *are_apart(const gk_node *a, const gk_node *b) {
    for (int rank = gki_rank(a->type); a->kind == GK_INDEX && rank < gki_rank(b->type); rank++) a = a->kids[0];
    for (int rank = gki_rank(b->type); b->kind == GK_INDEX && rank < gki_rank(a->type); rank++) b = b->kids[0];
    gk_node *apart = gki_literal(a->cx, GK_BOOL, gki_integer_value(a->kind == GK_FIELD && a->name != b->name));
    for (; a->kind == GK_INDEX && b->kind == GK_INDEX; a = a->kids[0], b = b->kids[0])
        apart = gki_binary(GKI_OR, gki_binary(GKI_NE, a->kids[1], b->kids[1]), apart);
    return apart;
}

/* An entry point's const arguments read as they were before the call, and its writable ones must not overlap. */
static gk_node *separate_arguments(indexer *ix, gk_node *source) {
    gk_context *cx = source->cx;
    const gk_node *parameters = source->decl->kids[GKI_PARAMETERS];
    gk_node *call = gki_map_kids(source, index_node, ix);
    gki_nodes statements = {0};
    for (size_t i = 0; i < call->count; i++)
        for (size_t j = 0; j < call->count; j++) {
            gk_node *argument = source->kids[i];
            if (i == j || !gki_is_array(argument->type) || !gki_is_array(source->kids[j]->type) ||
                !gki_writes_argument(source, j) || gki_root(argument) != gki_root(source->kids[j]))
                continue;
            if (gki_writes_through(parameters->kids[i])) {
                if (i < j)
                    GKI_PUSH(cx, &statements,
                             gki_assertion(are_apart(argument, source->kids[j]),
                                           "two arguments overlap, and both are written"));
                continue;
            }
            gk_node *copy = gki_variable(cx, argument->type, gki_fresh(&ix->l->names, "before"), argument);
            GKI_PUSH(cx, &statements, index_local_array(ix, copy));
            call = gki_with_kid(call, i, gki_name(cx, copy->name));
            break;
        }
    GKI_PUSH(cx, &statements, call);
    return statements.count > 1 ? gki_block(cx, &statements) : call;
}

/* An array that follows `unzeroed();` gets no fill. */
static gk_node *index_block(indexer *ix, gk_node *block) {
    gki_nodes statements = {0};
    bool is_unzeroed = false;
    GKI_EACH (statement, block) {
        bool is_bare =
            statement->kind == GK_VARIABLE && gki_is_array(statement->type) && !gki_present(statement->kids[1]);
        is_unzeroed = is_unzeroed && is_bare;
        GKI_PUSH(block->cx, &statements, is_unzeroed ? statement : index_node(statement, ix));
        is_unzeroed = gki_calls(statement, GKI_UNZEROED);
    }
    return gki_rebuild(block, statements.count, statements.items);
}

static gk_node *index_node(gk_node *node, void *data) {
    indexer *ix = data;
    bool on_host = ix->on_host;
    if (!on_host && node->kind != GK_PROGRAM && node->kind != GK_MODULE && !(node->effects & GKI_REDUCES)) return node;
    if (gki_rule_of(node) == GKI_RULE_REDUCTION) return index_reduction(ix, node);
    if (gki_calls(node, GKI_UNZEROED)) return gki_nothing(node->cx);
    if (on_host && node->kind == GK_BLOCK) return index_block(ix, node);
    if (on_host && node->kind == GK_VARIABLE && gki_is_array(node->type)) return index_local_array(ix, node);
    if (on_host && node->kind == GK_ASSIGN && gki_is_array(node->kids[0]->type))
        return index_assignment(ix, node->op, node->kids[0], node->kids[1]);
    if (node->kind == GK_CALL_OF && node->decl && gki_is_entry(node->decl)) return separate_arguments(ix, node);
    if (node->kind == GK_FORALL || node->kind == GK_GENERATOR) {
        node = gki_with_kid(node, 0, index_node(node->kids[0], ix));
        ix->on_host = false;
        node = gki_with_kid(node, 1, index_node(node->kids[1], ix));
    } else {
        ix->on_host = on_host || node->kind == GK_PROGRAM;
        node = gki_map_kids(node, index_node, ix);
    }
    ix->on_host = on_host;
    return node;
}

gk_node *gki_index_arrays(gki_lowering *l, gk_node *module) { return index_node(module, &(indexer){l, false}); }
