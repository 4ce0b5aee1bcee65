/* Where effects may stand, so that no result depends on the order in which an expression is worked out. */
#include "passes/check/checker.h"

typedef struct statement_scan {
    const gk_node *statement;
    gk_node *writer; /* the one call in it that writes memory */
} statement_scan;

bool gki_writes_argument(const gk_node *call, size_t index) {
    if (call->decl) return gki_writes_through(call->decl->kids[GKI_PARAMETERS]->kids[index]);
    return gki_builtins[call->op].effects & GKI_WRITES && index == 0;
}

static bool is_writer(const gk_node *node) {
    for (size_t i = 0; node->kind == GK_CALL_OF && i < node->count; i++)
        if (gki_writes_argument(node, i)) return true;
    return false;
}

static bool find_writer(gk_node *node, void *data) {
    statement_scan *scan = data;
    bool per_element =
        node->kind == GK_GENERATOR || (node->kind == GK_CALL_OF && node->type && gki_is_array(node->type));
    if (per_element && node->effects & (GKI_WRITES | GKI_ATOMIC)) {
        gki_report(node->cx, node->span, "terms and elements have no order, so they cannot write memory; use a loop");
        return true;
    }
    if (!is_writer(node)) return false;
    if (scan->writer) {
        gki_report(node->cx, node->span, "this is the second call in one statement that writes memory");
        gki_hint("their order would be unknown: give each a statement of its own");
        return true;
    }
    scan->writer = node;
    return false;
}

static const gk_node *other_read(const statement_scan *scan, const gk_node *node, const gk_node *written) {
    if (node == scan->writer) return NULL;
    if (node->kind == GK_NAME) return node->decl == written ? node : NULL;
    for (size_t i = 0; i < node->count; i++) {
        const gk_node *kid = node->kids[i], *found = NULL;
        /* Storing to a place reads only its subscripts. */
        if (node->kind == GK_ASSIGN && !node->op && i == 0)
            for (; kid->count && !found; kid = kid->kids[0])
                found = kid->kind == GK_INDEX ? other_read(scan, kid->kids[1], written) : NULL;
        else
            found = other_read(scan, kid, written);
        if (found) return found;
    }
    return NULL;
}

static void check_order(gk_node *statement) {
    statement_scan scan = {statement, NULL};
    if (gki_find(statement, find_writer, &scan) || !scan.writer) return;
    for (size_t i = 0; i < scan.writer->count; i++) {
        const gk_node *written = gki_writes_argument(scan.writer, i) ? gki_root(scan.writer->kids[i]) : NULL;
        const gk_node *read = written ? other_read(&scan, statement, written) : NULL;
        if (!read) continue;
        gki_report(read->cx, read->span, "'%s' is read here, and written by %s in the same statement", read->name,
                   scan.writer->name);
        gki_hint("their order would be unknown: use two statements");
    }
}

static bool is_scan(gk_node *node, void *allowed) { return gki_rule_of(node) == GKI_RULE_PREFIXES && node != allowed; }

static void check_simple(gk_node *node) {
    if (node->effects & (GKI_WRITES | GKI_ATOMIC)) check_order(node);
    if (!(node->effects & GKI_PARALLEL)) return;
    bool stores = (node->kind == GK_ASSIGN && !node->op) || node->kind == GK_VARIABLE;
    const gk_node *scan = gki_find(node, is_scan, stores ? node->kids[1] : NULL);
    if (scan) gki_report(node->cx, scan->span, "%s is a statement of a program: y = %s(...);", scan->name, scan->name);
}

static void check_statements(gk_node *node) {
    if (!(node->effects & (GKI_WRITES | GKI_ATOMIC | GKI_PARALLEL))) return;
    if (node->kind == GK_LIST || (node->kind >= GK_BLOCK && node->kind <= GK_FORALL && node->kind != GK_ASSIGN)) {
        GKI_EACH (kid, node) check_statements(kid);
    } else {
        check_simple(node);
    }
}

static bool synchronises(gk_node *node, void *data) {
    (void)data;
    if (node->kind != GK_CALL_OF || (node->decl && gki_is_entry(node->decl))) return false;
    return (node->decl ? node->decl->effects : gki_builtins[node->op].effects) & GKI_SYNCS;
}

void gki_check_effects(gk_node *callable) {
    gk_node *body = callable->kids[GKI_BODY];
    check_statements(body);
    if (!(body->effects & GKI_SYNCS) || callable->kind == GK_FUNCTION || callable->kids[GKI_LAUNCH]->count == 2) return;
    const gk_node *call = gki_find(body, synchronises, NULL);
    if (!call) return;
    gki_report(call->cx, call->span, "%s needs cooperating threads%s", call->name,
               call->decl ? " for its barrier" : "");
    gki_hint("use it in a kernel with 'blocks (...) threads (...)'");
}
