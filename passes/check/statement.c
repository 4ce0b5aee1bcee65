/* Checking statements. */
#include "passes/check/checker.h"

static gk_node *check_kid(gk_node *statement, void *c) { return gki_check_statement(c, statement); }

gk_node *gki_check_statements(gki_checker *c, gk_node *parent) { return gki_map_kids(parent, check_kid, c); }

static bool check_target(gki_checker *c, const gk_node *target) {
    const gk_node *root = gki_root(target);
    if (!gki_is_place(target)) {
        gki_mistake(c, target, "this cannot be assigned to");
    } else if (target->kind == GK_NAME && root && (root->kind == GK_RANGE || root->kind == GK_SIZE)) {
        gki_mistake(c, target, "'%s' is %s, so it cannot change", root->name,
                    root->kind == GK_SIZE ? "a size" : "an index");
    } else if (!gki_is_writable(target)) {
        gki_mistake(c, target, "'%s' is const, so it cannot be written", root ? root->name : "this");
    } else if (root && root->flags & GKI_IN_EXTENT) {
        gki_mistake(c, target, "an extent or the launch depends on '%s', so it cannot change; copy it", root->name);
    } else if (gki_is_array(target->type) && !c->scope->on_host) {
        gki_mistake(c, target, "a whole array is assigned only in a program, outside any forall");
        gki_hint("write a loop over its elements");
    } else {
        gki_mark_written(target, false);
        return true;
    }
    return false;
}

/* `x = ...` does not read x, though checking its name has said so. */
static gk_node *check_assigned_place(gki_checker *c, const gk_node *assign) {
    const gk_node *name = assign->kids[0];
    while (name->kind == GK_INDEX || name->kind == GK_FIELD) name = name->kids[0];
    gk_node *decl = name->kind == GK_NAME ? gki_map_get(&c->scope->variables, name->name) : NULL;
    bool unused = decl && !(decl->flags & GKI_USED) && !assign->op;
    gk_node *target = gki_check_in_mode(c, assign->kids[0], c->scope->on_host);
    bool has_subscripts =
        target->effects & GKI_INDEXES && target->kind == GK_INDEX && gki_refers_to(target->kids[1], decl);
    if (unused && !has_subscripts) decl->flags &= ~(uint32_t)GKI_USED;
    return target;
}

static gk_node *check_assign(gki_checker *c, gk_node *assign) {
    gk_node *target = check_assigned_place(c, assign), *value = assign->kids[1];
    const gki_type *type = target->type;
    if (type->kind != GKI_MISTAKE && !check_target(c, target)) type = &gki_mistake_type;
    if (value->kind == GK_BRACES) gki_fail(c->cx, value->span, "braces stand only in an initialiser");
    if (!assign->op) return gki_checked_copy(assign, GKI_KIDS(target, gki_check_initialiser(c, value, type)));

    value = gki_check_in_mode(c, value, gki_is_array(type));
    gk_node *node = gki_checked_copy(assign, GKI_KIDS(target, value));
    if (type->kind == GKI_MISTAKE || gki_has_mistaken_kid(node)) return node;
    bool whole = gki_is_array(type);
    if (whole && gki_is_array(value->type) && !gki_check_same_shape(c, node, type, value->type)) return node;
    const gki_type *result =
        gki_binary_type(c, node, node->op, gki_leaf(type), whole ? gki_leaf(value->type) : value->type);
    gki_check_divisor(c, node->op, result, value);
    if (!gki_is_pointer(type) || !gki_is_pointer(result)) gki_check_converts(c, value, result, gki_leaf(type));
    return node;
}

static gk_node *check_if(gki_checker *c, gk_node *node) {
    gk_node *kids[3] = {gki_check_condition(c, node->kids[0])};
    bool unreached = c->scope->unreached;
    for (int arm = 1; arm <= 2; arm++) {
        c->scope->unreached = unreached || (gki_known(kids[0]) && gki_never_false(kids[0]) != (arm == 1));
        kids[arm] = gki_check_statement(c, node->kids[arm]);
    }
    c->scope->unreached = unreached;
    return gki_checked_copy(node, 3, kids);
}

static gk_node *check_loop(gki_checker *c, gk_node *loop) {
    size_t outer = gki_open_block(c), body = loop->kind == GK_DO ? 0 : loop->count - 1;
    size_t condition = loop->kind == GK_WHILE ? 0 : 1;
    gk_node *kids[4];
    for (size_t i = 0; i < loop->count; i++) {
        gk_node *kid = loop->kids[i];
        c->scope->loops += i == body;
        if (i == condition)
            kids[i] = gki_present(kid) ? gki_check_condition(c, kid) : kid;
        else
            kids[i] = i == body ? gki_check_statement(c, kid) : gki_check_statements(c, kid);
        c->scope->loops -= i == body;
    }
    gki_close_scope(c, outer);
    return gki_checked_copy(loop, loop->count, kids);
}

/* A forall, or a kernel that a template launches in place. Its `slot` is that of its first variable. */
static gk_node *check_parallel(gki_checker *c, gk_node *node) {
    gki_scope *scope = c->scope, before = *scope;
    if (node->kind == GK_KERNEL && c->strict) gki_fail(c->cx, node->span, "a kernel is declared at the top level");
    if (!scope->on_host) {
        gki_mistake(c, node, scope->in_forall ? "a forall cannot be nested" : "a forall belongs in a program");
        gki_hint(scope->in_forall ? "list both ranges in one, or use a for loop"
                                  : "a kernel has 'over (i < n)' instead");
    }
    size_t outer = gki_open_block(c), head = node->kind == GK_KERNEL ? GKI_LAUNCH : 0;
    gk_node *draft = gki_clone(node);
    draft->slot = scope->slots;
    draft->kids[head] = head ? gki_check_launch(c, node->kids[head]) : gki_check_ranges(c, node->kids[head]);
    scope->launch = head ? draft->kids[head] : NULL;
    scope->in_forall = !head;
    scope->on_host = false;
    scope->loops = 0;
    draft->kids[head + 1] = gki_check_statement(c, node->kids[head + 1]);
    gki_close_scope(c, outer);
    scope->launch = before.launch;
    scope->in_forall = before.in_forall;
    scope->on_host = before.on_host;
    scope->loops = before.loops;
    return gki_checked_copy(draft, node->count, draft->kids);
}

static gk_node *check_jump(gki_checker *c, gk_node *jump) {
    const gki_scope *scope = c->scope;
    const char *word = jump->kind == GK_BREAK ? "break" : jump->kind == GK_RETURN ? "return" : "continue";
    if (scope->in_forall && (jump->kind == GK_RETURN || (jump->kind == GK_BREAK && !scope->loops))) {
        gki_mistake(c, jump, "'%s' cannot leave a forall, whose iterations are independent", word);
        gki_hint("'continue' ends one iteration");
    } else if (jump->kind != GK_RETURN && !scope->loops && !scope->in_forall) {
        gki_mistake(c, jump, "'%s' is outside any loop", word);
    }
    if (jump->kind != GK_RETURN) return jump;
    bool wanted = scope->result->kind != GKI_VOID;
    if (gki_present(jump->kids[0]) != wanted)
        gki_mistake(c, jump, wanted ? "'%s' must return a value" : "'%s' returns no value", scope->owner->name);
    if (!wanted || !gki_present(jump->kids[0])) return jump;
    return gki_checked_copy(jump, GKI_KIDS(gki_check_initialiser(c, jump->kids[0], scope->result)));
}

static gk_node *check_fold(gki_checker *c, gk_node *fold) {
    gk_node *target = gki_check_in_mode(c, fold->kids[0], false),
            *identity = gki_check_in_mode(c, fold->kids[1], false);
    gki_mark_written(target, false);
    return gki_checked_copy(fold, GKI_KIDS(target, identity, gki_check_in_mode(c, fold->kids[2], false)));
}

static gk_node *check_kind(gki_checker *c, gk_node *node) {
    switch (node->kind) {
    case GK_NOTHING:
    case GK_COMMENT: return node;
    case GK_VARIABLE: return gki_check_variable(c, node);
    case GK_ASSIGN: return check_assign(c, node);
    case GK_IF: return check_if(c, node);
    case GK_FOR:
    case GK_WHILE:
    case GK_DO: return check_loop(c, node);
    case GK_KERNEL:
    case GK_FORALL: return check_parallel(c, node);
    case GK_BREAK:
    case GK_CONTINUE:
    case GK_RETURN: return check_jump(c, node);
    case GKI_FOLD: return check_fold(c, node);
    case GKI_SEQUENCE: return gki_check_in_mode(c, node, false);
    case GK_CALL_OF: return gki_check_call(c, node, true);
    case GK_BLOCK: {
        size_t outer = gki_open_block(c);
        node = gki_check_statements(c, node);
        gki_close_scope(c, outer);
        return node;
    }
    default:
        gki_mistake(c, node, "this does nothing: a statement is a declaration, an assignment or a call");
        return node;
    }
}

gk_node *gki_check_statement(gki_checker *c, gk_node *statement) {
    bool elementwise = c->scope->elementwise;
    gki_descend(c, statement);
    c->scope->elementwise = false;
    statement = check_kind(c, statement);
    c->scope->elementwise = elementwise;
    c->depth--;
    return statement;
}
