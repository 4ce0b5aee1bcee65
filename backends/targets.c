/* Printing the function node and the index-block node, which are all that a back end is, in their target's dialect. */
#include "ast/print.h"
#include "backends/dialects.h"
#include "backends/legalizer.h"

#include <string.h>

#include "backends/grid.inc"

gki_grid gki_launch_grid(const gk_node *kernel, const int64_t counts[6]) {
    const gk_node *launch = kernel->kids[GKI_LAUNCH];
    gki_grid grid;
    gk_grid(grid.blocks, grid.threads, counts, launch->count ? launch->kids[0]->count : 0,
            launch->count == 2 ? launch->kids[1]->count : 0, kernel->flags & GKI_SQUARE);
    return grid;
}

static void print_line(gki_printer *p, gk_node *statement) {
    gki_print_statements(p, gki_make(statement->cx, GK_LIST, 1, &statement));
}

static gk_node *count_of(const gk_node *index) {
    const gk_node *range = index->kids[1];
    return gki_present(range->kids[0]) ? gki_binary(GKI_SUB, range->kids[1], range->kids[0]) : range->kids[1];
}

static void declare_index(gki_printer *p, gk_node *index, gk_node *position, bool is_raw) {
    gk_context *cx = index->cx;
    gk_node *first = index->kids[1]->kids[0];
    /* The targets' own positions are unsigned, and the first value may be negative. */
    if (gki_present(first) && is_raw)
        position = gki_name(cx, gki_format(cx, "(%s)(%s)", index->kids[0]->name, position->name));
    print_line(p, gki_with_kid(index, 1, gki_present(first) ? gki_binary(GKI_ADD, first, position) : position));
}

/* Takes the first `count` indices of a list out of one number. `all` declares those that the body does not use too. */
static void declare_indices(gki_printer *p, const gk_node *indices, size_t count, const char *source, const char *name,
                            bool all) {
    gk_context *cx = indices->cx;
    gk_node *rest = gki_name(cx, count == 1 ? source : name), *positions[3];
    bool any = all;
    for (size_t i = 0; i < count; i++) any = any || indices->kids[i]->flags & GKI_USED;
    if (!any || !count) return;
    if (count > 1)
        print_line(p, gki_make_named(cx, GK_VARIABLE, name, GKI_KIDS(indices->kids[0]->kids[0], gki_name(cx, source))));
    for (size_t i = count; i-- > 0; rest = gki_binary(GKI_DIV, rest, count_of(indices->kids[i])))
        positions[i] = i ? gki_binary(GKI_MOD, rest, count_of(indices->kids[i])) : rest;
    for (size_t i = 0; i < count; i++)
        if (indices->kids[i]->flags & GKI_USED || (all && i == 0))
            declare_index(p, indices->kids[i], positions[i], count == 1);
}

static gk_node *is_past_end(const gk_node *index) {
    return gki_binary(GKI_GE, gki_name(index->cx, index->name), index->kids[1]->kids[1]);
}

static void print_index_block(gki_printer *p, const gk_node *launch) {
    const gki_unit *unit = p->data;
    const gki_dialect *d = gki_dialect_of(launch->op);
    gk_context *cx = launch->cx;
    const gk_node *indices = launch->kids[0];
    if (launch->count == 2) {
        const gk_node *threads = launch->kids[1];
        declare_indices(p, indices, indices->count, d->block, "gk_block", false);
        for (size_t i = 0; i < threads->count; i++)
            if (threads->kids[i]->flags & GKI_USED)
                declare_index(p, threads->kids[i], gki_name(cx, d->thread[threads->count - 1 - i]), true);
        return;
    }
    declare_indices(p, indices, indices->count - 1, unit->wide ? d->wide_row : d->row, "gk_row", true);
    declare_index(p, gki_last(indices), gki_name(cx, unit->wide ? d->wide_point : d->point), true);
    gk_node *outside = is_past_end(gki_last(indices));
    if (indices->count > 1) outside = gki_binary(GKI_OR, is_past_end(indices->kids[0]), outside);
    print_line(p, gki_if(outside, gki_make(cx, GK_RETURN, GKI_KIDS(gki_nothing(cx)))));
}

enum { COMMENT_WIDTH = 118 };

static void print_comment(gki_printer *p, const char *text) {
    const char *safe = gki_c_comment(gki_make_named(p->text.cx, GK_COMMENT, text, 0, NULL))->name;
    gki_put(p, "//");
    for (const char *word = safe; *word; word += strspn(word, " \n")) {
        size_t length = strcspn(word, " \n");
        if (word != safe && p->text.length - p->line_start + length >= COMMENT_WIDTH) {
            gki_append(&p->text, word[-2] == '\\' ? "." : "");
            gki_end_line(p);
            gki_put(p, "//");
        }
        gki_put(p, " ");
        gki_append_bytes(&p->text, word, length);
        word += length;
    }
    gki_end_line(p);
}

static void describe_launch(gki_printer *p, const gk_node *function, const gki_dialect *d) {
    gk_context *cx = function->cx;
    const gk_node *source = function->decl, *launch = source->kids[GKI_LAUNCH];
    gki_text text = {.cx = cx};
    gki_appendf(&text, "Takes %s",
                source->kids[GKI_PARAMETERS]->count ? gki_print(source->kids[GKI_PARAMETERS]) : "nothing");
    if (source->decl->count)
        gki_appendf(&text, "; then the size%s %s", source->decl->count > 1 ? "s" : "", gki_print(source->decl));
    if (function->kids[GKI_PARAMETERS]->count && gki_last(function->kids[GKI_PARAMETERS])->flags & GKI_GENERATED)
        gki_append(&text, "; last, a zeroed fault record");
    print_comment(p, gki_format(cx, "%s.", gki_string(&text)));
    const char *first = launch->count ? gki_print(launch->kids[0]) : NULL;
    if (launch->count == 2)
        print_comment(p, gki_format(cx, "Launch a block for each %s, all along x, with a thread for each %s%s.", first,
                                    gki_print(launch->kids[1]), launch->kids[1]->count > 1 ? ", the last on x" : ""));
    else
        print_comment(p, !first ? "Launch one thread."
                                : gki_format(cx, "Launch at least a thread for each %s%s.", first,
                                             launch->kids[0]->count > 1
                                                 ? ": the last on x, and the rest, in order, on y and then z"
                                                 : ""));
    GKI_EACH (variable, function->kids[GKI_SHARED_VARIABLES])
        if (variable->flags & GKI_AT_LAUNCH)
            print_comment(p, gki_format(cx, "Give it %s bytes of shared memory for %s%s.", gki_print(variable->kids[1]),
                                        variable->name, d->shares_by_argument ? "" : ", rounded up to 16"));
    GKI_EACH (parameter, source->kids[GKI_PARAMETERS])
        if (parameter->flags & GKI_TEXTURE) print_comment(p, gki_format(cx, "%s is %s.", parameter->name, d->texture));
    const gk_node *body = source->kids[GKI_BODY];
    if (body->count && body->kids[0]->flags & GKI_WIDTH_TEST)
        print_comment(p, "For more than 2^30 threads or terms, emit it with -D isize=long.");
    GKI_EACH (statement, body)
        if (statement->flags & GKI_ON_HOST && !(statement->flags & GKI_WIDTH_TEST))
            print_comment(p, gki_format(cx, "The caller checks: %s", gki_print(statement)));
}

static void print_parameter(gki_printer *p, size_t *printed, const char *text) {
    if ((*printed)++) {
        gki_put(p, ",");
        gki_put_space(p, 0);
    }
    gki_put(p, text);
}

static bool has_offset(const gki_unit *unit, const gk_node *function, const gk_node *parameter) {
    return unit->has_offsets && function->kind == GK_KERNEL && gki_dialect_of(function->op)->shares_by_argument &&
           parameter->op && !(parameter->flags & GKI_GENERATED);
}

static void print_parameters(gki_printer *p, const gk_node *function, const gki_dialect *d) {
    gk_context *cx = function->cx;
    const gk_node *parameters = function->kids[GKI_PARAMETERS];
    /* A schedule's arrays never overlap, and it orders no global memory by barriers unless it uses atomics. */
    bool restricted =
        function->kind == GK_KERNEL && function->flags & GKI_GENERATED && !(function->decl->effects & GKI_ATOMIC);
    size_t printed = 0;
    for (int hidden = 0; hidden < 2; hidden++) {
        GKI_EACH (parameter, parameters) {
            const gk_node *type = parameter->kids[0];
            if (((parameter->flags & GKI_GENERATED) != 0) != hidden) continue;
            print_parameter(p, &printed,
                            type->kind == GK_TYPE_NAME
                                ? gki_format(cx, "%s %s", type->name, parameter->name)
                                : gki_format(cx, "%s%s *%s%s", d->spaces[parameter->op], type->kids[0]->name,
                                             restricted && !hidden ? d->restricted : "", parameter->name));
        }
        GKI_EACH (parameter, parameters)
            if (!hidden && has_offset(p->data, function, parameter))
                print_parameter(p, &printed, gki_format(cx, "ulong gk_%s_offset", parameter->name));
        GKI_EACH (variable, function->kids[GKI_SHARED_VARIABLES])
            if (!hidden && d->shares_by_argument && variable->flags & GKI_AT_LAUNCH)
                print_parameter(p, &printed,
                                gki_format(cx, "__local %s *%s", variable->kids[0]->kids[0]->name, variable->name));
    }
    if (!printed) gki_put(p, "void");
}

/* CUDA has one block of launch-sized memory, which the arrays divide among them. */
static void print_shared(gki_printer *p, const gk_node *function, const gki_dialect *d) {
    const char *offset = NULL;
    GKI_EACH (variable, function->kids[GKI_SHARED_VARIABLES]) {
        if (variable->flags & GKI_AT_LAUNCH && d->shares_by_argument) continue;
        if (variable->flags & GKI_AT_LAUNCH && !offset)
            print_line(p, gki_make_named(variable->cx, GKI_VERBATIM,
                                         "extern __shared__ __align__(16) char gk_shared[];", 0, NULL));
        if (!(variable->flags & GKI_USED)) gki_put(p, "GK_UNUSED ");
        if (variable->flags & GKI_AT_LAUNCH) {
            const char *type = variable->kids[0]->kids[0]->name;
            gki_putf(p, "%s *%s = (%s *)%s%s%s;", type, variable->name, type, offset ? "(gk_shared" : "gk_shared",
                     offset ? offset : "", offset ? ")" : "");
            offset = gki_format(variable->cx, "%s + (%s + 15) / 16 * 16", offset ? offset : "",
                                gki_print(variable->kids[1]));
        } else {
            gki_putf(p, variable->slot ? "%s GK_ALIGN(16) " : "%s ", d->shared);
            gki_print_declarator(p, variable);
            gki_put(p, ";");
        }

        gki_end_line(p);
    }
}

static void print_block_size(gki_printer *p, const gk_node *launch, bool is_generated) {
    const gk_node *threads = launch->kids[1];
    int counts[3] = {1, 1, 1};
    for (size_t i = 0; i < threads->count; i++) counts[threads->count - 1 - i] = (int)threads->kids[i]->value.integer;
    /* So small a block always has registers enough, and a bound makes NVRTC save them at a cost that nvcc does not pay.
     */
    if (launch->op == GK_CUDA && !is_generated && counts[0] * counts[1] * counts[2] <= 256) return;
    gki_put(p, gki_dialect_of(launch->op)->block_size(launch->cx, counts));
    gki_put_space(p, -1);
}

static bool takes_shared_memory(const gk_node *function) {
    GKI_EACH (parameter, function->kids[GKI_PARAMETERS])
        if (parameter->op == GKI_SHARED_SPACE) return true;
    return false;
}

static void print_function(gki_printer *p, const gk_node *function) {
    const gki_dialect *d = gki_dialect_of(function->op);
    const gk_node *launch = function->kids[GKI_LAUNCH];
    bool is_kernel = function->kind == GK_KERNEL;
    if (is_kernel && !((const gki_unit *)p->data)->has_offsets) describe_launch(p, function, d);
    if (is_kernel && !((const gki_unit *)p->data)->in_namespace) gki_put(p, d->c_linkage);
    bool is_inlined =
        takes_shared_memory(function) || gki_map_get(&((const gki_unit *)p->data)->inlined, function->name);
    const char *start = is_kernel ? d->kernel : is_inlined ? d->inlined_function : d->function;
    gki_putf(p, "%s %s ", start, function->kids[GKI_RESULT]->name);
    if (launch->slot) print_block_size(p, launch, function->flags & GKI_GENERATED);
    gki_putf(p, "%s(", function->name);
    print_parameters(p, function, d);
    gki_put(p, ") {");
    gki_end_line(p);
    p->indent++;
    print_shared(p, function, d);
    GKI_EACH (parameter, function->kids[GKI_PARAMETERS]) {
        if (!has_offset(p->data, function, parameter)) continue;
        const char *name = parameter->name;
        gki_putf(p, "%s = (__global %s *)((__global char *)%s + gk_%s_offset);", name,
                 parameter->kids[0]->kids[0]->name, name, name);
        gki_end_line(p);
    }
    if (launch->count) print_index_block(p, launch);
    gki_print_statements(p, function->kids[GKI_BODY]);
    p->indent--;
    gki_put(p, "}");
}

static bool print_declaration(gki_printer *p, const gk_node *decl) {
    if (gki_is_callable(decl)) print_function(p, decl);
    if (decl->kind != GK_STRUCT) return gki_is_callable(decl);
    gki_putf(p, decl->slot ? "typedef struct GK_ALIGN(%u) {" : "typedef struct {", decl->slot);
    p->indent++;
    gki_print_statements(p, decl);
    p->indent--;
    gki_putf(p, "} %s;", decl->name);
    return true;
}

static gk_node *retarget(gk_node *node, void *target) {
    gk_target wanted = *(gk_target *)target;
    if (node->kind == GK_MODULE || node->kind == GK_IMPORT || node->kind == GK_LIST)
        return gki_map_kids(node, retarget, target);
    if ((!gki_is_callable(node) && node->kind != GK_INDEX_BLOCK) || node->op == wanted) return node;
    node = gki_clone(node);
    node->op = (uint8_t)wanted;
    if (node->kind == GK_KERNEL) node->kids[GKI_LAUNCH] = retarget(node->kids[GKI_LAUNCH], target);
    return node;
}

gk_node *gki_retarget(gk_node *tree, gk_target target) { return retarget(tree, &target); }

const char *gki_print_unit(const gki_unit *unit, gk_target target) {
    gki_printer printer = {.text = {unit->cx}, .for_c = true, .declaration = print_declaration, .data = (void *)unit};
    gki_print_prelude(&printer.text, unit, target);
    printer.line_start = printer.text.length;
    gki_print_statements(&printer, gki_retarget(unit->tree, target));
    return gki_string(&printer.text);
}
