/* Joining a scan to the forall after it, if that reads each prefix at its own index, as a filter does. */
#include "passes/lower/footprint.h"
#include "passes/lower/fusion/fusion.h"
#include "passes/lower/schedules/schedules.h"

enum { MAX_READER_NODES = 120, MAX_KEPT = 4 };

typedef struct prefixes {
    const char *array;
    gk_node *ranges, *own; /* the reader's, and its read */
    gki_nodes kept;        /* the subscripts of what later statements read */
} prefixes;

static bool is_own_read(gk_node *node, void *data) {
    const prefixes *p = data;
    return gki_is_own_place(node, p->ranges) && gki_base_name(node) == p->array;
}

static bool is_fold(gk_node *node, void *data) {
    (void)data;
    return node->kind == GKI_FOLD;
}

static bool can_join(gk_node *scan, gk_node *forall, prefixes *p) {
    if (forall->kind != GK_FORALL || forall->size > MAX_READER_NODES || forall->kids[0]->count != 1 ||
        forall->effects & (GKI_LOOPS | GKI_REDUCES | GKI_ATOMIC | GKI_PRINTS) || gki_find(forall, is_fold, NULL))
        return false;
    const gk_node *range = forall->kids[0]->kids[0], *scanned = gki_last(scan->kids[1])->kids[0]->kids[0];
    if (gki_present(range->kids[0]) || gki_present(scanned->kids[0]) || !gki_equal(range->kids[1], scanned->kids[1]))
        return false;
    p->ranges = forall->kids[0];
    p->own = gki_find(forall, is_own_read, p);
    gki_footprint reader = gki_footprint_of(forall), scanner = gki_footprint_of(scan);
    return p->own && p->own->type->scalar != GK_HALF && gki_only_through(forall, p->own) &&
           !gki_disturbs(&reader, &scanner);
}

/* Whether an index is the same wherever it is worked out, and cannot fail. */
static bool is_fixed(const gk_node *index) {
    if (gki_is_op(index, GK_BINARY, GKI_ADD) || gki_is_op(index, GK_BINARY, GKI_SUB))
        return is_fixed(index->kids[0]) && is_fixed(index->kids[1]);
    return index->kind == GK_LITERAL || (index->kind == GK_NAME && index->decl && index->decl->kind == GK_SIZE);
}

/* Notes the elements that some code reads. False unless they are few and fixed. */
static bool note_reads(prefixes *p, gk_node *node) {
    if (node->kind == GK_NAME || gki_is_op(node, GK_UNARY, GKI_ADDRESS)) return !gki_mentions(node, p->array);
    if (node->kind == GK_INDEX && node->kids[0]->kind == GK_NAME && node->kids[0]->name == p->array) {
        GKI_PUSH(node->cx, &p->kept, node->kids[1]);
        return (!node->op || node->op == GKI_GUARDED) && is_fixed(node->kids[1]) && p->kept.count <= MAX_KEPT;
    }
    GKI_EACH (kid, node)
        if (!note_reads(p, kid)) return false;
    return true;
}

/* Whether the array is the block's own, and the statements from `rest` on need only the elements in `kept`. */
static bool needs_few(prefixes *p, const gk_node *block, size_t rest) {
    bool is_local = false;
    if (block->count - rest > GKI_FUSION_WINDOW) return false;
    for (size_t i = rest; i-- > 0 && rest - i < GKI_FUSION_WINDOW;)
        is_local = is_local || (block->kids[i]->kind == GK_VARIABLE && block->kids[i]->name == p->array);
    for (size_t i = rest; is_local && i < block->count; i++)
        if (!note_reads(p, block->kids[i])) return false;
    return is_local;
}

static gk_node *use_prefix(gk_node *node, void *data) {
    gk_node *const *pair = data;
    return gki_same_place(node, pair[0]) ? pair[1] : gki_map_kids(node, use_prefix, data);
}

/* A comment, or a check by the host such as that of the reader's bounds. */
static bool can_go_first(gk_node *statement) {
    return !(statement->effects & ~GKI_FAULTS) && !gki_may_jump(statement) &&
           !gki_footprint_of(statement).written.count;
}

bool gki_find_scan_reader(gki_lowering *l, const gk_node *program, const gk_node *block, size_t *at,
                          gki_scan_reader *reader) {
    gk_context *cx = l->cx;
    gk_node *scan = block->kids[*at], *target = scan->kids[0];
    size_t next = *at + 1;
    while (next < block->count && next - *at < GKI_FUSION_WINDOW && can_go_first(block->kids[next])) next++;
    prefixes p = {target->name};
    if (next == block->count || target->kind != GK_NAME || gki_rank(target->type) != 1 ||
        !can_join(scan, block->kids[next], &p))
        return false;
    gk_node *index = gki_fresh_name(l, "place"), *value = gki_fresh_name(l, "outcome");
    gk_node *store = gki_assign(GKI_NO_OPERATOR, gki_index(target, index), value);
    gki_nodes statements = {0};
    if (needs_few(&p, block, next + 1))
        for (size_t i = 0; i < p.kept.count; i++)
            GKI_PUSH(cx, &statements, gki_if(gki_binary(GKI_EQ, index, p.kept.items[i]), store));
    else
        GKI_PUSH(cx, &statements, store);
    gki_forall forall = gki_open_forall(l, program, block->kids[next]);
    gk_node *prefix = gki_variable(cx, p.own->type, gki_fresh(&l->names, "prefix"), value);
    GKI_PUSH(cx, &statements, prefix);
    GKI_PUSH(cx, &statements,
             gki_with_indices(&forall, 1, index, use_prefix(forall.body, (gk_node *[]){p.own, gki_reference(prefix)})));
    *reader = (gki_scan_reader){index, value, gki_block(cx, &statements),
                                gki_make(cx, GK_LIST, next - *at - 1, block->kids + *at + 1)};
    gki_note(l, forall.source, "runs within the scan before it");
    *at = next;
    return true;
}
