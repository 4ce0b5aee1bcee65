/* Which children each kind of node can have. */
#include "ast/shape.h"

#include <string.h>

#define ONE(kind) ((uint64_t)1 << (kind))
#define SPAN(first, last) (ONE((last) + 1) - ONE(first))
#define VALUES SPAN(GK_LITERAL, GK_FIELD)
#define TYPES SPAN(GK_TYPE_NAME, GK_ARRAY_TYPE)

typedef enum role {
    NO_CHILD,
    DECLARATION,
    FIELD,
    TYPE,
    TYPE_NAME,
    ROW,
    STATEMENT,
    BLOCK,
    LAUNCH,
    ABSENT,
    VALUE,
    MAYBE_VALUE,
    INITIALISER,
    MAYBE_INITIALISER,
    ARGUMENT,
    TYPE_NAMES, /* from here on, lists of these */
    PARAMETERS,
    RANGES,
    FIRST_STATEMENTS,
    STEPS
} role;

static const struct {
    const char *words;
    uint64_t kinds;
} ROLES[] = {
    [DECLARATION] = {"a declaration", SPAN(GK_IMPORT, GK_PROGRAM) | ONE(GK_VARIABLE) | ONE(GK_COMMENT)},
    [FIELD] = {"a variable", ONE(GK_VARIABLE) | ONE(GK_COMMENT)},
    [TYPE] = {"a type", TYPES},
    [TYPE_NAME] = {"a type name", ONE(GK_TYPE_NAME)},
    [ROW] = {"a type name or an array type", ONE(GK_TYPE_NAME) | ONE(GK_ARRAY_TYPE)},
    [STATEMENT] = {"a statement",
                   SPAN(GK_BLOCK, GK_RETURN) | ONE(GK_VARIABLE) | ONE(GK_COMMENT) | ONE(GK_CALL_OF) | ONE(GK_NOTHING)},
    [BLOCK] = {"a block", ONE(GK_BLOCK)},
    [LAUNCH] = {"an index block", ONE(GK_INDEX_BLOCK)},
    [ABSENT] = {"nothing", ONE(GK_NOTHING)},
    [VALUE] = {"an expression", VALUES},
    [MAYBE_VALUE] = {"an expression or nothing", VALUES | ONE(GK_NOTHING)},
    [INITIALISER] = {"an expression or braces", VALUES | ONE(GK_BRACES)},
    [MAYBE_INITIALISER] = {"an expression, braces or nothing", VALUES | ONE(GK_BRACES) | ONE(GK_NOTHING)},
    [ARGUMENT] = {"an expression", VALUES},
    [TYPE_NAMES] = {"type names", ONE(GK_TYPE_NAME)},
    [PARAMETERS] = {"parameters", ONE(GK_PARAMETER)},
    [RANGES] = {"ranges", ONE(GK_RANGE)},
    [FIRST_STATEMENTS] = {"variables, assignments or calls", ONE(GK_VARIABLE) | ONE(GK_ASSIGN) | ONE(GK_CALL_OF)},
    [STEPS] = {"assignments or calls", ONE(GK_ASSIGN) | ONE(GK_CALL_OF)},
};

/* A child past the last role has the first. */
static const struct {
    const char *text;
    role roles[5];
} KINDS[GK_KIND_COUNT] = {
    [GK_NOTHING] = {"nothing"},
    [GK_LIST] = {"list"},
    [GK_COMMENT] = {"comment"},
    [GK_MODULE] = {"module", {DECLARATION}},
    [GK_IMPORT] = {"import", {DECLARATION}},
    [GK_STRUCT] = {"struct", {FIELD}},
    [GK_TYPEDEF] = {"typedef", {TYPE_NAME}},
    [GK_FUNCTION] = {"function", {TYPE_NAMES, TYPE_NAME, PARAMETERS, ABSENT, BLOCK}},
    [GK_KERNEL] = {"kernel", {TYPE_NAMES, TYPE_NAME, PARAMETERS, LAUNCH, BLOCK}},
    [GK_PROGRAM] = {"program", {TYPE_NAMES, TYPE_NAME, PARAMETERS, ABSENT, BLOCK}},
    [GK_PARAMETER] = {"parameter", {TYPE}},
    [GK_VARIABLE] = {"variable", {TYPE, MAYBE_INITIALISER}},
    [GK_RANGE] = {"range", {MAYBE_VALUE, VALUE}},
    [GK_SIZE] = {"size"},
    [GK_INDEX_BLOCK] = {"index_block", {RANGES}},
    [GK_TYPE_NAME] = {"type_name"},
    [GK_POINTER_TYPE] = {"pointer_type", {TYPE_NAME}},
    [GK_ARRAY_TYPE] = {"array_type", {ROW, VALUE}},
    [GK_BLOCK] = {"block", {STATEMENT}},
    [GK_ASSIGN] = {"assign", {VALUE, VALUE}},
    [GK_IF] = {"if", {VALUE, STATEMENT, STATEMENT}},
    [GK_FOR] = {"for", {FIRST_STATEMENTS, MAYBE_VALUE, STEPS, STATEMENT}},
    [GK_WHILE] = {"while", {VALUE, STATEMENT}},
    [GK_DO] = {"do", {STATEMENT, VALUE}},
    [GK_FORALL] = {"forall", {RANGES, STATEMENT}},
    [GK_BREAK] = {"break"},
    [GK_CONTINUE] = {"continue"},
    [GK_RETURN] = {"return", {MAYBE_VALUE}},
    [GK_LITERAL] = {"literal"},
    [GK_STRING] = {"string"},
    [GK_NAME] = {"name"},
    [GK_UNARY] = {"unary", {VALUE}},
    [GK_BINARY] = {"binary", {VALUE, VALUE}},
    [GK_SELECT] = {"select", {VALUE, VALUE, VALUE}},
    [GK_CALL_OF] = {"call", {ARGUMENT}},
    [GK_INDEX] = {"index", {VALUE, VALUE}},
    [GK_FIELD] = {"field", {VALUE}},
    [GK_BRACES] = {"braces", {INITIALISER}},
    [GK_GENERATOR] = {"generator", {RANGES, VALUE}},
};

const char *gk_kind_text(gk_kind kind) { return (unsigned)kind < GK_KIND_COUNT ? KINDS[kind].text : "unknown"; }

bool gki_is_expression(const gk_node *node) { return ONE(node->kind) & VALUES; }

bool gki_would_steal_else(const gk_node *node) {
    if (node->kind == GK_IF && !gki_present(node->kids[2])) return true;
    return node->kind >= GK_IF && node->kind <= GK_FORALL && node->kind != GK_DO &&
           gki_would_steal_else(gki_last(node));
}

gk_node *gki_own(gk_context *cx, gk_node *node) {
    if (node->cx != cx) GKI_REFUSE(cx, "this '%s' node belongs to another context", gk_kind_text(node->kind));
    return node;
}

/* Each list has a space around every word. */
static bool is_listed(const char *list, const char *word) {
    size_t length = strlen(word);
    for (const char *at = strstr(list, word); at; at = strstr(at + 1, word))
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

const char *gki_word(gk_context *cx, const char *text) {
    static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    static const char KEYWORDS[] =
        " break case const continue default do else enum extern false for forall goto if import inline kernel program"
        " register restrict return shared signed sizeof static struct switch texture true typedef union unsigned"
        " volatile while __constant __device__ __global __global__ __host__ __kernel __local __restrict__ __shared__ ";
    if (!text[0] || text[strspn(text, LETTERS)] || (text[0] >= '0' && text[0] <= '9'))
        GKI_REFUSE(cx, "'%.60s' is no name: a name has letters, digits and '_', and starts with no digit", text);
    if (is_listed(KEYWORDS, text)) GKI_REFUSE(cx, "'%s' is reserved, so it cannot be a name", text);
    return gki_intern(cx, text);
}

bool gki_is_reserved_type(const char *name) {
    return is_listed(" auto bool char double float int long short void ", name);
}

static void check_declared(const gk_node *node) {
    if (gki_is_reserved_type(node->name)) GKI_REFUSE(node->cx, "'%s' is reserved, so it cannot be a name", node->name);
}

static void check_kid(const gk_node *parent, size_t index, role wanted, const gk_node *kid) {
    if (ROLES[wanted].kinds & ONE(kid->kind)) return;
    bool names_type = kid->kind == GK_TYPE_NAME && index == 0 && wanted == ARGUMENT && !strcmp(parent->name, "bitcast");
    if (names_type || (wanted == ARGUMENT && kid->kind == GK_GENERATOR && index + 1 == parent->count)) return;
    GKI_REFUSE(parent->cx, "child %zu of '%s' must be %s, not '%s'", index, gk_kind_text(parent->kind),
               ROLES[wanted].words, gk_kind_text(kid->kind));
}

static void check_list(const gk_node *parent, size_t index, role wanted) {
    const gk_node *list = parent->kids[index];
    if (list->kind != GK_LIST || (wanted == RANGES && !list->count))
        GKI_REFUSE(parent->cx, "child %zu of '%s' must be a list of %s%s", index, gk_kind_text(parent->kind),
                   wanted == RANGES ? "one or more " : "", ROLES[wanted].words);
    GKI_EACH (item, list) {
        check_kid(parent, index, wanted, item);
        if (wanted == TYPE_NAMES) check_declared(item);
    }
}

static const char *base_name(const gk_node *type) { return type->count ? base_name(type->kids[0]) : type->name; }

static void check_loop_start(const gk_node *start) {
    GKI_EACH (item, start) {
        const gk_node *first = start->kids[0];
        if (item->kind != GK_VARIABLE && first->kind != GK_VARIABLE) continue;
        if (item->kind != first->kind || (item->flags ^ first->flags) & (GKI_CONST | GKI_SHARED) ||
            base_name(item->kids[0]) != base_name(first->kids[0]))
            GKI_REFUSE(start->cx, "a 'for' starts with variables of one type, or with assignments and calls");
    }
}

static void check_axes(const gk_node *type) {
    int rank = 0;
    for (const gk_node *axis = type; axis->kind == GK_ARRAY_TYPE; axis = axis->kids[0]) {
        if (++rank > GKI_MAX_RANK) GKI_REFUSE(type->cx, "an array has at most %d axes", GKI_MAX_RANK);
        if (!axis->op != !type->op) GKI_REFUSE(type->cx, "either every axis of an array has a boundary mode, or none");
    }
}

gk_node *gki_shaped(gk_node *node) {
    if (node->kind == GK_LIST || node->kind >= GK_KIND_COUNT) return node;
    const role *roles = KINDS[node->kind].roles;
    for (size_t i = 0; i < node->count; i++) {
        role wanted = i < GKI_COUNT(KINDS[0].roles) && roles[i] ? roles[i] : roles[0];
        if (wanted >= TYPE_NAMES)
            check_list(node, i, wanted);
        else
            check_kid(node, i, wanted, node->kids[i]);
    }
    if (node->depth > GKI_MAX_NESTING + 8)
        GKI_REFUSE(node->cx, "nesting is deeper than %d, operator chains included", GKI_MAX_NESTING);
    if (node->kind >= GK_STRUCT && node->kind <= GK_RANGE) check_declared(node);
    if (node->kind == GK_FOR) check_loop_start(node->kids[0]);
    if (node->kind == GK_ARRAY_TYPE) check_axes(node);
    if (gki_is_entry(node) && strcmp(node->kids[GKI_RESULT]->name, "void") != 0)
        GKI_REFUSE(node->cx, "the result of a kernel or a program is void");
    if (node->flags & GKI_C_CAST && (node->count != 1 || !gki_is_expression(node->kids[0])))
        return gki_with_flags(node, node->flags & ~(uint32_t)GKI_C_CAST);
    if (node->kind == GK_IF && gki_present(node->kids[2]) && gki_would_steal_else(node->kids[1]))
        return gki_with_kid(node, 1, gki_make(node->cx, GK_BLOCK, 1, &node->kids[1]));
    return node;
}

static bool has_own_effect(gk_node *node, void *data) {
    (void)data;
    if (node->effects & GKI_VISIBLE || node->kind == GK_ASSIGN || (node->kind >= GK_BREAK && node->kind <= GK_RETURN))
        return true;
    if (node->kind != GK_CALL_OF || node->op || node->decl || gki_number_named(node->name, GK_FLOAT)) return false;
    gki_builtin builtin = gki_builtin_named(node->name, node->count);
    return !builtin || gki_builtins[builtin].effects & GKI_VISIBLE;
}

bool gki_has_effect(gk_node *node) { return gki_find(node, has_own_effect, NULL) != NULL; }

static const char BAD_PATTERN; /* its address is a key among the context's patterns */

void gki_note_bad_pattern(gk_context *cx, bool is_bad) {
    gki_map_put(cx, &cx->quotations, &BAD_PATTERN, is_bad ? cx : NULL);
}

void gki_begin_callbacks(const gki_frame *frame) {
    if (!frame->outer) gki_note_bad_pattern(frame->cx, false);
}

void gki_stop_on_bad_pattern(gk_context *cx) {
    if (gki_map_get(&cx->quotations, &BAD_PATTERN)) gki_raise(cx);
}
