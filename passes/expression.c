/* Wrapping an expression in a program that stores its value. */
#include "ast/shape.h"
#include "parser/parser.h"
#include "passes/check/check.h"

static gk_node *program_of(gk_context *cx, gk_node *parameters, gk_node *statements) {
    gk_node *program = gki_make_named(cx, GK_PROGRAM, "eval",
                                      GKI_KIDS(gki_make(cx, GK_LIST, 0, NULL), gki_type_node(cx, &gki_void_type),
                                               parameters, gki_nothing(cx), gki_make(cx, GK_BLOCK, 1, &statements)));
    return gki_make(cx, GK_MODULE, 1, &program);
}

static gk_node *wrap(gk_node *expression, gk_node *parameters) {
    gk_context *cx = expression->cx;
    if (!gki_is_expression(expression)) GKI_REFUSE(cx, "a '%s' is no expression", gk_kind_text(expression->kind));
    parameters = gki_make(cx, GK_LIST, GKI_KIDS(gki_own(cx, parameters)));
    GKI_EACH (parameter, parameters)
        if (parameter->kind != GK_PARAMETER) GKI_REFUSE(cx, "a '%s' is no parameter", gk_kind_text(parameter->kind));
    gki_names names = {cx};
    gki_take_names(&names, expression);
    gki_take_names(&names, parameters);
    gk_node *result = gki_name(cx, gki_fresh(&names, "result"));
    /* `auto` says what type and shape the result has. */
    gk_node *probe = program_of(
        cx, parameters, GKI_STATEMENTS(cx, "auto $result = $value;", {"$result", result}, {"$value", expression}));
    const gki_type *type = gki_check(probe)->kids[0]->kids[GKI_BODY]->kids[0]->type;
    gk_node *syntax = gki_type_node(cx, type->scalar == GKI_ISIZE ? gki_scalar(GK_LONG) : type), *target = result;
    if (!gki_is_array(type)) {
        syntax = gki_make(cx, GK_ARRAY_TYPE, GKI_KIDS(syntax, gki_int(cx, 1)));
        target = gki_index(result, gki_int(cx, 0));
    }
    parameters =
        gki_make(cx, GK_LIST, GKI_KIDS(parameters, gki_make_named(cx, GK_PARAMETER, result->name, 1, &syntax)));
    return program_of(cx, parameters, gki_assign(GKI_NO_OPERATOR, target, expression));
}

gk_node *gk_expression_module(gk_node *expression, gk_node *parameters) {
    GKI_REQUIRE(expression && parameters, NULL);
    GKI_ENTER(expression->cx, NULL);
    return GKI_LEAVE(wrap(expression, parameters));
}
