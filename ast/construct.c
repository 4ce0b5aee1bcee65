/* The public constructors. Each fills in a request, and one function checks and builds it. */
#include "ast/shape.h"
#include "support/text.h"

#include <math.h>
#include <string.h>

_Static_assert((int)GK_CONST == GKI_CONST && (int)GK_SHARED == GKI_SHARED && (int)GK_TEXTURE == GKI_TEXTURE &&
                   (int)GK_FIRST_EXCLUDED == GKI_FIRST_EXCLUDED && (int)GK_END_INCLUDED == GKI_END_INCLUDED,
               "qualifiers are flags");

typedef struct request {
    gk_kind kind;
    size_t count;
    gk_node *const *kids;
    const char *name, *spelling; /* the latter is an operator's */
    unsigned lists;              /* a bit for each child that is to be a list */
    unsigned op, flags;
    gk_context *cx; /* if there may be no child */
} request;

static gki_operator operator_spelt(gk_context *cx, gk_kind kind, const char *spelling) {
    if (kind == GK_ASSIGN && strcmp(spelling, "=") == 0) return GKI_NO_OPERATOR;
    for (int op = GKI_NO_OPERATOR + 1; op < GKI_OPERATOR_COUNT; op++) {
        const gki_operator_row *row = &gki_operators[op];
        size_t length = strlen(row->spelling);
        if ((row->precedence == GKI_UNARY_PRECEDENCE) != (kind == GK_UNARY) ||
            (kind == GK_ASSIGN && row->class > GKI_SHIFT))
            continue;
        if (strncmp(spelling, row->spelling, length) == 0 && !strcmp(spelling + length, kind == GK_ASSIGN ? "=" : ""))
            return (gki_operator)op;
    }
    GKI_REFUSE(cx, "'%.20s' is no operator for '%s'", spelling, gk_kind_text(kind));
}

static bool has_name(gk_kind kind) {
    return (kind >= GK_STRUCT && kind <= GK_RANGE) || kind == GK_TYPE_NAME || kind == GK_NAME || kind == GK_CALL_OF ||
           kind == GK_FIELD;
}

static bool is_complete(const request *r) {
    for (size_t i = 0; i < r->count; i++)
        if (!r->kids[i]) return false;
    bool has_operator = r->kind == GK_UNARY || r->kind == GK_BINARY || r->kind == GK_ASSIGN;
    return (r->name || !has_name(r->kind)) && (r->spelling || !has_operator);
}

static gk_node *fulfil(gk_context *cx, const request *r) {
    gk_node *listed[GKI_BODY + 1], model = {.cx = cx, .kind = (uint8_t)r->kind, .flags = r->flags};
    for (size_t i = 0; i < r->count; i++) {
        gk_node *kid = gki_own(cx, r->kids[i]);
        if (!model.span.begin) model.span = kid->span;
        if (r->lists) listed[i] = r->lists >> i & 1 && kid->kind != GK_LIST ? gki_make(cx, GK_LIST, 1, &kid) : kid;
    }
    if (r->kind == GK_ARRAY_TYPE && r->op > GK_MIRROR) GKI_REFUSE(cx, "%d is no boundary mode", (int)r->op);
    model.name = r->name ? gki_word(cx, r->name) : NULL;
    model.op = (uint8_t)(r->spelling ? operator_spelt(cx, r->kind, r->spelling) : r->op);
    return gki_shaped(gki_rebuild(&model, r->count, r->lists ? listed : r->kids));
}

/* `function` is the public one, which a failure names. */
static gk_node *build(const char *function, request r) {
    gk_context *cx = !is_complete(&r) ? NULL : r.cx || !r.count ? r.cx : r.kids[0]->cx;
    if (!cx) {
        gki_null_argument(function);
        return NULL;
    }
    GKI_ENTER(cx, NULL);
    frame.function = function;
    return GKI_LEAVE(fulfil(cx, &r));
}

#define BUILD(...) build(__func__, (request){__VA_ARGS__})
#define BUILD_FOR(function, ...) build(function, (request){__VA_ARGS__})

gk_node *gk_nothing(gk_context *cx) { return BUILD(GK_NOTHING, .cx = cx); }

gk_node *gk_list(gk_context *cx, size_t count, gk_node *const items[]) {
    GKI_REQUIRE(cx && (items || !count), NULL);
    return BUILD(GK_LIST, count, items, .cx = cx);
}

gk_node *gk_comment(gk_context *cx, const char *text) {
    GKI_REQUIRE(cx && text, NULL);
    GKI_ENTER(cx, NULL);
    int length = (int)strlen(text);
    if (strpbrk(text, "\r\n")) GKI_REFUSE(cx, "a comment is one line");
    while (length > 0 && strchr(" \t", text[length - 1])) length--;
    return GKI_LEAVE(
        gki_make_named(cx, GK_COMMENT, gki_format(cx, "//%s%.*s", length ? " " : "", length, text), 0, NULL));
}

gk_node *gk_module_of(gk_node *declarations) { return BUILD(GK_MODULE, 1, &declarations); }

gk_node *gk_struct(const char *name, gk_node *fields) { return BUILD(GK_STRUCT, 1, &fields, name); }

gk_node *gk_typedef(const char *name, gk_node *type) { return BUILD(GK_TYPEDEF, 1, &type, name); }

/* `result` and `launch` are NULL where the kind has none. */
static gk_node *callable(const char *function, gk_kind kind, gk_node *result, const char *name, gk_node *parameters,
                         gk_node *launch, gk_node *body) {
    if (gk_kind_of(body) != GK_BLOCK) body = BUILD_FOR(function, GK_BLOCK, 1, &body);
    if (!body) return NULL;
    gk_node *none = gk_nothing(body->cx);
    return BUILD_FOR(
        function, kind,
        GKI_KIDS(none, result ? result : gk_type_name(body->cx, "void"), parameters, launch ? launch : none, body),
        name, .lists = 1 << GKI_GENERICS | 1 << GKI_PARAMETERS);
}

gk_node *gk_function(gk_node *result_type, const char *name, gk_node *parameters, gk_node *body) {
    GKI_REQUIRE(result_type, NULL);
    return callable(__func__, GK_FUNCTION, result_type, name, parameters, NULL, body);
}

gk_node *gk_kernel(const char *name, gk_node *parameters, gk_node *index_block, gk_node *body) {
    GKI_REQUIRE(index_block, NULL);
    if (!gki_present(index_block)) index_block = gk_over(index_block);
    return callable(__func__, GK_KERNEL, NULL, name, parameters, index_block, body);
}

gk_node *gk_program(const char *name, gk_node *parameters, gk_node *body) {
    return callable(__func__, GK_PROGRAM, NULL, name, parameters, NULL, body);
}

gk_node *gk_generic(gk_node *function, gk_node *type_names) {
    GKI_REQUIRE(function && type_names, NULL);
    gk_context *cx = function->cx;
    GKI_ENTER(cx, NULL);
    if (!gki_is_callable(function)) GKI_REFUSE(cx, "only a function, a kernel or a program can be generic");
    gk_node *list = gki_make(cx, GK_LIST, GKI_KIDS(gki_own(cx, type_names)));
    return GKI_LEAVE(gki_shaped(gki_with_kid(function, GKI_GENERICS, list)));
}

gk_node *gk_parameter(gk_node *type, const char *name, bool is_const) {
    return BUILD(GK_PARAMETER, 1, &type, name, .flags = is_const ? GKI_CONST : 0);
}

gk_node *gk_variable(gk_node *type, const char *name, gk_node *initialiser) {
    return BUILD(GK_VARIABLE, GKI_KIDS(type, initialiser), name);
}

gk_node *gk_range(gk_node *first, const char *name, gk_node *end) {
    return BUILD(GK_RANGE, GKI_KIDS(first, end), name);
}

gk_node *gk_qualified(gk_node *node, unsigned qualifiers) {
    GKI_REQUIRE(node, NULL);
    GKI_ENTER(node->cx, NULL);
    unsigned allowed = node->kind == GK_VARIABLE || node->kind == GK_PARAMETER ? GK_CONST | GK_SHARED : 0;
    if (node->kind == GK_PARAMETER) allowed |= GK_TEXTURE;
    if (qualifiers & allowed & GK_TEXTURE) qualifiers |= GK_CONST;
    if (node->kind == GK_RANGE) allowed = GK_END_INCLUDED | (gki_present(node->kids[0]) ? GK_FIRST_EXCLUDED : 0);
    if (qualifiers & ~allowed)
        GKI_REFUSE(node->cx, "this '%s' cannot have the qualifiers %#x", gk_kind_text(node->kind),
                   qualifiers & ~allowed);
    return GKI_LEAVE(gki_with_flags(node, (node->flags & ~allowed) | qualifiers));
}

gk_node *gk_over(gk_node *ranges) {
    GKI_REQUIRE(ranges, NULL);
    bool is_empty = ranges->kind <= GK_LIST && !ranges->count;
    return BUILD(GK_INDEX_BLOCK, !is_empty, &ranges, .lists = 1, .cx = ranges->cx);
}

gk_node *gk_blocks(gk_node *block_ranges, gk_node *thread_ranges) {
    return BUILD(GK_INDEX_BLOCK, GKI_KIDS(block_ranges, thread_ranges), .lists = 1 | 2);
}

gk_node *gk_type_name(gk_context *cx, const char *name) { return BUILD(GK_TYPE_NAME, .name = name, .cx = cx); }

gk_node *gk_pointer_type(gk_node *element) { return BUILD(GK_POINTER_TYPE, 1, &element); }

gk_node *gk_array_type(gk_node *element, gk_node *extent, gk_boundary boundary) {
    return BUILD(GK_ARRAY_TYPE, GKI_KIDS(element, extent), .op = boundary);
}

gk_node *gk_block(gk_node *statements) { return BUILD(GK_BLOCK, 1, &statements); }

gk_node *gk_assign(gk_node *target, const char *op, gk_node *value) {
    return BUILD(GK_ASSIGN, GKI_KIDS(target, value), .spelling = op);
}

gk_node *gk_if(gk_node *condition, gk_node *then, gk_node *otherwise) {
    return BUILD(GK_IF, GKI_KIDS(condition, then, otherwise));
}

gk_node *gk_for(gk_node *start, gk_node *condition, gk_node *steps, gk_node *body) {
    return BUILD(GK_FOR, GKI_KIDS(start, condition, steps, body), .lists = 1 | 4);
}

gk_node *gk_while(gk_node *condition, gk_node *body) { return BUILD(GK_WHILE, GKI_KIDS(condition, body)); }

gk_node *gk_do(gk_node *body, gk_node *condition) { return BUILD(GK_DO, GKI_KIDS(body, condition)); }

gk_node *gk_forall(gk_node *ranges, gk_node *body) { return BUILD(GK_FORALL, GKI_KIDS(ranges, body), .lists = 1); }

gk_node *gk_break(gk_context *cx) { return BUILD(GK_BREAK, .cx = cx); }

gk_node *gk_continue(gk_context *cx) { return BUILD(GK_CONTINUE, .cx = cx); }

gk_node *gk_return(gk_node *value) { return BUILD(GK_RETURN, 1, &value); }

gk_node *gk_int(gk_context *cx, int64_t value) {
    GKI_REQUIRE(cx, NULL);
    GKI_ENTER(cx, NULL);
    if (value >= 0) return GKI_LEAVE(gki_int(cx, value));
    /* The least int and the least long have no negation. */
    if (value != INT32_MIN && value != INT64_MIN) return GKI_LEAVE(gki_unary(GKI_NEG, gki_int(cx, -value)));
    return GKI_LEAVE(gki_binary(GKI_SUB, gki_unary(GKI_NEG, gki_int(cx, -(value + 1))), gki_int(cx, 1)));
}

gk_node *gk_real(gk_context *cx, double value) {
    GKI_REQUIRE(cx, NULL);
    GKI_ENTER(cx, NULL);
    if (isnan(value)) return GKI_LEAVE(gki_name(cx, "NAN"));
    gk_node *magnitude =
        isinf(value) ? gki_name(cx, "INFINITY") : gki_literal(cx, GKI_UNSIZED, gki_real_value(fabs(value)));
    return GKI_LEAVE(signbit(value) ? gki_unary(GKI_NEG, magnitude) : magnitude);
}

gk_node *gk_string(gk_context *cx, const char *text) {
    GKI_REQUIRE(cx && text, NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(gki_string_literal(cx, text));
}

gk_node *gk_name(gk_context *cx, const char *name) { return BUILD(GK_NAME, .name = name, .cx = cx); }

gk_node *gk_unary(const char *op, gk_node *operand) { return BUILD(GK_UNARY, 1, &operand, .spelling = op); }

gk_node *gk_binary(gk_node *left, const char *op, gk_node *right) {
    return BUILD(GK_BINARY, GKI_KIDS(left, right), .spelling = op);
}

gk_node *gk_add(gk_node *left, gk_node *right) { return BUILD(GK_BINARY, GKI_KIDS(left, right), .spelling = "+"); }

gk_node *gk_sub(gk_node *left, gk_node *right) { return BUILD(GK_BINARY, GKI_KIDS(left, right), .spelling = "-"); }

gk_node *gk_mul(gk_node *left, gk_node *right) { return BUILD(GK_BINARY, GKI_KIDS(left, right), .spelling = "*"); }

gk_node *gk_div(gk_node *left, gk_node *right) { return BUILD(GK_BINARY, GKI_KIDS(left, right), .spelling = "/"); }

gk_node *gk_select(gk_node *condition, gk_node *then, gk_node *otherwise) {
    return BUILD(GK_SELECT, GKI_KIDS(condition, then, otherwise));
}

gk_node *gk_call_of(const char *name, gk_node *arguments) { return BUILD(GK_CALL_OF, 1, &arguments, name); }

gk_node *gk_index(gk_node *array, gk_node *index) { return BUILD(GK_INDEX, GKI_KIDS(array, index)); }

gk_node *gk_field(gk_node *whole, const char *name) { return BUILD(GK_FIELD, 1, &whole, name); }

gk_node *gk_braces(gk_node *initialisers) { return BUILD(GK_BRACES, 1, &initialisers); }

gk_node *gk_generator(gk_node *ranges, gk_node *term) {
    return BUILD(GK_GENERATOR, GKI_KIDS(ranges, term), .lists = 1);
}

gk_node *gk_with_child(gk_node *node, size_t index, gk_node *child) {
    GKI_REQUIRE(node && child, NULL);
    GKI_ENTER(node->cx, NULL);
    if (index >= node->count) GKI_REFUSE(node->cx, "this '%s' has no child %zu", gk_kind_text(node->kind), index);
    return GKI_LEAVE(gki_shaped(gki_with_kid(node, index, gki_own(node->cx, child))));
}
