/* Statements in C. They keep their order, their comments and their empty lines. */
#include "ast/print.h"
#include "backends/legalizer.h"
#include "backends/origin.h"

static bool is_loop(const gk_node *node) { return node->kind >= GK_FOR && node->kind <= GK_DO; }

static gk_node *loop_hint(gki_legalizer *z, const gk_node *block, size_t index) {
    const gk_node *hint = block->kids[index++];
    while (index < block->count && block->kids[index]->kind == GK_COMMENT) index++;
    /* Unrolled copies of an emulated lane operation take PoCL many seconds to compile. */
    if (index == block->count || !is_loop(block->kids[index]) ||
        (z->unit->emulates_lanes && block->kids[index]->effects & GKI_SYNCS))
        return gki_nothing(z->cx);
    const char *line =
        hint->count ? gki_format(z->cx, "#pragma unroll %d", (int)hint->kids[0]->value.integer) : "#pragma unroll";
    if (hint->op == GKI_VECTORIZE)
        line = gki_format(z->cx, "%s(%d)", gki_helper_name(z, "VECTORIZE", NULL, 0), (int)hint->kids[0]->value.integer);
    return gki_make_named(z->cx, GKI_VERBATIM, line, 0, NULL);
}

/* What cannot be reached is left out, because compilers warn of it. */
static gk_node *statements(gki_legalizer *z, const gk_node *parent) {
    gki_nodes result = {0};
    bool reached = true;
    for (size_t i = 0; i < parent->count; i++) {
        gk_node *source = parent->kids[i];
        if ((!reached && source->kind != GK_COMMENT) || source->flags & GKI_ON_HOST) continue;
        gk_node *statement = gki_is_hint(source) ? loop_hint(z, parent, i) : gki_c_statement(source, z);
        statement->flags |= source->flags & GKI_SPACED;
        GKI_PUSH(z->cx, &result, statement);
        reached = reached && gki_can_finish(source);
    }
    return gki_make(z->cx, parent->kind, result.count, result.items);
}

static gk_node *discard(gk_node *value) { return gki_with_flags(gki_call(value->cx, "void", 1, &value), GKI_C_CAST); }

static gk_node *call(gki_legalizer *z, const gk_node *node) {
    if (gki_is_hint(node)) return gki_nothing(z->cx);
    if (node->op == GKI_ASSERT && !z->unit->reports_faults) {
        if (node->kids[0]->effects & GKI_VISIBLE) return discard(gki_c_expression(z, node->kids[0]));
        const char *text = gki_format(z->cx, "// Assumes that %s", gki_print(node->kids[0]));
        return gki_c_comment(gki_make_named(z->cx, GK_COMMENT, text, 0, NULL));
    }
    gk_node *value = gki_c_expression(z, node);
    return node->effects & GKI_VISIBLE && value->kind == GK_CALL_OF && (node->decl || !gki_can_fold(node->op)) &&
                   node->op != GKI_CONSTRUCT
               ? value
               : discard(value);
}

static gk_node *assign(gki_legalizer *z, const gk_node *node) {
    const gk_node *target = node->kids[0], *value = node->kids[1];
    const gki_type *type = target->type;
    bool exactly = false;
    if (gki_is_pointer(type) && !node->op && gki_space_of(z, target) != gki_space_of(z, value))
        gki_fail(z->cx, node->span,
                 "a pointer has one address space, but this would point '%s' into another kind of memory",
                 target->name);
    if (node->op && (gki_is_pointer(type) || gki_operators[node->op].class == GKI_SHIFT)) {
        type = gki_promoted(value->type);
    } else if (node->op) {
        type = gki_operation_type(node->op, type, value->type);
        exactly = gki_common_type(gki_sized(z, target->type), gki_sized(z, value->type)) != gki_sized(z, type);
        if (node->op == GKI_DIV && type->scalar == GK_FLOAT) gki_helper_name(z, "rounding", NULL, 0);
    }
    gk_node *result = gki_assign(node->op, gki_c_place(z, target, false), gki_c_value(z, value, type, exactly));
    result->flags = node->flags & GKI_STEP;
    return result;
}

static gk_node *arm(gki_legalizer *z, gk_node *source) {
    gk_node *result = gki_c_statement(source, z);
    if (!(source->effects & GKI_SYNCS) || !gki_can_finish(source) ||
        gki_calls(source->kind == GK_BLOCK ? gki_last(source) : source, GKI_BARRIER))
        return result;
    gk_node *own = result->kind == GK_BLOCK ? gki_make(z->cx, GK_LIST, result->count, result->kids) : result;
    return gki_make(z->cx, GK_BLOCK, GKI_KIDS(own, gki_call(z->cx, gki_helper_name(z, "rejoin", NULL, 0), 0, NULL)));
}

static bool is_name_of(gk_node *node, void *decl) { return node->kind == GK_NAME && node->decl == decl; }

/* Whether a step of the loop moves a variable that its condition compares with a limit. */
static bool is_counted(const gk_node *loop) {
    gk_node *test = loop->kids[1];
    if (loop->kind != GK_FOR) return false;
    while (gki_is_op(test, GK_BINARY, GKI_AND)) test = test->kids[0];
    if (test->kind != GK_BINARY || gki_operators[test->op].class != GKI_COMPARISON || test->op == GKI_NE) return false;
    GKI_EACH (step, loop->kids[2])
        if (step->kind == GK_ASSIGN && step->op && gki_find(test, is_name_of, step->kids[0]->decl)) return true;
    return false;
}

/* A search that runs off its array reads zeros, and might never end. It stops once there is a fault to report. */
static gk_node *loop_condition(gki_legalizer *z, const gk_node *loop, gk_node *condition) {
    if (!z->unit->reports_faults || (loop->effects & (GKI_FAULTS | GKI_SYNCS)) != GKI_FAULTS || is_counted(loop))
        return condition;
    return gki_and(gki_present(condition) ? condition : NULL, gki_unary(GKI_NOT, gki_name(z->cx, "gk_fault->site")));
}

static gk_node *control(gki_legalizer *z, const gk_node *node) {
    gk_node *kids[4];
    for (size_t i = 0; i < node->count; i++) {
        gk_node *kid = node->kids[i];
        if (i == (node->kind == GK_FOR || node->kind == GK_DO)) {
            kids[i] = gki_present(kid) ? gki_c_condition(z, kid) : kid;
            if (is_loop(node)) kids[i] = loop_condition(z, node, kids[i]);
        } else {
            kids[i] = node->kind == GK_IF ? arm(z, kid) : gki_c_statement(kid, z);
        }
    }
    return gki_make(z->cx, node->kind, node->count, kids);
}

static gk_node *translate(gki_legalizer *z, gk_node *node) {
    switch (node->kind) {
    case GK_COMMENT: return gki_c_comment(node);
    case GK_LIST:
    case GK_BLOCK: return statements(z, node);
    case GK_VARIABLE: return gki_c_variable(z, node);
    case GK_ASSIGN: return assign(z, node);
    case GK_CALL_OF: return call(z, node);
    case GK_RETURN:
        return gki_make(z->cx, GK_RETURN,
                        GKI_KIDS(gki_present(node->kids[0])
                                     ? gki_c_value(z, node->kids[0], z->instance->source->type, false)
                                     : node->kids[0]));
    default: return node->count ? control(z, node) : gki_clone(node);
    }
}

gk_node *gki_c_statement(gk_node *statement, void *z) {
    gk_node *result = translate(z, statement);
    if (statement->cx->options[GK_LINE_DIRECTIVES]) result->span = gki_user_span(statement);
    return result;
}

static gk_node *with_base_type(gk_node *type, const char *prefix) {
    if (type->count) return gki_with_kid(type, 0, with_base_type(type->kids[0], prefix));
    return gki_make_named(type->cx, GK_TYPE_NAME, gki_format(type->cx, "%s %s", prefix, type->name), 0, NULL);
}

static gk_node *mark_unread(gk_node *node, void *data) {
    gki_legalizer *z = data;
    if (node->kind != GK_VARIABLE || z->instance->read[node->slot]) return node;
    return gki_with_kid(node, 0, with_base_type(node->kids[0], gki_helper_name(z, "UNUSED", NULL, 0)));
}

gk_node *gki_mark_unread(gk_node *body, gki_legalizer *z) { return gki_rewrite(body, mark_unread, z); }
