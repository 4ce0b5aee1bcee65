/* Matching. A list has at most one hole that takes a run, so nothing is ever tried twice. */
#include "ast/match.h"
#include "ast/shape.h"

#include <string.h>

gk_node *gki_matched(const gki_match *match, const char *name) {
    for (size_t i = 0; i < match->count; i++)
        if (match->holes[i].name == name) return match->holes[i].value;
    return NULL;
}

static bool is_word(const gk_node *node) { return node->kind == GK_NAME || node->kind == GK_TYPE_NAME; }

static bool fill(gki_match *match, const gk_node *hole, gk_node *value) {
    const gk_node *before = gki_matched(match, hole->name);
    if (before) return is_word(before) && is_word(value) ? before->name == value->name : gki_equal(before, value);
    if (match->count == GKI_MAX_HOLES) gki_fail(hole->cx, hole->span, "a pattern has at most %d holes", GKI_MAX_HOLES);
    match->holes[match->count++] = (gki_binding){hole->name, value};
    return true;
}

bool gki_is_run(const gk_node *hole) {
    return hole->kind == GK_NAME && gki_is_hole(hole) && hole->name[strlen(hole->name) - 1] == '_';
}

bool gki_matches_items(gki_match *match, const gk_node *pattern, size_t count, gk_node *const items[]) {
    size_t run = pattern->count, next = 0;
    for (size_t i = 0; i < pattern->count; i++) {
        const gk_node *item = pattern->kids[i];
        bool is_alone = pattern->kind == GK_BLOCK && pattern->count == 1 && item->kind == GK_NAME && gki_is_hole(item);
        if (!is_alone && !gki_is_run(item)) continue;
        if (run < i) gki_fail(item->cx, item->span, "only one hole in a list can stand for any number of items");
        run = i;
    }
    if (run < pattern->count ? count + 1 < pattern->count : count != pattern->count) return false;
    for (size_t i = 0; i < pattern->count; i++) {
        size_t length = i == run ? count + 1 - pattern->count : 1;
        if (i == run ? !fill(match, pattern->kids[i], gki_make(pattern->cx, GK_LIST, length, items + next))
                     : !gki_matches(match, pattern->kids[i], items[next]))
            return false;
        next += length;
    }
    return true;
}

/* The bits are compared, so 0 does not match -0. An unsized expression has no one value until it has a width. */
static bool has_value_of(const gk_node *literal, bool is_negated, const gk_node *node) {
    if (!gki_known(node) || node->effects & GKI_VISIBLE) return false;
    if (node->type->scalar == GKI_UNSIZED && node->kind != GK_LITERAL) return false;
    const gki_type *wide = gki_scalar(GK_DOUBLE);
    double wanted = gki_convert_value(literal->value, literal->type, wide).real;
    return gki_real_value(is_negated ? -wanted : wanted).integer ==
           gki_convert_value(node->value, node->type, wide).integer;
}

bool gki_matches(gki_match *match, const gk_node *pattern, gk_node *node) {
    bool is_hole = gki_is_hole(pattern);
    if (is_hole && is_word(pattern)) return fill(match, pattern, node);
    if (pattern->kind == GK_LITERAL)
        return match->by_value ? has_value_of(pattern, false, node) : gki_equal(pattern, node);
    if (match->by_value && gki_is_op(pattern, GK_UNARY, GKI_NEG) && pattern->kids[0]->kind == GK_LITERAL)
        return has_value_of(pattern->kids[0], true, node);
    if (pattern->kind == GK_NAME) return is_word(node) && pattern->name == node->name;
    if (pattern->kind != node->kind || gk_qualifiers_of(pattern) != gk_qualifiers_of(node)) return false;
    bool has_op =
        node->kind == GK_UNARY || node->kind == GK_BINARY || node->kind == GK_ASSIGN || node->kind == GK_ARRAY_TYPE;
    if ((has_op && pattern->op != node->op) || (!is_hole && pattern->name != node->name)) return false;
    if (is_hole && !fill(match, pattern, gki_name(node->cx, node->name))) return false;
    if (node->kind == GK_LIST || node->kind == GK_BLOCK || node->kind == GK_CALL_OF || node->kind == GK_BRACES)
        return gki_matches_items(match, pattern, node->count, node->kids);
    for (size_t i = 0; i < pattern->count; i++)
        if (pattern->count != node->count || !gki_matches(match, pattern->kids[i], node->kids[i])) return false;
    return pattern->count == node->count;
}
