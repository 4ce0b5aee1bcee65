/* Rewriting by a user's callbacks and rules. */
#include "passes/symbolic/symbolic.h"

#include <string.h>

typedef struct callback {
    gk_rewriter *rewriter;
    void *data;
} callback;

static gk_node *call_back(gk_node *node, void *data) {
    const callback *user = data;
    gk_context *cx = node->cx;
    gk_node *result = user->rewriter(node, user->data);
    gki_stop_on_bad_pattern(cx);
    if (!result) {
        /* The message of whatever failed in the callback comes first. */
        gki_error_append("%s%s: error: the callback gave NULL", gk_error()[0] ? "\n" : "", cx->frame->function);
        gki_raise(cx);
    }
    return gki_own(cx, result);
}

static gk_node *map_shaped(gk_node *node, gki_rewriter *rewriter, void *data) {
    gk_node *result = gki_map_kids(node, rewriter, data);
    return result == node ? node : gki_shaped(result);
}

static gk_node *call_back_upward(gk_node *node, void *data) {
    return call_back(map_shaped(node, call_back_upward, data), data);
}

static gk_node *checked_if_module(gk_node *tree) { return tree->kind == GK_MODULE ? gki_check(tree) : tree; }

gk_node *gk_rewrite(gk_node *tree, gk_rewriter *rewriter, void *data) {
    GKI_REQUIRE(tree && rewriter, NULL);
    GKI_ENTER(tree->cx, NULL);
    gki_begin_callbacks(&frame);
    return GKI_LEAVE(call_back_upward(checked_if_module(tree), &(callback){rewriter, data}));
}

gk_node *gk_rewrite_children(gk_node *node, gk_rewriter *rewriter, void *data) {
    GKI_REQUIRE(node && rewriter, NULL);
    GKI_ENTER(node->cx, NULL);
    gki_begin_callbacks(&frame);
    return GKI_LEAVE(map_shaped(node, call_back, &(callback){rewriter, data}));
}

gk_node *gk_bound(const gk_binding holes[], const char *name) {
    GKI_REQUIRE(holes && name, NULL);
    for (; holes->name; holes++)
        if (strcmp(holes->name, name + (name[0] == '$')) == 0) return holes->value;
    gki_error("gk_bound: error: the rule has no hole '%s'", name);
    return NULL;
}

/* Each place in a pattern where a hole is an expression, in order. */
typedef struct use {
    const char *hole;
    bool is_conditional; /* it may run any number of times */
} use;
typedef GKI_ARRAY(use) uses;

bool gki_is_statement_place(const gk_node *parent, size_t index) {
    if (parent->kind == GK_IF || parent->kind == GK_DO) return (index > 0) == (parent->kind == GK_IF);
    if (parent->kind >= GK_FOR && parent->kind <= GK_FORALL) return index + 1 == parent->count;
    return parent->kind == GK_LIST || parent->kind == GK_BLOCK;
}

static bool runs_once(const gk_node *parent, size_t index) {
    if (parent->kind == GK_WHILE || parent->kind == GK_DO) return false;
    if (parent->kind == GK_BINARY) return index == 0 || gki_operators[parent->op].class != GKI_LOGICAL;
    bool branches = parent->kind == GK_SELECT || parent->kind == GK_GENERATOR ||
                    (parent->kind >= GK_IF && parent->kind <= GK_FORALL);
    return index == 0 || !branches;
}

static void find_uses(const gk_node *node, bool is_conditional, uses *found) {
    /* Whoever writes a statement's hole twice, or not at all, means it. */
    for (size_t i = 0; i < node->count; i++)
        if (node->kids[i]->kind != GK_NAME || !gki_is_statement_place(node, i))
            find_uses(node->kids[i], is_conditional || !runs_once(node, i), found);
    if ((node->kind == GK_NAME || node->kind == GK_CALL_OF) && gki_is_hole(node))
        GKI_PUSH(node->cx, found, (use){node->name, is_conditional});
}

typedef struct rule {
    const gk_rule *source;
    gk_node *from, *to;
    uses before, after;
    bool moves_holes;
} rule;

static bool same_uses(const rule *r, const gki_match *effects) {
    for (size_t i = 0, j = 0;; i++, j++) {
        while (effects && i < r->before.count && !gki_matched(effects, r->before.items[i].hole)) i++;
        while (effects && j < r->after.count && !gki_matched(effects, r->after.items[j].hole)) j++;
        if (i == r->before.count || j == r->after.count) return i == r->before.count && j == r->after.count;
        use a = r->before.items[i], b = r->after.items[j];
        if (a.hole != b.hole || a.is_conditional || b.is_conditional) return false;
    }
}

static bool calls_through(gk_node *node, void *hole) { return node->kind == GK_CALL_OF && node->name == hole; }

/* A hole that is called holds only a name, so any effect in what was matched may be that call's. */
static bool keeps_effects(const rule *r, const gki_match *match, gk_node *const nodes[]) {
    if (!r->moves_holes) return true;
    gki_match effects;
    effects.count = 0;
    for (size_t i = 0; i < match->count; i++) {
        bool has_effect = gki_has_effect(match->holes[i].value);
        if (gki_find(r->from, calls_through, (void *)match->holes[i].name))
            for (size_t j = 0; j < (r->from->kind == GK_LIST ? r->from->count : 1); j++)
                has_effect = has_effect || gki_has_effect(nodes[j]);
        if (has_effect) effects.holes[effects.count++] = match->holes[i];
    }
    return same_uses(r, &effects);
}

static bool passes_guard(const rule *r, const gki_match *match) {
    if (!r->source->guard) return true;
    gk_binding holes[GKI_MAX_HOLES + 1];
    for (size_t i = 0; i < match->count; i++) holes[i] = (gk_binding){match->holes[i].name + 1, match->holes[i].value};
    holes[match->count] = (gk_binding){0};
    bool passes = r->source->guard(holes, r->source->data);
    gki_stop_on_bad_pattern(r->from->cx);
    return passes;
}

static bool is_unbound(gk_node *node, void *from) { return gki_is_hole(node) && !gki_count_uses(from, node->name); }

static bool declares(gk_node *node, void *data) {
    (void)data;
    return gki_declares_variable(node) && !gki_is_hole(node);
}

static rule read_rule(gk_context *cx, const gk_rule *source) {
    if (!source->from || !source->to) GKI_REFUSE(cx, "a side of a rule is NULL");
    rule r = {source, gki_user_pattern(cx, "<rule>", source->from)};
    bool of_statements = r.from->kind == GK_LIST;
    r.to = gki_pattern(cx, "<rule>", source->to, of_statements ? GKI_STATEMENT_SYNTAX : GKI_EXPRESSION_SYNTAX);
    if (of_statements && !r.from->count) GKI_REFUSE(cx, "the left side of a rule is empty");
    for (size_t i = 0; of_statements && i < r.from->count; i++)
        if (gki_is_run(r.from->kids[i]))
            gki_fail(cx, r.from->kids[i]->span, "in a rule, any number of statements stand between braces");
    const gk_node *unbound = gki_find(r.to, is_unbound, r.from);
    if (unbound) gki_fail(cx, unbound->span, "the left side of the rule has no hole %s", unbound->name);
    find_uses(r.from, false, &r.before);
    find_uses(r.to, false, &r.after);
    r.moves_holes = !same_uses(&r, NULL);
    return r;
}

typedef struct rule_set {
    GKI_ARRAY(rule) rules;
    gki_names names; /* the tree's, if a rule declares a variable */
    size_t largest;  /* a tree that grows past this will not settle */
    const rule *latest;
} rule_set;

static _Noreturn void never_settles(const rule_set *set) {
    GKI_REFUSE(set->names.cx, "the rules never settle: '%.200s => %.200s' goes on applying", set->latest->source->from,
               set->latest->source->to);
}

/* What a rule makes of an expression, or of as many statements as its left side has; NULL if it changes nothing. */
static gk_node *try_rule(rule_set *set, const rule *r, gk_node *const nodes[]) {
    bool of_statements = r->from->kind == GK_LIST;
    gki_match match;
    match.count = 0;
    match.by_value = false;
    if (!(of_statements ? gki_matches_items(&match, r->from, r->from->count, nodes)
                        : gki_matches(&match, r->from, nodes[0])) ||
        !keeps_effects(r, &match, nodes) || !passes_guard(r, &match))
        return NULL;
    gk_node *result = gki_instantiate_pattern(r->to, match.count, match.holes, &set->names);
    bool is_same = of_statements ? result->count == r->from->count : gki_equal(result, nodes[0]);
    for (size_t i = 0; of_statements && is_same && i < result->count; i++)
        is_same = gki_equal(result->kids[i], nodes[i]);
    if (is_same) return NULL;
    set->latest = r;
    if (result->size > set->largest || (result->depth > GKI_MAX_NESTING && result->depth > nodes[0]->depth))
        never_settles(set);
    return result;
}

/* Gives how many of the statements a rule has replaced. */
static size_t try_statements(rule_set *set, size_t count, gk_node *const statements[], gk_node **result) {
    for (const rule *r = set->rules.items; r < GKI_END(&set->rules); r++)
        if (r->from->kind == GK_LIST && r->from->count <= count && statements[0]->kind != GK_COMMENT &&
            (*result = try_rule(set, r, statements)))
            return r->from->count;
    return 0;
}

static gk_node *apply_in_block(rule_set *set, gk_node *block) {
    gki_nodes statements = {0};
    size_t copied = 0;
    for (size_t i = 0; i < block->count;) {
        gk_node *result = NULL;
        size_t taken = try_statements(set, block->count - i, block->kids + i, &result);
        for (; taken && copied < i; copied++) GKI_PUSH(block->cx, &statements, block->kids[copied]);
        if (taken) GKI_PUSH(block->cx, &statements, result);
        copied += taken;
        i += taken ? taken : 1;
    }
    if (!copied) return block;
    for (; copied < block->count; copied++) GKI_PUSH(block->cx, &statements, block->kids[copied]);
    return gki_shaped(gki_rebuild(block, statements.count, statements.items));
}

static bool is_statement(const gk_node *node) {
    return (node->kind >= GK_BLOCK && node->kind <= GK_RETURN) || node->kind == GK_VARIABLE || node->kind == GK_CALL_OF;
}

static gk_node *apply_to_statement(rule_set *set, gk_node *node) {
    gk_node *result = NULL;
    if (!is_statement(node) || !try_statements(set, 1, &node, &result)) return node;
    return result->count == 1 ? result->kids[0] : result;
}

static gk_node *apply_upward(gk_node *node, void *data) {
    rule_set *set = data;
    node = map_shaped(node, apply_upward, set);
    if (set->latest && node->size > set->largest) never_settles(set);
    if (node->kind == GK_BLOCK || (node->kind == GK_LIST && node->count && is_statement(node->kids[0])))
        return apply_in_block(set, node);
    if (node->kind >= GK_IF && node->kind <= GK_FORALL) {
        size_t body = node->kind == GK_DO ? 0 : node->kind == GK_FOR ? 3 : 1;
        gk_node *result = gki_with_kid(node, body, apply_to_statement(set, node->kids[body]));
        if (node->kind == GK_IF) result = gki_with_kid(result, 2, apply_to_statement(set, node->kids[2]));
        return result == node ? node : gki_shaped(result);
    }
    for (size_t i = 0; gki_is_expression(node) && i < set->rules.count; i++) {
        const rule *r = &set->rules.items[i];
        gk_node *result = r->from->kind == GK_LIST ? NULL : try_rule(set, r, &node);
        if (result) return result;
    }
    return node;
}

static gk_node *apply_rules(gk_node *tree, size_t count, const gk_rule rules[]) {
    gk_context *cx = tree->cx;
    rule_set set = {.names = {cx}, .largest = 16 * (size_t)tree->size + 100000};
    bool has_guard = false, has_variable = false;
    for (size_t i = 0; i < count; i++) {
        GKI_PUSH(cx, &set.rules, read_rule(cx, &rules[i]));
        has_guard = has_guard || rules[i].guard;
        has_variable = has_variable || gki_find(set.rules.items[i].to, declares, NULL);
    }
    if (has_variable) gki_take_names(&set.names, tree);
    tree = checked_if_module(tree);
    /* A round moves a term by at least one level, or one statement. Going back to an earlier tree shows a cycle. */
    const gk_node *earlier = tree;
    for (unsigned round = 1, limit = 200 + 2U * tree->depth; count; round++) {
        gk_node *next = apply_upward(tree, &set);
        next = apply_to_statement(&set, next);
        if (next == tree) break;
        if (round == limit || gki_equal(next, earlier)) never_settles(&set);
        tree = has_guard ? checked_if_module(next) : next;
        if (!(round & (round - 1))) earlier = tree;
    }
    return tree;
}

gk_node *gk_apply_rules(gk_node *tree, size_t count, const gk_rule rules[]) {
    GKI_REQUIRE(tree && (rules || !count), NULL);
    GKI_ENTER(tree->cx, NULL);
    gki_begin_callbacks(&frame);
    return GKI_LEAVE(apply_rules(tree, count, rules));
}
