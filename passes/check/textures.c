/* The rules of textures. One is no memory that a pointer could reach, so only a few things can be done with it. */
#include "passes/check/checker.h"

enum { MAX_TEXTURE_RANK = 3 };

void gki_check_texture(gki_checker *c, gk_node *decl, const gki_type *type) {
    const gki_type *element = gki_leaf(type);
    decl->flags |= GKI_CONST;
    if (element->kind == GKI_MISTAKE) return;
    if (!gki_is_array(type) || gki_rank(type) > MAX_TEXTURE_RANK)
        gki_mistake(c, decl, "a texture is an array of 1 to 3 dimensions, as in: texture float t[h][w] clamp");
    else if (!gki_is_number(element) || (element->scalar != GK_FLOAT && element->scalar != GK_UCHAR) ||
             element->lanes == 3)
        gki_mistake(c, decl, "a texture holds float or uchar, or their 2- and 4-vectors, but not %s", element->name);
}

const gki_type *gki_texel_type(gki_checker *c, const gk_node *call) {
    const gk_node *texture = call->kids[0];
    if (!gki_is_texture(texture))
        return gki_mistake(c, texture, "%s needs a parameter that is declared 'texture', but this is %s", call->name,
                           gki_type_text(c->cx, texture->type));
    int rank = gki_rank(texture->type);
    if ((int)call->count != rank + 1)
        return gki_mistake(c, call, "'%s' has %d ax%s, so %s takes %d position%s, not %u", texture->name, rank,
                           rank == 1 ? "is" : "es", call->name, rank, rank == 1 ? "" : "s", call->count - 1);
    bool fetches = call->op == GKI_FETCH;
    for (size_t i = 1; i < call->count; i++)
        if (!gki_is_scalar(call->kids[i]->type) || (fetches && !gki_is_integer(call->kids[i]->type)))
            return gki_mistake(c, call->kids[i], "%s needs %s here, but this is %s", call->name,
                               fetches ? "an integer" : "a scalar", gki_type_text(c->cx, call->kids[i]->type));
    return fetches ? gki_leaf(texture->type) : gki_with_scalar(gki_leaf(texture->type), GK_FLOAT);
}

const gk_node *gki_indexed_texture(const gk_node *node) {
    while (node->kind == GK_INDEX) node = node->kids[0];
    return gki_is_texture(node) ? node : NULL;
}

static bool takes_texture(const gk_node *parent, size_t index) {
    if (parent->kind != GK_CALL_OF) return false;
    return parent->decl ? parent->decl->kids[GKI_PARAMETERS]->kids[index]->flags & GKI_TEXTURE
                        : gki_rule_of(parent) == GKI_RULE_TEXTURE && index == 0;
}

static bool check_children(gk_node *parent, void *data) {
    (void)data;
    for (size_t i = 0; i < parent->count; i++) {
        const gk_node *kid = parent->kids[i], *element = kid;
        while (element->kind == GK_FIELD) element = element->kids[0];
        const gk_node *texture = gki_indexed_texture(element);
        if (takes_texture(parent, i) && parent->decl) {
            const gk_node *parameter = parent->decl->kids[GKI_PARAMETERS]->kids[i];
            if (kid != texture || gki_rank(kid->type) != gki_rank(parameter->type))
                gki_report(kid->cx, kid->span, "'%s' of '%s' takes only a texture with as many axes as its own",
                           parameter->name, parent->name);
        } else if (texture && !takes_texture(parent, i) && !(parent->kind == GK_INDEX && i == 0) &&
                   (gki_is_array(kid->type) || gki_is_op(parent, GK_UNARY, GKI_ADDRESS))) {
            gki_report(kid->cx, kid->span, "'%s' is a texture, which has no rows and no addresses", texture->name);
            gki_hint("index every axis, sample it, or pass it to a 'texture' parameter");
        }
    }
    return false;
}

void gki_check_texture_uses(gk_node *callable) { gki_find(callable->kids[GKI_BODY], check_children, NULL); }
