/* Making nodes. Everything goes through gki_rebuild, which keeps each node's summary of its subtree. */
#include "ast/node.h"
#include "support/text.h"

#include <string.h>

static bool splices(int kind) {
    return kind == GK_LIST || kind == GK_BLOCK || kind == GK_MODULE || kind == GK_IMPORT || kind == GK_STRUCT ||
           kind == GK_CALL_OF || kind == GK_BRACES || kind == GKI_SEQUENCE;
}

/* Whether a child is the one statement that a branch or a loop controls. */
static bool is_body(int kind, size_t index) {
    switch (kind) {
    case GK_IF: return index > 0;
    case GK_FOR: return index == 3;
    case GK_WHILE:
    case GK_FORALL: return index == 1;
    case GK_DO: return index == 0;
    default: return false;
    }
}

static gk_node *as_body(const gk_node *parent, size_t index, gk_node *statement) {
    int kind = statement->kind;
    if (kind == GK_LIST && statement->count == 1) return as_body(parent, index, statement->kids[0]);
    if (kind == GK_NOTHING && parent->kind == GK_IF && index == 2) return statement;
    bool alone = kind != GK_LIST && kind != GK_NOTHING && kind != GK_VARIABLE && kind != GK_COMMENT;
    return alone ? statement : gki_make(parent->cx, GK_BLOCK, 1, &statement);
}

/* A callee's writes count only if they reach its caller's memory. */
static unsigned callee_effects(const gk_node *callee) {
    unsigned effects = callee->effects & ~(unsigned)(GKI_REDUCES | GKI_SEQUENCED | GKI_WRITES);
    GKI_EACH (parameter, callee->kids[GKI_PARAMETERS])
        if (gki_writes_through(parameter)) effects |= GKI_WRITES;
    return effects | (gki_is_entry(callee) ? GKI_PARALLEL : 0);
}

static unsigned own_effects(const gk_node *node) {
    switch (node->kind) {
    case GK_CALL_OF:
    case GK_NAME:
        if (node->decl && gki_is_callable(node->decl)) return callee_effects(node->decl);
        return node->kind == GK_CALL_OF ? gki_builtins[node->op].effects : 0;
    case GK_FORALL:
    case GK_KERNEL: return GKI_PARALLEL;
    case GK_FOR:
    case GK_WHILE:
    case GK_DO: return GKI_LOOPS;
    case GK_INDEX: return GKI_INDEXES | (node->op == GKI_GUARDED ? GKI_FAULTS : 0);
    case GK_UNARY: return node->op == GKI_DEREF ? GKI_INDEXES : 0;
    case GKI_SEQUENCE: return GKI_SEQUENCED;
    default: return 0;
    }
}

gk_node *gki_seal(gk_node *node) {
    unsigned depth = 0, effects = own_effects(node);
    size_t size = 1;
    for (size_t i = 0; i < node->count; i++) {
        const gk_node *kid = node->kids[i];
        /* A branch or a loop and its braces are one level to a reader. */
        unsigned below = kid->depth - (kid->kind == GK_BLOCK && is_body(node->kind, i));
        if (below > depth) depth = below;
        effects |= kid->effects;
        size += kid->size;
    }
    if (depth >= GKI_MAX_DEPTH) gki_fail(node->cx, node->span, "this is nested too deeply to compile");
    if (size > GKI_MAX_NODES) gki_fail(node->cx, node->span, "the tree has grown past %d nodes", GKI_MAX_NODES);
    node->depth = (uint16_t)(depth + (node->kind != GK_LIST));
    node->effects = (uint16_t)effects;
    node->size = (uint32_t)size;
    return node;
}

gk_node *gki_rebuild(const gk_node *model, size_t count, gk_node *const kids[]) {
    bool splicing = splices(model->kind);
    size_t room = count;
    for (size_t i = 0; splicing && i < count; i++)
        if (kids[i]->kind == GK_LIST) room += kids[i]->count;
    gk_node *node = gki_allocate(model->cx, sizeof *node + room * sizeof(gk_node *));
    *node = *model;
    node->count = 0;
    node->flags &= ~(uint32_t)(GKI_CHECKED | (node->kind == GK_LITERAL ? 0 : GKI_KNOWN));
    for (size_t i = 0; i < count; i++) {
        if (splicing && kids[i]->kind == GK_LIST) {
            GKI_EACH (item, kids[i]) node->kids[node->count++] = item;
        } else if (!splicing || gki_present(kids[i])) {
            node->kids[node->count++] = is_body(node->kind, i) ? as_body(node, i, kids[i]) : kids[i];
        }
    }
    return gki_seal(node);
}

gk_node *gki_make_named(gk_context *cx, int kind, const char *name, size_t count, gk_node *const kids[]) {
    gk_node model = {.cx = cx, .kind = (uint8_t)kind, .name = name ? gki_intern(cx, name) : NULL};
    for (size_t i = 0; i < count && !model.span.begin; i++) model.span = kids[i]->span;
    return gki_rebuild(&model, count, kids);
}

gk_node *gki_make(gk_context *cx, int kind, size_t count, gk_node *const kids[]) {
    return gki_make_named(cx, kind, NULL, count, kids);
}

gk_node *gki_clone(const gk_node *node) {
    size_t bytes = sizeof *node + node->count * sizeof(gk_node *);
    return memcpy(gki_allocate(node->cx, bytes), node, bytes);
}

gk_node *gki_with_kid(gk_node *node, size_t index, gk_node *kid) {
    if (node->kids[index] == kid) return node;
    gk_node *draft = gki_clone(node);
    draft->kids[index] = kid;
    return gki_rebuild(node, node->count, draft->kids);
}

gk_node *gki_with_name(gk_node *node, const char *name) {
    if (node->name == name) return node;
    node = gki_clone(node);
    node->name = name;
    return node;
}

gk_node *gki_with_flags(const gk_node *node, uint32_t flags) {
    gk_node *copy = gki_clone(node);
    copy->flags = flags;
    return copy;
}

static gk_node *with_op(gk_node *node, unsigned op) {
    node->op = (uint8_t)op;
    return gki_seal(node);
}

gk_node *gki_nothing(gk_context *cx) { return gki_make(cx, GK_NOTHING, 0, NULL); }

gk_node *gki_list(gk_context *cx, const gki_nodes *items) { return gki_make(cx, GK_LIST, items->count, items->items); }

gk_node *gki_block(gk_context *cx, const gki_nodes *statements) {
    return gki_make(cx, GK_BLOCK, statements->count, statements->items);
}

gk_node *gki_name(gk_context *cx, const char *name) { return gki_make_named(cx, GK_NAME, name, 0, NULL); }

gk_node *gki_reference(gk_node *decl) {
    gk_node model = {.cx = decl->cx, .kind = GK_NAME, .name = decl->name, .decl = decl, .type = decl->type};
    model.span = decl->span;
    return gki_rebuild(&model, 0, NULL);
}

gk_node *gki_literal(gk_context *cx, gk_type scalar, gki_value value) {
    gk_node *node = with_op(gki_make(cx, GK_LITERAL, 0, NULL), scalar);
    node->value = value;
    node->type = gki_scalar(scalar);
    node->flags = GKI_KNOWN;
    return node;
}

gk_node *gki_int(gk_context *cx, int64_t value) {
    return gki_literal(cx, value == (int32_t)value ? GK_INT : GK_LONG, gki_integer_value(value));
}

gk_node *gki_string_literal(gk_context *cx, const char *text) { return gki_make_named(cx, GK_STRING, text, 0, NULL); }

gk_node *gki_unary(gki_operator op, gk_node *operand) {
    return with_op(gki_make(operand->cx, GK_UNARY, 1, &operand), op);
}

gk_node *gki_binary(gki_operator op, gk_node *left, gk_node *right) {
    return with_op(gki_make(left->cx, GK_BINARY, GKI_KIDS(left, right)), op);
}

gk_node *gki_and(gk_node *a, gk_node *b) { return a && b ? gki_binary(GKI_AND, a, b) : a ? a : b; }

gk_node *gki_select(gk_node *condition, gk_node *then, gk_node *otherwise) {
    return gki_make(condition->cx, GK_SELECT, GKI_KIDS(condition, then, otherwise));
}

gk_node *gki_index(gk_node *array, gk_node *index) {
    gk_node *node = gki_make(array->cx, GK_INDEX, GKI_KIDS(array, index));
    node->type = array->type ? array->type->element : NULL;
    return node;
}

gk_node *gki_field(gk_node *whole, const char *name) { return gki_make_named(whole->cx, GK_FIELD, name, 1, &whole); }

gk_node *gki_call(gk_context *cx, const char *name, size_t count, gk_node *const arguments[]) {
    return gki_make_named(cx, GK_CALL_OF, name, count, arguments);
}

gk_node *gki_builtin_call(gk_context *cx, gki_builtin builtin, size_t count, gk_node *const arguments[]) {
    return with_op(gki_call(cx, gki_builtins[builtin].name, count, arguments), builtin);
}

gk_node *gki_assign(gki_operator op, gk_node *target, gk_node *value) {
    return with_op(gki_make(target->cx, GK_ASSIGN, GKI_KIDS(target, value)), op);
}

gk_node *gki_if(gk_node *condition, gk_node *then) {
    return gki_make(condition->cx, GK_IF, GKI_KIDS(condition, then, gki_nothing(condition->cx)));
}

gk_node *gki_range(const char *name, gk_node *first, gk_node *end) {
    gk_node *range = gki_make_named(end->cx, GK_RANGE, name, GKI_KIDS(first ? first : gki_nothing(end->cx), end));
    range->type = gki_scalar(GKI_ISIZE);
    return range;
}

gk_node *gki_loop(gk_node *range, gk_node *body) {
    gk_context *cx = range->cx;
    gk_node *first = gki_present(range->kids[0]) ? range->kids[0] : gki_int(cx, 0), *index = gki_name(cx, range->name);
    gk_node *counter = gki_variable(cx, gki_scalar(GKI_ISIZE), range->name, first);
    gk_node *step = gki_assign(GKI_ADD, index, gki_int(cx, 1));
    step->flags = GKI_STEP;
    return gki_make(cx, GK_FOR,
                    GKI_KIDS(gki_make(cx, GK_LIST, 1, &counter), gki_binary(GKI_LT, index, range->kids[1]),
                             gki_make(cx, GK_LIST, 1, &step), body));
}

gk_node *gki_variable(gk_context *cx, const gki_type *type, const char *name, gk_node *value) {
    gk_node *variable =
        gki_make_named(cx, GK_VARIABLE, name, GKI_KIDS(gki_type_node(cx, type), value ? value : gki_nothing(cx)));
    variable->type = type;
    variable->flags = type->is_const ? GKI_CONST : 0;
    return variable;
}

gk_node *gki_type_node(gk_context *cx, const gki_type *type) {
    gk_node *node = NULL;
    if (gki_is_array(type))
        node = with_op(gki_make(cx, GK_ARRAY_TYPE, GKI_KIDS(gki_type_node(cx, type->element), type->extent)),
                       type->boundary);
    else if (gki_is_pointer(type))
        node = gki_make(cx, GK_POINTER_TYPE, GKI_KIDS(gki_type_node(cx, type->element)));
    else
        node = gki_make_named(cx, GK_TYPE_NAME, type->name, 0, NULL);
    node->type = type;
    return node;
}

static gk_node *construct(gk_context *cx, const gki_type *type, size_t count, gk_node *const parts[]) {
    gk_node *node = with_op(gki_call(cx, type->name, count, parts), GKI_CONSTRUCT);
    node->type = type;
    return node;
}

gk_node *gki_convert(gk_node *value, const gki_type *type) {
    if (!gki_is_number(type) || value->type == type) return value;
    if (value->kind == GK_LITERAL && gki_is_scalar(type) && value->op != GKI_UNSIZED && value->op != GK_BOOL)
        return gki_number(value->cx, type, gki_convert_value(value->value, gki_scalar(value->op), type));
    return construct(value->cx, type, 1, &value);
}

gk_node *gki_number(gk_context *cx, const gki_type *type, gki_value value) {
    gk_type scalar = type->scalar, spelt = gki_promoted(type)->scalar;
    if (scalar == GK_BOOL) spelt = GK_BOOL;
    if (scalar == GK_DOUBLE) spelt = GKI_UNSIZED;
    gk_node *literal = scalar == GKI_ISIZE ? gki_int(cx, value.integer) : gki_literal(cx, spelt, value);
    return literal->type == type ? literal : construct(cx, type, 1, &literal);
}

gk_node *gki_zero(gk_context *cx, const gki_type *type) {
    return gki_is_number(type) ? gki_number(cx, type, gki_integer_value(0)) : construct(cx, type, 0, NULL);
}

const char *gki_type_text(gk_context *cx, const gki_type *type) {
    if (gki_is_pointer(type)) return gki_format(cx, "%s%s *", type->is_const ? "const " : "", type->element->name);
    if (!gki_is_array(type)) return type->name;
    return gki_format(cx, "a %d-dimensional array of %s", gki_rank(type), gki_leaf(type)->name);
}
