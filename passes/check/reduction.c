/* Checking reductions and scans. Their terms are a generator, or a whole-array expression. */
#include "passes/check/checker.h"

/* A generator is typed as the array of its terms. */
static gk_node *check_generator(gki_checker *c, gk_node *source) {
    bool on_host = c->scope->on_host;
    size_t outer = gki_open_block(c);
    gk_node *ranges = gki_check_ranges(c, source->kids[0]);
    c->scope->on_host = false;
    gk_node *term = gki_check_in_mode(c, source->kids[1], false),
            *node = gki_checked_copy(source, GKI_KIDS(ranges, term));
    c->scope->on_host = on_host;
    gki_close_scope(c, outer);
    if (term->type->kind == GKI_MISTAKE) return node;
    if (!gki_is_number(term->type) && term->type->kind != GKI_RECORD) {
        gki_mistake(c, term, "a term is a number or a struct, but this is %s", gki_type_text(c->cx, term->type));
        return node;
    }
    node->type = term->type;
    for (size_t i = ranges->count; i-- > 0;) {
        const gk_node *range = ranges->kids[i];
        gk_node *count = range->kids[1];
        int extra = !!(range->flags & GKI_END_INCLUDED) - !!(range->flags & GKI_FIRST_EXCLUDED);
        if (gki_present(range->kids[0])) (count = gki_binary(GKI_SUB, count, range->kids[0]))->type = range->type;
        if (extra) (count = gki_binary(GKI_ADD, count, gki_int(c->cx, extra)))->type = range->type;
        node->type = gki_array_type(c->cx, node->type, count, GK_NO_BOUNDARY);
    }
    return node;
}

/* The function is checked as a call on two terms. What that call gives is the reduction's type. */
static const gki_type *check_combiner(gki_checker *c, gk_node **name, const gki_type *term) {
    if ((*name)->kind != GK_NAME) return gki_mistake(c, *name, "the name of a function must stand here");
    size_t outer = gki_open_block(c);
    gk_node *value = gki_reference(gki_declare_name(c, gki_variable(c->cx, term, "a term", NULL), term));
    value->span = (*name)->span;
    gk_node *call = gki_check_in_mode(c, gki_call(c->cx, (*name)->name, GKI_KIDS(value, value)), false);
    gki_close_scope(c, outer);
    *name = gki_checked_copy(*name, 0, NULL);
    (*name)->decl = call->decl;
    (*name)->op = call->op;
    (*name)->type = call->type;
    gki_seal(*name);
    if (call->type->kind == GKI_MISTAKE) return call->type;
    bool closed = call->decl || gki_can_fold(call->op);
    if (call->decl)
        GKI_EACH (parameter, call->decl->kids[GKI_PARAMETERS])
            closed = closed && gki_same_type(parameter->type, call->type);
    return closed ? call->type
                  : gki_mistake(c, *name, "'%s' must take two values of the type that it gives", call->name);
}

static const gki_type *reduced_type(gki_checker *c, const gk_node *call, const gki_type *term) {
    bool scalar_only = call->op >= GKI_ANY && call->op <= GKI_ARGMAX;
    if (scalar_only ? !gki_is_scalar(term) : !gki_is_number(term))
        return gki_mistake(c, gki_last(call), "%s does not apply to %s; reduce(f, identity, ...) does", call->name,
                           term->name);
    switch (call->op) {
    case GKI_ANY:
    case GKI_ALL: return gki_scalar(GK_BOOL);
    case GKI_ARGMIN:
    case GKI_ARGMAX: return gki_scalar(GKI_ISIZE);
    case GKI_LEAST:
    case GKI_GREATEST: return term->scalar == GK_HALF ? gki_promoted(term) : term;
    default:
        if (gki_is_floating(term)) return gki_promoted(term);
        return gki_with_scalar(term, term->scalar == GK_UINT || term->scalar == GK_ULONG ? GK_ULONG : GK_LONG);
    }
}

gk_node *gki_check_reduction(gki_checker *c, gk_node *source, gki_builtin builtin) {
    gk_node *call = gki_clone(source), *terms = gki_last(source);
    terms = terms->kind == GK_GENERATOR ? check_generator(c, terms) : gki_check_in_mode(c, terms, true);
    call->kids[call->count - 1] = terms;
    call->op = (uint8_t)builtin;
    const gki_type *type = gki_leaf(terms->type);
    bool scans = gki_builtins[builtin].rule == GKI_RULE_PREFIXES;
    if (type->kind == GKI_MISTAKE) {
    } else if (!gki_is_array(terms->type)) {
        type = gki_mistake(c, terms, "%s needs an array, or terms as in x[i] for i < n; this is %s", call->name,
                           gki_type_text(c->cx, terms->type));
    } else if (gki_rank(terms->type) > 1 && (scans || builtin == GKI_ARGMIN || builtin == GKI_ARGMAX)) {
        type = gki_mistake(c, terms, "%s works over one range; flat(a) gives an array one axis", call->name);
    } else if (call->count == 1) {
        type = reduced_type(c, call, type);
    } else {
        type = check_combiner(c, &call->kids[0], type->scalar == GKI_UNSIZED ? gki_with_scalar(type, GK_DOUBLE) : type);
        call->kids[1] = gki_check_initialiser(c, call->kids[1], type);
    }
    call = gki_checked_copy(source, call->count, call->kids);
    call->op = (uint8_t)builtin;
    call->type =
        scans && type->kind != GKI_MISTAKE ? gki_array_type(c->cx, type, terms->type->extent, GK_NO_BOUNDARY) : type;
    return gki_seal(call);
}
