/* The public ways to read a tree. */
#include "ast/print.h"
#include "ast/shape.h"

gk_context *gk_context_of(const gk_node *node) {
    GKI_REQUIRE(node, NULL);
    return node->cx;
}

gk_kind gk_kind_of(const gk_node *node) { return node ? (gk_kind)node->kind : GK_NOTHING; }

size_t gk_child_count(const gk_node *node) { return node ? node->count : 0; }

gk_node *gk_child(const gk_node *node, size_t index) {
    GKI_REQUIRE(node, NULL);
    if (index < node->count) return node->kids[index];
    gki_error("gk_child: error: this '%s' has no child %zu", gk_kind_text(node->kind), index);
    return NULL;
}

const char *gk_name_of(const gk_node *node) {
    GKI_REQUIRE(node, NULL);
    if (node->name || node->kind != GK_LITERAL) return node->name ? node->name : "";
    GKI_ENTER(node->cx, NULL);
    return GKI_LEAVE(gki_literal_text(node));
}

const char *gk_operator_of(const gk_node *node) {
    GKI_REQUIRE(node, NULL);
    if (node->kind == GK_UNARY || node->kind == GK_BINARY) return gki_operators[node->op].spelling;
    if (node->kind != GK_ASSIGN) return "";
    GKI_ENTER(node->cx, NULL);
    return GKI_LEAVE(gki_format(node->cx, "%s=", gki_operators[node->op].spelling));
}

unsigned gk_qualifiers_of(const gk_node *node) {
    return node ? node->flags & (GKI_CONST | GKI_SHARED | GKI_TEXTURE | GKI_FIRST_EXCLUDED | GKI_END_INCLUDED) : 0;
}

gk_boundary gk_boundary_of(const gk_node *array_type) {
    return gk_kind_of(array_type) == GK_ARRAY_TYPE ? (gk_boundary)array_type->op : GK_NO_BOUNDARY;
}

gk_target gk_target_of(const gk_node *node) {
    return node && (gki_is_callable(node) || node->kind == GK_INDEX_BLOCK) ? (gk_target)node->op : GK_SOURCE;
}

gk_span gk_span_of(const gk_node *node) {
    if (!node || !node->span.begin) return (gk_span){0};
    GKI_ENTER(node->cx, (gk_span){0});
    gki_place first = gki_locate(node->cx, node->span.begin), end = first;
    /* A module runs to the end of its text. */
    for (size_t i = 0; i < node->cx->sources.count; i++) {
        const gki_source *source = &node->cx->sources.items[i];
        uint32_t limit = source->start + source->length;
        if (node->span.begin >= source->start && node->span.begin <= limit)
            end = gki_locate(node->cx, node->span.end < limit ? node->span.end : limit);
    }
    GKI_LEAVE(NULL);
    return (gk_span){first.path, first.line, first.column, end.line, end.column};
}

bool gk_equal(const gk_node *a, const gk_node *b) { return a && b && a->cx == b->cx && gki_equal(a, b); }

static void visit(gk_node *node, gk_visitor *visitor, void *data) {
    bool enters = visitor(node, data);
    gki_stop_on_bad_pattern(node->cx);
    for (size_t i = 0; enters && i < node->count; i++) visit(node->kids[i], visitor, data);
}

gk_status gk_visit(gk_node *tree, gk_visitor *visitor, void *data) {
    GKI_REQUIRE(tree && visitor, GK_FAILED);
    GKI_ENTER(tree->cx, GK_FAILED);
    gki_begin_callbacks(&frame);
    visit(tree, visitor, data);
    GKI_LEAVE(NULL);
    return GK_OK;
}

static const gki_type *element_type(const gk_node *node) {
    if (!node || !node->type) return NULL;
    const gki_type *type = gki_leaf(gki_is_pointer(node->type) ? node->type->element : node->type);
    if (type->kind != GKI_NUMBER && type->kind != GKI_RECORD) return NULL;
    return type->scalar == GKI_UNSIZED ? gki_with_scalar(type, GK_DOUBLE) : type;
}

static gk_node *type_syntax(gk_context *cx, const gki_type *type, const gki_type *element) {
    if (!gki_is_reference(type)) return gki_type_node(cx, element);
    return gki_with_kid(gki_type_node(cx, type), 0, type_syntax(cx, type->element, element));
}

gk_node *gk_type_of(const gk_node *node) {
    GKI_REQUIRE(node, NULL);
    GKI_ENTER(node->cx, NULL);
    const gki_type *element = element_type(node);
    return GKI_LEAVE(element ? type_syntax(node->cx, node->type, element) : gki_nothing(node->cx));
}

gk_type gk_element_type_of(const gk_node *node) {
    const gki_type *type = element_type(node);
    return !type ? GK_NO_TYPE : type->scalar == GKI_ISIZE ? GK_LONG : gki_type_code(type);
}

size_t gk_offset_of(const gk_node *field) {
    return field && field->kind == GK_VARIABLE && field->type ? (size_t)field->value.integer : 0;
}

gk_node *gk_declaration_of(const gk_node *node) {
    GKI_REQUIRE(node, NULL);
    return (node->kind == GK_NAME || node->kind == GK_CALL_OF) && node->decl ? node->decl : gk_nothing(node->cx);
}

bool gk_real_of(const gk_node *node, double *value) {
    if (!node || !gki_known(node)) return false;
    if (value) *value = gki_convert_value(node->value, node->type, gki_scalar(GK_DOUBLE)).real;
    return true;
}

bool gk_integer_of(const gk_node *node, int64_t *value) {
    if (!node || !gki_known(node) || !gki_is_integer(node->type)) return false;
    if (value) *value = node->value.integer;
    return true;
}

bool gk_has_effect(const gk_node *node) { return node && gki_has_effect((gk_node *)node); }
