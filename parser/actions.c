/* The grammar's longer actions: declarations, ranges, and putting comments back among the statements. */
#include "ast/shape.h"
#include "parser/syntax.h"

#include <string.h>

static const char *text_at(const gki_parser *parser, uint32_t offset) {
    return parser->source.text + (offset - parser->source.start);
}

const char *gki_span_text(const gki_parser *parser, gki_span span) {
    return gki_intern_bytes(parser->cx, text_at(parser, span.begin), span.end - span.begin);
}

gk_node *gki_placed(gk_node *node, gki_span span) {
    /* The module, function, block and statement around an expression do not count. */
    if (node->depth > GKI_MAX_NESTING + 8)
        gki_fail(node->cx, span, "nesting is deeper than %d, operator chains included", GKI_MAX_NESTING);
    node->span = span;
    return node;
}

gki_nodes gki_appended(gki_parser *parser, gki_nodes nodes, gk_node *node) {
    if (node->kind == GK_LIST) {
        GKI_EACH (item, node) GKI_PUSH(parser->cx, &nodes, item);
    } else if (gki_present(node)) {
        GKI_PUSH(parser->cx, &nodes, node);
    }
    return nodes;
}

/* How many lines end in the white space before `offset`. The start of the text counts as one. */
static int line_ends_before(const gki_parser *parser, uint32_t offset) {
    int count = 0;
    const char *c = text_at(parser, offset);
    for (; c > parser->source.text && strchr(" \t\r\n", c[-1]); c--)
        count += c[-1] == '\n' || (c[-1] == '\r' && *c != '\n');
    return count + (c == parser->source.text);
}

static void place(gki_parser *parser, gki_nodes *all, gk_node *node, bool moved) {
    int line_ends = line_ends_before(parser, node->span.begin);
    if (line_ends > 1 && !moved && !(node->flags & GKI_JOINED)) node->flags |= GKI_SPACED;
    if (line_ends == 0 && !moved && node->kind == GK_COMMENT) node->flags |= GKI_TRAILING;
    GKI_PUSH(parser->cx, all, node);
}

/* Inner blocks have taken their own comments already. One from within a statement goes before it. */
gk_node *gki_close_block(gki_parser *parser, int kind, gki_nodes items, gki_span span) {
    gk_node **comments = parser->comments.items;
    size_t first = parser->comments.count;
    while (first > 0 && comments[first - 1]->span.begin >= span.begin) first--;
    size_t next = first;
    gki_nodes all = {0};
    for (size_t i = 0; i <= items.count; i++) {
        gki_span item = i < items.count ? items.items[i]->span : (gki_span){span.end, span.end};
        for (; next < parser->comments.count && comments[next]->span.begin < item.begin; next++)
            place(parser, &all, comments[next], false);
        size_t lead = all.count;
        for (; next < parser->comments.count && comments[next]->span.begin < item.end; next++)
            place(parser, &all, comments[next], true);
        if (i == items.count) break;
        place(parser, &all, items.items[i], all.count > lead);
        if (line_ends_before(parser, item.begin) > 1 && !(all.items[lead]->flags & GKI_JOINED))
            all.items[lead]->flags |= GKI_SPACED;
    }
    while (next < parser->comments.count) comments[first++] = comments[next++];
    parser->comments.count = first;
    return gki_placed(gki_make(parser->cx, kind, all.count, all.items), span);
}

void gki_check_declared_name(const gk_node *name) {
    if (gki_is_reserved_type(name->name))
        gki_report(name->cx, name->span, "'%s' is reserved, so it cannot be a name", name->name);
}

static gk_boundary boundary_named(const gk_node *word) {
    for (gk_boundary mode = GK_ZERO; mode <= GK_MIRROR; mode++)
        if (strcmp(word->name, gki_boundary_name(mode)) == 0) return mode;
    gki_report(word->cx, word->span, "'%s' is no boundary mode", word->name);
    gki_hint("the modes are zero, clamp, wrap and mirror; or is a ',' or a ';' missing?");
    return GK_NO_BOUNDARY;
}

static gk_node *declared_type(gki_parser *parser, gk_node *type, gki_declarator declarator, const gk_node *value) {
    gk_context *cx = parser->cx;
    gki_nodes extents = declarator.extents, modes = declarator.modes;
    if (declarator.is_pointer) return gki_make(cx, GK_POINTER_TYPE, 1, &type);
    if (extents.count > GKI_MAX_RANK) gki_fail(cx, declarator.name->span, "an array has at most %d axes", GKI_MAX_RANK);
    if (modes.count > 1 && modes.count != extents.count)
        gki_fail(cx, modes.items[0]->span, "give one boundary mode, or one for each of the %zu axes", extents.count);
    gk_boundary mode = modes.count == 1 ? boundary_named(modes.items[0]) : GK_NO_BOUNDARY;
    for (size_t axis = extents.count; axis-- > 0;) {
        gk_node *extent = extents.items[axis];
        if (!gki_present(extent) && axis == 0 && value->kind == GK_BRACES) extent = gki_int(cx, value->count);
        if (!gki_present(extent)) {
            gki_report(cx, declarator.name->span, "the array '%s' needs an extent", declarator.name->name);
            gki_hint("name its size, as in %s[n]", declarator.name->name);
        }
        type = gki_make(cx, GK_ARRAY_TYPE, GKI_KIDS(type, extent));
        type->op = (uint8_t)(modes.count > 1 ? boundary_named(modes.items[axis]) : mode);
    }
    return type;
}

gk_node *gki_declare(gki_parser *parser, int kind, gki_specifier specifier, gki_declarator declarator, gk_node *value) {
    gki_check_declared_name(declarator.name);
    if (!value) value = gki_nothing(parser->cx);
    gk_node *kids[] = {declared_type(parser, specifier.type, declarator, value), value};
    gk_node *decl = gki_make_named(parser->cx, kind, declarator.name->name, kind == GK_PARAMETER ? 1 : 2, kids);
    decl->flags = specifier.flags;
    return decl;
}

gk_node *gki_declare_next(gki_parser *parser, gki_nodes earlier, gki_declarator declarator, gk_node *value) {
    const gk_node *first = earlier.items[0];
    gk_node *type = first->kids[0];
    while (type->kind != GK_TYPE_NAME) type = type->kids[0];
    return gki_declare(parser, GK_VARIABLE, (gki_specifier){type, first->flags | GKI_JOINED}, declarator, value);
}

gk_node *gki_close_range(gki_parser *parser, gk_node *first, int first_op, gk_node *name, int end_op, gk_node *end) {
    if (name->kind != GK_NAME) {
        gki_report(parser->cx, name->span, "a range names its variable here");
        gki_hint("write i < n, or first <= i < end");
        gki_raise(parser->cx);
    }
    gki_check_declared_name(name);
    gk_node *range = gki_range(name->name, first, end);
    range->flags = (first_op == GKI_LT ? GKI_FIRST_EXCLUDED : 0) | (end_op == GKI_LE ? GKI_END_INCLUDED : 0);
    return range;
}

/* Each clause arrives as a call of its word on its ranges. */
gk_node *gki_close_launch(gki_parser *parser, gki_nodes clauses) {
    for (size_t i = 0; i < clauses.count; i++) {
        const gk_node *clause = clauses.items[i];
        const char *wanted = clauses.count == 1 ? "over" : i == 0 ? "blocks" : "threads";
        if (i > 1 || strcmp(clause->name, wanted) != 0)
            gki_fail(parser->cx, clause->span, "a kernel takes 'over (ranges)', or 'blocks (ranges) threads (ranges)'");
        clauses.items[i] = gki_make(parser->cx, GK_LIST, clause->count, clause->kids);
    }
    return gki_make(parser->cx, GK_INDEX_BLOCK, clauses.count, clauses.items);
}

gk_node *gki_step(gk_node *target, gki_operator op) {
    gk_node *step = gki_assign(op, target, gki_int(target->cx, 1));
    step->flags = GKI_STEP;
    return step;
}

gk_node *gki_cast_syntax(gk_node *type, gk_node *operand) {
    if (type->kind != GK_NAME) gki_fail(type->cx, operand->span, "an operator is missing before this");
    gk_node *cast = gki_call(type->cx, type->name, 1, &operand);
    cast->flags = GKI_C_CAST;
    return cast;
}
