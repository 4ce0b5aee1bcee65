/* The public constructors. */
#include "ast/node.h"

gk_node *gk_list(gk_context *cx, size_t count, gk_node *const items[]) {
    GKI_REQUIRE(cx && (items || !count), NULL);
    for (size_t i = 0; i < count; i++) GKI_REQUIRE(items[i], NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(gki_make(cx, GK_LIST, count, items));
}

gk_node *gk_name(gk_context *cx, const char *name) {
    GKI_REQUIRE(cx && name, NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(gki_name(cx, name));
}

gk_node *gk_type_name(gk_context *cx, const char *name) {
    GKI_REQUIRE(cx && name, NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(gki_make_named(cx, GK_TYPE_NAME, name, 0, NULL));
}

gk_node *gk_array_type(gk_node *element, gk_node *extent, gk_boundary boundary) {
    GKI_REQUIRE(element && extent, NULL);
    GKI_ENTER(element->cx, NULL);
    gk_node *type = gki_make(element->cx, GK_ARRAY_TYPE, GKI_KIDS(element, extent));
    type->op = (uint8_t)boundary;
    return GKI_LEAVE(type);
}

gk_node *gk_parameter(gk_node *type, const char *name, bool is_const) {
    GKI_REQUIRE(type && name, NULL);
    GKI_ENTER(type->cx, NULL);
    gk_node *parameter = gki_make_named(type->cx, GK_PARAMETER, name, 1, &type);
    parameter->flags = is_const ? GKI_CONST : 0;
    return GKI_LEAVE(parameter);
}
