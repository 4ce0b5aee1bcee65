/* Reading a texture becomes fetch or interpolate, with guards and boundary modes as plain code around them. Schedules
 * then see a call, and never take a texture for memory. */
#include "passes/lower/passes.h"

static const char TEMPLATES[] = "passes/lower/textures.gk";

static gk_node *call_helper(gki_lowering *l, const char *name, gk_node *position, gk_node *extent) {
    gk_node *helper = gki_find_helper(l, name);
    if (!helper) helper = gki_add_helper(l, name, gki_template(l->cx, TEMPLATES, name));
    return gki_call(l->cx, helper->name, GKI_KIDS(position, extent));
}

/* Each place has a helper of its own, so that a fault names its line. */
static gk_node *guarded(gki_lowering *l, const char *name, const gk_node *at, const gk_node *texture, gk_node *position,
                        gk_node *extent) {
    gk_context *cx = l->cx;
    gk_node *guard = gki_builtin_call(
        cx, GKI_GUARD, GKI_KIDS(gki_name(cx, "i"), gki_name(cx, "n"), gki_string_literal(cx, texture->name)));
    guard->span = at->span;
    gk_node *model = gki_template(cx, TEMPLATES, name), *body = model->kids[GKI_BODY];
    body = gki_with_kid(body, body->count - 2, guard);
    gk_node *helper = gki_add_helper(l, gki_format(cx, "%s_at_%u", name, (unsigned)l->added.count),
                                     gki_with_kid(model, GKI_BODY, body));
    return gki_call(cx, helper->name, GKI_KIDS(position, extent));
}

static gk_node *lower_subscript(gki_lowering *l, const gk_node *place) {
    gk_node *index = place->kids[1], *extent = NULL;
    if (!place->op) return index;
    const gki_type *type = gki_signed_subscript(place, &index, &extent);
    if (place->op == GKI_GUARDED) return guarded(l, "guarded_index", place, gki_indexed_texture(place), index, extent);
    if (place->op != GK_ZERO) return gki_apply_boundary(l, place->op, index, type, extent);
    bool is_narrow = type->scalar == GKI_ISIZE && !l->wide;
    return is_narrow ? index : GKI_EXPRESSION(l->cx, "clamp($i, -1, $n)", {"$i", index}, {"$n", extent});
}

static gk_node *lower_element(gki_lowering *l, gk_node *place) {
    gk_node *arguments[4];
    size_t count = (size_t)gki_rank(gki_indexed_texture(place)->type) + 1;
    for (size_t i = count; --i > 0; place = place->kids[0]) arguments[i] = lower_subscript(l, place);
    arguments[0] = place;
    return gki_builtin_call(l->cx, GKI_FETCH, count, arguments);
}

/* The function that samples a texture with an axis that wraps or is zero outside. */
typedef struct sampler {
    gki_lowering *l;
    const gki_type *result;
    size_t rank;
    gk_boundary modes[3];
    gk_node *extents[3], *arguments[4]; /* of interpolate */
} sampler;

/* The seam of an axis that wraps takes a second reading, of the first element. */
static gk_node *across_seams(sampler *s, size_t axis, gki_nodes *statements) {
    gk_context *cx = s->l->cx;
    if (axis == s->rank || axis == GKI_COUNT(s->modes))
        return gki_builtin_call(cx, GKI_INTERPOLATE, s->rank + 1, s->arguments);
    gk_node *near = across_seams(s, axis + 1, statements), *position = s->arguments[axis + 1];
    if (s->modes[axis] != GK_WRAP) return near;
    gk_node *blend = near->kind == GK_NAME ? near : gki_fresh_name(s->l, "blend");
    if (blend != near) GKI_PUSH(cx, statements, gki_variable(cx, s->result, blend->name, near));
    gki_nodes before = {0};
    s->arguments[axis + 1] = gki_int(cx, 0);
    gk_node *far = across_seams(s, axis + 1, &before);
    s->arguments[axis + 1] = position;
    GKI_PUSH(cx, statements,
             GKI_STATEMENTS(cx, "if ($x > $n - 1) { $before; $blend = mix($blend, $far, $x - ($n - 1)); }",
                            {"$x", position}, {"$n", s->extents[axis]}, {"$before", gki_list(cx, &before)},
                            {"$blend", blend}, {"$far", far}));
    return blend;
}

static gk_node *sampler_body(sampler *s) {
    gk_context *cx = s->l->cx;
    gki_nodes statements = {0};
    gk_node *share = NULL;
    for (size_t axis = 0; axis < s->rank; axis++) {
        gk_node *position = s->arguments[axis + 1], *extent = s->extents[axis];
        if (s->modes[axis] == GK_WRAP)
            GKI_PUSH(cx, &statements,
                     gki_assign(GKI_NO_OPERATOR, position, call_helper(s->l, "wrapped_position", position, extent)));
        if (s->modes[axis] != GK_ZERO) continue;
        GKI_PUSH(cx, &statements,
                 GKI_STATEMENTS(cx, "if ($x <= -1 || $x >= $n) return 0;", {"$x", position}, {"$n", extent}));
        gk_node *own = call_helper(s->l, "share_inside", position, extent);
        share = share ? gki_binary(GKI_MUL, share, own) : own;
    }
    gk_node *value = across_seams(s, 0, &statements);
    GKI_PUSH(cx, &statements, gki_make(cx, GK_RETURN, GKI_KIDS(share ? gki_binary(GKI_MUL, share, value) : value)));
    return gki_block(cx, &statements);
}

static gk_node *make_sampler(sampler *s, const gki_type *element) {
    static const char *const POSITIONS[] = {"z", "y", "x"}, *const EXTENTS[] = {"depth", "height", "width"};
    gk_context *cx = s->l->cx;
    gk_node *shape = gki_type_node(cx, element), *parameters[4];
    for (size_t axis = s->rank; axis-- > 0;) {
        s->extents[axis] = gki_fresh_name(s->l, EXTENTS[3 - s->rank + axis]);
        s->arguments[axis + 1] = gki_name(cx, POSITIONS[3 - s->rank + axis]);
        shape = gki_make(cx, GK_ARRAY_TYPE, GKI_KIDS(shape, s->extents[axis]));
        parameters[axis + 1] = gki_make_named(cx, GK_PARAMETER, s->arguments[axis + 1]->name,
                                              GKI_KIDS(gki_type_node(cx, gki_scalar(GK_FLOAT))));
    }
    s->arguments[0] = gki_name(cx, "t");
    parameters[0] = gki_with_flags(gki_make_named(cx, GK_PARAMETER, s->arguments[0]->name, 1, &shape), GKI_TEXTURE);
    return gki_make(cx, GK_FUNCTION,
                    GKI_KIDS(gki_make(cx, GK_LIST, 0, NULL), gki_type_node(cx, s->result),
                             gki_make(cx, GK_LIST, s->rank + 1, parameters), gki_make(cx, GK_INDEX_BLOCK, 0, NULL),
                             sampler_body(s)));
}

static gk_node *lower_sample(gki_lowering *l, const gk_node *call) {
    gk_node *texture = call->kids[0], *arguments[4] = {texture};
    const gki_type *row = texture->type, *element = gki_leaf(row);
    sampler s = {l, call->type, call->count - 1};
    const char *key = gki_format(l->cx, "sample_%s", element->name);
    bool hardware_suffices = true;
    for (size_t axis = 0; axis < s.rank; axis++, row = row->element) {
        gk_node *position = call->kids[axis + 1], *extent = gki_extent_of(row);
        if (row->boundary == GK_MIRROR) position = call_helper(l, "mirrored_position", position, extent);
        if (!row->boundary && l->guards) position = guarded(l, "guarded_position", call, texture, position, extent);
        arguments[axis + 1] = position;
        s.modes[axis] = row->boundary == GK_WRAP || row->boundary == GK_ZERO ? row->boundary : GK_CLAMP;
        hardware_suffices = hardware_suffices && s.modes[axis] == GK_CLAMP;
        key = gki_format(l->cx, "%s_%s", key, gki_boundary_name(s.modes[axis]));
    }
    if (hardware_suffices) return gki_builtin_call(l->cx, GKI_INTERPOLATE, call->count, arguments);
    gk_node *helper = gki_find_helper(l, key);
    if (!helper) helper = gki_add_helper(l, key, make_sampler(&s, element));
    return gki_call(l->cx, helper->name, call->count, arguments);
}

static gk_node *lower_read(gk_node *node, void *l) {
    bool is_element = node->kind == GK_INDEX && gki_indexed_texture(node) && !gki_is_array(node->type);
    if (!is_element && !gki_calls(node, GKI_SAMPLE)) return node;
    gk_node *call = is_element ? lower_element(l, node) : lower_sample(l, node);
    call->type = node->type;
    call->span = node->span;
    return call;
}

static gk_node *lower_in(gk_node *decl, void *l) {
    if (!gki_is_callable(decl)) return decl;
    GKI_EACH (parameter, decl->kids[GKI_PARAMETERS])
        if (parameter->flags & GKI_TEXTURE) return gki_rewrite(decl, lower_read, l);
    return decl;
}

gk_node *gki_lower_textures(gki_lowering *l, gk_node *module) { return gki_map_kids(module, lower_in, l); }
