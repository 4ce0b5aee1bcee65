/* Flattening sequences into statements. */
#include "passes/flatten.h"
#include "parser/parser.h"

typedef struct flattener {
    gki_names *names;
    gki_nodes before; /* what must run before the statement being rebuilt */
} flattener;

static gk_node *flatten_statement(gk_node *node, void *names);

gk_node *gki_sequence(const gki_nodes *statements, gk_node *value, const gki_type *type) {
    if (!statements->count) return value;
    gk_node *sequence = gki_make(value->cx, GKI_SEQUENCE, GKI_KIDS(gki_list(value->cx, statements), value));
    sequence->type = type;
    return sequence;
}

static gk_node *flatten_choice(flattener *f, gk_node *node, gk_node *condition) {
    gk_context *cx = node->cx;
    bool logical = node->kind == GK_BINARY;
    gk_node *result = gki_name(cx, gki_fresh(f->names, logical ? "holds" : "chosen"));
    gk_node *branch = gki_if(condition, gki_assign(GKI_NO_OPERATOR, result, node->kids[1]));
    if (logical)
        branch = gki_with_kid(branch, 0, node->op == GKI_AND ? result : gki_unary(GKI_NOT, result));
    else
        branch = gki_with_kid(branch, 2, gki_assign(GKI_NO_OPERATOR, result, node->kids[2]));
    result->type = logical ? gki_scalar(GK_BOOL) : node->type;
    GKI_PUSH(cx, &f->before, gki_variable(cx, result->type, result->name, logical ? condition : NULL));
    GKI_PUSH(cx, &f->before, flatten_statement(branch, f->names));
    return result;
}

static gk_node *flatten_expression(gk_node *node, void *data) {
    flattener *f = data;
    if (!(node->effects & GKI_SEQUENCED)) return node;
    if (node->kind == GKI_SEQUENCE) {
        for (size_t i = 0; i + 1 < node->count; i++) {
            gk_node *statement = flatten_statement(node->kids[i], f->names);
            GKI_PUSH(node->cx, &f->before, statement);
        }
        return flatten_expression(gki_last(node), f);
    }
    /* A generator's term runs once for each index, so its sequences wait until it has become a loop. */
    if (node->kind == GK_GENERATOR) return gki_with_kid(node, 0, flatten_expression(node->kids[0], f));
    bool chooses = node->kind == GK_SELECT || (node->kind == GK_BINARY && gki_operators[node->op].class == GKI_LOGICAL);
    if (chooses && (node->kids[1]->effects | gki_last(node)->effects) & GKI_SEQUENCED)
        return flatten_choice(f, node, flatten_expression(node->kids[0], f));
    return gki_map_kids(node, flatten_expression, f);
}

static bool fits_in_header(const gk_node *list) {
    GKI_EACH (item, list) {
        if (item->kind != GK_VARIABLE && item->kind != GK_ASSIGN && item->kind != GK_CALL_OF) return false;
        if ((item->kind == GK_VARIABLE) != (list->kids[0]->kind == GK_VARIABLE)) return false;
        if (item != list->kids[0] && item->kind == GK_VARIABLE && !(item->flags & GKI_JOINED)) return false;
    }
    return !(list->effects & GKI_SEQUENCED);
}

/* The test moves into the body. So do the steps if they must, at the top, where a `continue` still reaches them. */
static gk_node *flatten_loop(gk_node *loop, gki_names *names) {
    gk_context *cx = loop->cx;
    bool is_for = loop->kind == GK_FOR;
    gk_node *none = gki_make(cx, GK_LIST, 0, NULL), *condition = loop->kids[loop->kind == GK_WHILE ? 0 : 1];
    gk_node *start = is_for ? loop->kids[0] : none, *steps = is_for ? loop->kids[2] : none;
    gk_node *body = loop->kind == GK_DO ? loop->kids[0] : gki_last(loop);
    if (fits_in_header(start) && fits_in_header(steps) && !(condition->effects & GKI_SEQUENCED))
        return gki_with_kid(loop, loop->kind == GK_DO ? 0 : loop->count - 1, flatten_statement(body, names));

    gk_node *test =
        gki_present(condition) ? gki_if(gki_unary(GKI_NOT, condition), gki_make(cx, GK_BREAK, 0, NULL)) : none;
    if (body->kind == GK_BLOCK) body = gki_make(cx, GK_LIST, body->count, body->kids);
    if (loop->kind == GK_DO || !fits_in_header(steps))
        loop = GKI_STATEMENTS(cx, "for (bool $again = false;; $again = true) { if ($again) $later; $always; $body; }",
                              {"$again", gki_name(cx, gki_fresh(names, "again"))}, {"$later", is_for ? steps : test},
                              {"$always", is_for ? test : none}, {"$body", body});
    else
        loop =
            gki_make(cx, GK_FOR, GKI_KIDS(none, gki_nothing(cx), steps, gki_make(cx, GK_BLOCK, GKI_KIDS(test, body))));
    return flatten_statement(start->count ? gki_make(cx, GK_BLOCK, GKI_KIDS(start, loop)) : loop, names);
}

static gk_node *flatten_statement(gk_node *node, void *names) {
    flattener f = {names};
    if (!(node->effects & (GKI_SEQUENCED | GKI_LOOPS))) return node;
    switch (node->kind) {
    case GK_FOR:
    case GK_WHILE:
    case GK_DO: return flatten_loop(node, names);
    case GK_MODULE:
    case GK_LIST:
    case GK_BLOCK: return gki_map_kids(node, flatten_statement, names);
    case GK_FUNCTION:
    case GK_KERNEL:
    case GK_PROGRAM: return gki_with_kid(node, GKI_BODY, flatten_statement(node->kids[GKI_BODY], names));
    case GK_IF:
    case GK_FORALL:
        node = gki_with_kid(node, 0, flatten_expression(node->kids[0], &f));
        for (size_t i = 1; i < node->count; i++) node = gki_with_kid(node, i, flatten_statement(node->kids[i], names));
        break;
    default: {
        bool was_call = node->kind == GK_CALL_OF || node->kind == GKI_SEQUENCE;
        node = flatten_expression(node, &f);
        if (was_call && node->kind != GK_CALL_OF) node = gki_nothing(node->cx);
    }
    }
    if (!f.before.count) return node;
    GKI_PUSH(node->cx, &f.before, node);
    return gki_list(node->cx, &f.before);
}

gk_node *gki_flatten(gk_node *tree, gki_names *names) { return flatten_statement(tree, names); }
