/* Checking declarations: types, variables, ranges, structs, and the signatures of functions and entry points. */
#include "passes/check/checker.h"

#include <string.h>

enum { MAX_PARAMETERS = 64, MAX_STRUCT_BYTES = 1 << 16, MAX_THREAD_BYTES = 1 << 16, MAX_THREADS = 1024 };

static bool is_word(const gk_node *type, const char *word) {
    return type->kind == GK_TYPE_NAME && strcmp(type->name, word) == 0;
}

gk_node *gki_check_type(gki_checker *c, gk_node *type) {
    if (type->kind == GK_TYPE_NAME) {
        gk_node *node = gki_checked_copy(type, 0, NULL);
        node->type = gki_lookup_type(c, type->name, type->span);
        if (node->type) return node;
        node->type = gki_mistake(c, type, "'%s' is not a type here", type->name);
        gki_suggest_definition(c, type->name, true);
        return node;
    }
    if (type->kind != GK_POINTER_TYPE && type->kind != GK_ARRAY_TYPE)
        gki_fail(c->cx, type->span, "a type must stand here");
    gk_node *kids[2] = {gki_check_type(c, type->kids[0])};
    if (type->kind == GK_ARRAY_TYPE) kids[1] = gki_check_integer(c, type->kids[1], "an extent");
    gk_node *node = gki_checked_copy(type, type->count, kids);
    const gki_type *element = kids[0]->type;
    if (gki_has_mistaken_kid(node)) return node;
    if (gki_is_pointer(element) || (type->kind == GK_POINTER_TYPE && gki_is_array(element)))
        node->type = gki_mistake(c, type, "a pointer points to numbers or structs, and is never stored in memory");
    else if (type->kind == GK_POINTER_TYPE)
        node->type = gki_pointer_type(c->cx, element, false);
    else if (gki_rank(element) >= GKI_MAX_RANK)
        node->type = gki_mistake(c, type, "an array has at most %d axes", GKI_MAX_RANK);
    else if (gki_known(kids[1]) && kids[1]->value.integer < 0)
        node->type = gki_mistake(c, kids[1], "this extent is negative");
    else
        node->type = gki_array_type(c->cx, element, kids[1], type->op);
    return node;
}

/* A single half is computed as a float, so a generic's T may be one. Written out, it is a misunderstanding. */
static const gki_type *value_type(gki_checker *c, const gk_node *syntax, uint32_t flags) {
    const gki_type *type = syntax->type;
    if (gki_is_pointer(type)) return gki_pointer_type(c->cx, type->element, flags & GKI_CONST);
    if (!gki_is_number(type) || type->scalar != GK_HALF) return type;
    if (strncmp(syntax->name, "half", 4) != 0) return gki_promoted(type);
    if (!c->strict) return type;
    return gki_mistake(c, syntax, "half is for array elements only; use float here");
}

static void check_stored(gki_checker *c, const gk_node *decl, const gki_type *type) {
    const gki_type *leaf = gki_leaf(gki_is_pointer(type) ? type->element : type);
    if (c->strict && leaf->scalar == GKI_ISIZE)
        gki_mistake(c, decl, "'%s' cannot hold isize, whose width varies; use int or long", decl->name);
}

/* The bytes of a value whose extents are all constant, saturating; else 0. */
static uint64_t constant_bytes(const gki_type *type) {
    if (!gki_is_array(type)) return type->size;
    uint64_t row = constant_bytes(type->element), bytes = 0;
    if (!gki_known(type->extent)) return 0;
    return __builtin_mul_overflow(row, (uint64_t)type->extent->value.integer, &bytes) ? UINT64_MAX : bytes;
}

static bool varies_within_launch(gk_node *node, void *data) {
    (void)data;
    if (node->kind != GK_NAME || gki_known(node) || !node->decl) return node->kind == GK_INDEX;
    return node->decl->kind != GK_PARAMETER && node->decl->kind != GK_SIZE;
}

static bool mark_in_extent(gk_node *node, void *data) {
    (void)data;
    if (node->kind == GK_NAME && node->decl && node->decl->kind == GK_PARAMETER && !gki_is_reference(node->type))
        node->decl->flags |= GKI_IN_EXTENT;
    return false;
}

/* The host works extents and launches out, before any kernel runs. */
static void check_for_host(gki_checker *c, gk_node *expression, const char *role) {
    gki_find(expression, mark_in_extent, NULL);
    if (expression->effects & (GKI_VISIBLE | GKI_REDUCES))
        gki_mistake(c, expression, "%s can hold no reduction, and no call that has an effect", role);
}

static void check_shared(gki_checker *c, const gk_node *decl, const gki_type *type) {
    const gk_node *launch = c->scope->launch;
    if (!launch || launch->count != 2) {
        gki_mistake(c, decl, "shared memory belongs to a kernel with 'blocks (...) threads (...)'");
    } else if (gki_present(decl->kids[1]) || gki_is_pointer(type)) {
        gki_mistake(c, decl, "shared memory holds no pointer and takes no initialiser; assign it, then barrier()");
    } else if (c->strict && gki_find(decl->kids[0], varies_within_launch, NULL)) {
        gki_mistake(c, decl, "a shared array's extents may use only constants, sizes and scalar parameters");
    } else {
        check_for_host(c, decl->kids[0], "a shared array's extent");
    }
}

static bool is_variable_part(gk_node *node, void *data) {
    if (gki_known(node)) return false;
    if (node->kind == GK_NAME) return !node->decl || !(node->decl->flags & GKI_GLOBAL);
    if (node->kind != GK_BRACES && !(gki_calls(node, GKI_CONSTRUCT) && !gki_is_scalar(node->type))) return true;
    GKI_EACH (part, node)
        if (is_variable_part(part, data) || (gki_is_vector(part->type) && gki_is_vector(node->type))) return true;
    return false;
}

static void check_constant(gki_checker *c, gk_node *decl) {
    if (!(decl->flags & GKI_CONST) || decl->flags & GKI_SHARED || gki_is_pointer(decl->type)) {
        gki_mistake(c, decl, "a variable at the top level must be a constant");
        gki_hint("write 'const', or pass '%s' as a parameter", decl->name);
    } else if (!gki_present(decl->kids[1]) || is_variable_part(decl->kids[1], NULL)) {
        gki_mistake(c, decl, "the constant '%s' needs a value made of literals, constants and built-ins", decl->name);
    }
}

static void check_storage(gki_checker *c, gk_node *decl) {
    const gki_type *type = decl->type;
    bool is_private = !c->scope->on_host && !(decl->flags & (GKI_GLOBAL | GKI_SHARED));
    if (gki_is_array(type) && !is_private) check_stored(c, decl, type);
    if (decl->flags & GKI_GLOBAL) check_constant(c, decl);
    if (decl->flags & GKI_SHARED) {
        check_shared(c, decl, type);
    } else if (gki_is_pointer(type) && c->scope->owner->kind == GK_PROGRAM && c->strict) {
        gki_mistake(c, decl, "a program has arrays, not pointers");
    } else if (gki_is_pointer(type) && !gki_present(decl->kids[1]) && c->strict) {
        gki_mistake(c, decl, "the pointer '%s' needs an initialiser", decl->name);
    } else if (gki_is_array(type) && !c->scope->on_host && !constant_bytes(type)) {
        gki_mistake(c, decl, "the extents of '%s' must be positive constants", decl->name);
        if (!(decl->flags & GKI_GLOBAL))
            gki_hint("only a program's own arrays and shared arrays are sized at the call");
    } else if (!c->scope->on_host && constant_bytes(type) > MAX_THREAD_BYTES) {
        gki_mistake(c, decl, "'%s' is larger than the limit of 64 KiB for a thread's array or a table", decl->name);
    }
}

static const gki_type *deduce(gki_checker *c, const gk_node *variable, const gk_node *value) {
    const gki_type *type = value->type, *leaf = gki_leaf(type);
    if (gki_is_array(type))
        return gki_spread(c, gki_make(c->cx, GK_LIST, GKI_KIDS((gk_node *)value)),
                          leaf->scalar == GKI_UNSIZED ? gki_with_scalar(leaf, GK_DOUBLE)
                          : leaf->scalar == GKI_ISIZE ? gki_scalar(GK_LONG)
                                                      : leaf);
    if (type->kind == GKI_VOID || type->kind == GKI_TEXT)
        return gki_mistake(c, variable, "this gives no value to keep");
    if (type->scalar == GKI_UNSIZED) return gki_with_scalar(type, GK_DOUBLE);
    return type->scalar == GK_HALF ? gki_promoted(type) : type;
}

gk_node *gki_check_variable(gki_checker *c, gk_node *variable) {
    if (variable->flags & GKI_TEXTURE) gki_mistake(c, variable, "only a parameter can be a texture");
    gk_node *syntax = variable->kids[0], *value = variable->kids[1];
    const gki_type *type = NULL;
    if (is_word(syntax, "auto") && gki_present(value) && value->kind != GK_BRACES) {
        value = gki_check_in_mode(c, value, c->scope->on_host);
        type = deduce(c, variable, value);
        if (gki_is_array(type) && !c->scope->on_host) type = gki_mistake(c, variable, "an array is not copied here");
        if (gki_is_pointer(type) && !type->is_const) gki_mark_written(value, true);
    } else {
        syntax = gki_check_type(c, syntax);
        type = value_type(c, syntax, variable->flags);
        if (gki_present(value)) value = gki_check_initialiser(c, value, type);
    }
    gk_node *decl = gki_checked_copy(variable, GKI_KIDS(syntax, value));
    decl->type = type;
    if (c->scope->owner->kind == GK_VARIABLE) decl->flags |= GKI_GLOBAL;
    if (decl->flags & GKI_CONST && gki_is_scalar(type) && gki_known(value)) {
        decl->flags |= GKI_KNOWN;
        decl->value = gki_convert_value(value->value, value->type, type);
    }
    if (type->kind != GKI_MISTAKE && value->type != &gki_mistake_type) check_storage(c, decl);
    return gki_declare_name(c, decl, type);
}

static bool names_sibling(gk_node *node, void *ranges) {
    if (node->kind != GK_NAME) return false;
    GKI_EACH (range, (gk_node *)ranges)
        if (range->name == node->name) return true;
    return false;
}

/* The caller has opened the block that the variables belong to. */
gk_node *gki_check_ranges(gki_checker *c, gk_node *ranges) {
    gki_nodes checked = {0};
    if (ranges->count > GKI_MAX_RANK) gki_fail(c->cx, ranges->span, "a list has at most %d ranges", GKI_MAX_RANK);
    GKI_EACH (range, ranges) {
        const gk_node *sibling = gki_find(range, names_sibling, ranges);
        if (sibling && !gki_map_get(&c->scope->variables, sibling->name) &&
            !gki_map_get(&c->constants, sibling->name)) {
            gki_report(c->cx, sibling->span, "ranges in one list cannot depend on each other");
            gki_hint("test '%s' in the body, or nest a loop or a reduction there", sibling->name);
            gki_raise(c->cx);
        }
        gk_node *first = gki_present(range->kids[0]) ? gki_check_integer(c, range->kids[0], "a bound") : range->kids[0];
        GKI_PUSH(c->cx, &checked,
                 gki_checked_copy(range, GKI_KIDS(first, gki_check_integer(c, range->kids[1], "a bound"))));
    }
    for (size_t i = 0; i < checked.count; i++) gki_declare_name(c, checked.items[i], gki_scalar(GKI_ISIZE));
    return gki_list(c->cx, &checked);
}

static bool is_launch_index(gk_node *node, void *data) {
    (void)data;
    return node->kind == GK_NAME && node->decl && node->decl->kind == GK_RANGE;
}

gk_node *gki_check_launch(gki_checker *c, gk_node *launch) {
    gk_node *lists[2] = {0};
    int64_t threads = 1;
    for (size_t i = 0; i < launch->count; i++) {
        lists[i] = gki_check_ranges(c, launch->kids[i]);
        if (lists[i]->count > 3) gki_mistake(c, lists[i]->kids[3], "a kernel's clause has at most 3 ranges");
        if (gki_find(lists[i], is_launch_index, NULL)) gki_mistake(c, lists[i], "all blocks have the same threads");
        check_for_host(c, lists[i], "a kernel's range");
        GKI_EACH (range, lists[i])
            if (i == 1 && !gki_present(range->kids[0]) && gki_known(range->kids[1]) && threads <= MAX_THREADS)
                threads *=
                    range->kids[1]->value.integer > MAX_THREADS ? MAX_THREADS + 1 : range->kids[1]->value.integer;
    }
    if (threads > MAX_THREADS) gki_mistake(c, lists[1], "a block has at most %d threads", MAX_THREADS);
    return gki_checked_copy(launch, launch->count, lists);
}

static gk_node *check_field(gk_node *field, void *data) {
    gki_checker *c = data;
    if (field->kind == GK_COMMENT) return field;
    gk_node *syntax = gki_check_type(c, field->kids[0]),
            *decl = gki_checked_copy(field, GKI_KIDS(syntax, field->kids[1]));
    const gki_type *type = value_type(c, syntax, 0);
    check_stored(c, decl, type);
    if (gki_present(field->kids[1]) || field->flags & GKI_MEANING || type->boundary)
        gki_mistake(c, field, "a field is a type and a name, with no qualifier, mode or initialiser");
    if (gki_is_pointer(type)) type = gki_mistake(c, field, "pointers are never stored in memory; keep an index");
    if (gki_leaf(type)->kind != GKI_MISTAKE && (!constant_bytes(type) || constant_bytes(type) > MAX_STRUCT_BYTES))
        type = gki_mistake(c, field, "a field's extents must be positive constants, for at most 64 KiB");
    return gki_declare_name(c, decl, type);
}

gk_node *gki_check_struct(gki_checker *c, gk_node *record) {
    int mistakes = c->cx->mistakes;
    record = gki_clone(gki_map_kids(record, check_field, c));
    gki_type *type = GKI_NEW(c->cx, gki_type, 1);
    *type = (gki_type){.name = record->name, .kind = GKI_RECORD, .alignment = 1, .decl = record};
    GKI_EACH (field, record) {
        if (field->kind == GK_COMMENT || gki_leaf(field->type)->kind == GKI_MISTAKE) continue;
        size_t alignment = gki_leaf(field->type)->alignment,
               offset = (type->size + alignment - 1) / alignment * alignment;
        field->value.integer = (int64_t)offset;
        type->size = offset + constant_bytes(field->type);
        if (alignment > type->alignment) type->alignment = alignment;
    }
    type->size = (type->size + type->alignment - 1) / type->alignment * type->alignment;
    if (c->cx->mistakes == mistakes && (!type->size || type->size > MAX_STRUCT_BYTES))
        gki_mistake(c, record, "a struct needs a field, and holds at most 64 KiB");
    record->type = c->cx->mistakes == mistakes ? type : &gki_mistake_type;
    return record;
}

typedef struct size_search {
    gki_checker *c;
    const gk_node *parameters;
    gki_nodes sizes;
} size_search;

static bool declare_size(gk_node *node, void *data) {
    size_search *search = data;
    gki_checker *c = search->c;
    if (node->kind != GK_NAME || gki_map_get(&c->scope->variables, node->name) ||
        gki_map_get(&c->constants, node->name))
        return false;
    bool alone = false;
    GKI_EACH (parameter, search->parameters) {
        if (parameter->name == node->name) return false;
        for (const gk_node *axis = parameter->kids[0]; axis->kind == GK_ARRAY_TYPE; axis = axis->kids[0])
            alone = alone || (axis->kids[1]->kind == GK_NAME && axis->kids[1]->name == node->name);
    }
    if (!alone && gki_constant_named(node->name)) return false;
    if (!alone) {
        gki_mistake(c, node, "the size '%s' must stand alone in some parameter's brackets", node->name);
        gki_hint("or make it a parameter: int %s", node->name);
    }
    gk_node *size = gki_make_named(c->cx, GK_SIZE, node->name, 0, NULL);
    size->span = node->span;
    GKI_PUSH(c->cx, &search->sizes, gki_declare_name(c, size, gki_scalar(GKI_ISIZE)));
    return false;
}

static gk_node *check_parameter(gki_checker *c, gk_node *parameter) {
    gk_node *syntax = gki_check_type(c, parameter->kids[0]), *decl = gki_checked_copy(parameter, 1, &syntax);
    const gki_type *type = value_type(c, syntax, parameter->flags);
    if (gki_is_reference(type) && gki_is_entry(c->scope->owner)) check_stored(c, decl, type);
    if (decl->flags & GKI_TEXTURE) gki_check_texture(c, decl, type);
    if (decl->flags & GKI_SHARED) gki_mistake(c, decl, "a parameter is never 'shared': address spaces are worked out");
    if (gki_is_pointer(type) && c->scope->owner->kind == GK_PROGRAM) {
        gki_mistake(c, decl, "a program takes arrays, not pointers");
        gki_hint("give it a size: %s[n]", decl->name);
    }
    check_for_host(c, syntax, "an extent");
    if (syntax->effects & GKI_INDEXES) gki_mistake(c, syntax, "a parameter's extent cannot read an array");
    return gki_declare_name(c, decl, type);
}

/* Scalars come first, then sizes, so that an extent can use any of them. Sizes are in order of first appearance. */
static gk_node *check_parameters(gki_checker *c, gk_node *parameters, gk_node **sizes) {
    gk_node **checked = GKI_NEW(c->cx, gk_node *, parameters->count);
    size_search search = {c, parameters};
    if (parameters->count > MAX_PARAMETERS && c->strict)
        gki_fail(c->cx, parameters->kids[MAX_PARAMETERS]->span, "there are more than %d parameters", MAX_PARAMETERS);
    for (size_t i = 0; i < parameters->count; i++)
        if (parameters->kids[i]->kids[0]->kind != GK_ARRAY_TYPE) checked[i] = check_parameter(c, parameters->kids[i]);
    GKI_EACH (parameter, parameters) {
        gk_node *extents[GKI_MAX_RANK];
        size_t rank = 0;
        for (gk_node *axis = parameter->kids[0]; axis->kind == GK_ARRAY_TYPE && rank < GKI_MAX_RANK;
             axis = axis->kids[0])
            extents[rank++] = axis->kids[1];
        for (size_t i = 0; i < rank; i++) gki_find(extents[i], declare_size, &search);
    }
    for (size_t i = 0; i < parameters->count; i++)
        if (!checked[i]) checked[i] = check_parameter(c, parameters->kids[i]);
    *sizes = gki_list(c->cx, &search.sizes);
    return gki_make(c->cx, GK_LIST, parameters->count, checked);
}

gk_node *gki_check_callable(gki_checker *c, gk_node *callable) {
    gki_scope *scope = c->scope;
    gk_node *result = callable->kids[GKI_RESULT], *launch = callable->kids[GKI_LAUNCH], *sizes = NULL;
    scope->result = &gki_void_type;
    if (!is_word(result, "void")) {
        result = gki_check_type(c, result);
        scope->result = value_type(c, result, 0);
        if (gki_is_reference(scope->result)) scope->result = gki_mistake(c, result, "a result is a number or a struct");
    }
    gk_node *parameters = check_parameters(c, callable->kids[GKI_PARAMETERS], &sizes);
    if (callable->kind == GK_KERNEL) scope->launch = launch = gki_check_launch(c, launch);
    scope->on_host = callable->kind == GK_PROGRAM;
    /* A body may reuse the name of a size or an index, as an inner block could. */
    gki_open_block(c);
    gk_node *body = gki_check_statements(c, callable->kids[GKI_BODY]);
    GKI_EACH (statement, body)
        GKI_EACH (parameter, parameters)
            if (statement->kind == GK_VARIABLE && statement->name == parameter->name)
                gki_mistake(c, statement, "'%s' is declared twice: it is a parameter too", statement->name);
    if (c->strict && scope->result->kind > GKI_VOID && gki_can_finish(body))
        gki_report(c->cx, (gki_span){body->span.end - (body->span.end > 0), body->span.end},
                   "'%s' can reach its end without returning a value", callable->name);
    gk_node *node =
        gki_checked_copy(callable, GKI_KIDS(gki_make(c->cx, GK_LIST, 0, NULL), result, parameters, launch, body));
    node->type = scope->result;
    node->decl = sizes;
    node->slot = scope->slots;
    return node;
}
