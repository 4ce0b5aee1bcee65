/* Declarations in C. Each is emitted when it is first needed, and so before its first use, with its comments. */
#include "ast/print.h"
#include "backends/legalizer.h"
#include "passes/lower/passes.h"

#include <string.h>

/* CUDA sizes no more than this when it compiles; the rest is asked for at launch. */
enum { MAX_STATIC_SHARED_BYTES = 48 << 10, MAX_THREADS = 1024, MAX_COPIES = 256 };

static void emit(gki_legalizer *z, const gk_node *source, gk_node *decl) {
    const gk_node *comments = source ? gki_map_get(&z->comments, source) : NULL;
    size_t first = z->output.count, count = comments ? comments->count : 0;
    bool trailing = count && gki_last(comments)->flags & GKI_TRAILING;
    for (size_t i = 0; i + trailing < count; i++) GKI_PUSH(z->cx, &z->output, gki_c_comment(comments->kids[i]));
    GKI_PUSH(z->cx, &z->output, decl);
    if (trailing) GKI_PUSH(z->cx, &z->output, gki_c_comment(gki_last(comments)));
    if (count > trailing) z->output.items[first]->flags |= GKI_SPACED;
    if (comments) gki_map_put(z->cx, &z->comments, source, NULL);
}

static gk_node *named_type(gk_context *cx, const char *name) { return gki_make_named(cx, GK_TYPE_NAME, name, 0, NULL); }

const char *gki_c_space(gki_legalizer *z, gki_space space) {
    static const char *const ROWS[] = {NULL, "GLOBAL", "SHARED", "CONSTANT"};
    return space ? gki_format(z->cx, "%s ", gki_helper_name(z, ROWS[space], NULL, 0)) : "";
}

/* An array with rows that C knows, after a qualifier. */
static gk_node *stored_type(gki_legalizer *z, const gki_type *type, const char *qualifier, bool in_memory) {
    if (!gki_is_array(type))
        return named_type(z->cx, gki_format(z->cx, "%s%s", qualifier, gki_c_type(z, type, in_memory)));
    const gk_node *extent = type->extent;
    bool is_enum =
        extent->kind == GK_NAME && extent->decl && extent->decl->flags & GKI_GLOBAL && extent->type->scalar == GK_INT;
    gk_node *count = is_enum ? gki_c_expression(z, extent) : gki_int(z->cx, extent->value.integer);
    return gki_make(z->cx, GK_ARRAY_TYPE, GKI_KIDS(stored_type(z, type->element, qualifier, true), count));
}

static gk_node *pointer_to(gki_legalizer *z, const gki_type *type, const char *qualifier) {
    return gki_make(z->cx, GK_POINTER_TYPE, GKI_KIDS(stored_type(z, gki_leaf(type->element), qualifier, true)));
}

static gk_node *declaration(gk_context *cx, gk_node *type, const char *name, gk_node *value) {
    return gki_make_named(cx, GK_VARIABLE, name, GKI_KIDS(type, value ? value : gki_nothing(cx)));
}

/* A struct node's `slot` is its alignment, if C must be told. */
static const char *emit_struct(gki_legalizer *z, const gki_type *type) {
    static const char *const LANES[] = {"x", "y", "z", "w"};
    gki_nodes fields = {0};
    for (size_t i = 0; i < (type->decl ? type->decl->count : (size_t)type->lanes); i++) {
        const gk_node *source = type->decl ? type->decl->kids[i] : NULL;
        if (source && source->kind == GK_COMMENT) {
            GKI_PUSH(z->cx, &fields, gki_c_comment(source));
            continue;
        }
        gk_node *field = declaration(z->cx, stored_type(z, source ? source->type : gki_scalar(type->scalar), "", true),
                                     source ? gki_c_name(z, source->name, GKI_AS_FIELD) : LANES[i], NULL);
        field->flags = source ? source->flags & (GKI_JOINED | GKI_SPACED) : GKI_JOINED;
        GKI_PUSH(z->cx, &fields, field);
    }
    const char *name =
        type->decl ? gki_c_name(z, type->name, GKI_AT_FILE_SCOPE) : gki_format(z->cx, "gk_%s", type->name);
    gk_node *record = gki_make_named(z->cx, GK_STRUCT, name, fields.count, fields.items);
    record->slot = type->decl || type->lanes == 3 ? 0 : (uint32_t)type->alignment;
    if (record->slot) gki_helper_name(z, "ALIGN", NULL, 0);
    emit(z, type->decl, record);
    return name;
}

/* No target promises that a bool is one byte, or lets one be a kernel's argument. */
const char *gki_c_type(gki_legalizer *z, const gki_type *type, bool in_memory) {
    static const char *const NAMES[] = {NULL,   "bool", "schar", "uchar", "short", "ushort", "int",
                                        "uint", "i64",  "u64",   "half",  "float", "double"};
    if (type->kind == GKI_VOID) return "void";
    if (!gki_is_scalar(type)) {
        const char *name = gki_map_get(&z->emitted, type);
        if (!name) gki_map_put(z->cx, &z->emitted, type, name = emit_struct(z, type));
        return name;
    }
    gk_type scalar = type->scalar == GK_BOOL && in_memory ? GK_UCHAR : gki_sized(z, type)->scalar;
    z->unit->uses_double |= scalar == GK_DOUBLE;
    if (scalar == GK_BOOL || scalar == GK_SHORT || scalar == GK_INT || scalar == GK_FLOAT) return NAMES[scalar];
    const char *helper = gki_helper_name(z, NAMES[scalar], NULL, 0);
    return scalar == GK_HALF ? helper : NAMES[scalar];
}

const char *gki_c_constant(gki_legalizer *z, const gk_node *decl) {
    const char *name = gki_map_get(&z->emitted, decl);
    if (name) return name;
    name = gki_c_name(z, gki_c_name(z, decl->name, GKI_AS_VARIABLE), GKI_AT_FILE_SCOPE);
    gk_node *value = gki_c_initialiser(z, decl->kids[1], decl->type, true), *constant = NULL;
    if (decl->type == gki_scalar(GK_INT))
        constant = gki_make_named(z->cx, GKI_VERBATIM, gki_format(z->cx, "enum { %s = %s };", name, gki_print(value)),
                                  0, NULL);
    else
        constant = declaration(
            z->cx, stored_type(z, decl->type, gki_format(z->cx, "%s ", gki_helper_name(z, "TABLE", NULL, 0)), true),
            name, value);
    emit(z, decl, constant);
    gki_map_put(z->cx, &z->emitted, decl, name);
    return name;
}

const char *gki_c_variable_name(gki_legalizer *z, const gk_node *decl) {
    const char *name = z->instance->names[decl->slot];
    return name ? name : gki_c_name(z, decl->name, GKI_AS_VARIABLE);
}

static void hoist_shared(gki_legalizer *z, const gk_node *variable) {
    gki_instance *instance = z->instance;
    const gki_type *type = variable->type;
    const char *name = gki_c_variable_name(z, variable);
    for (size_t i = 0; i < instance->shared.count; i++)
        if (instance->shared.items[i]->name == name) name = gki_fresh(&z->names, name);
    instance->names[variable->slot] = name;
    instance->spaces[variable->slot] = GKI_SHARED_SPACE;
    double bytes = (double)gki_leaf(type)->size;
    gk_node *size = gki_int(z->cx, (int64_t)bytes), *decl = NULL;
    for (const gki_type *axis = type; gki_is_array(axis); axis = axis->element) {
        bytes *= gki_known(axis->extent) && axis->extent->value.integer > 0 ? (double)axis->extent->value.integer : 1e9;
        size = gki_binary(GKI_MUL, size, gki_c_expression(z, gki_without_local_constants(axis->extent)));
    }
    if (gki_is_array(type) && bytes + (double)instance->static_shared_bytes > MAX_STATIC_SHARED_BYTES) {
        instance->at_launch[variable->slot] = true;
        GKI_PUSH(z->cx, &instance->kernel.sized_at_launch, (gk_node *)variable);
        decl = gki_with_flags(declaration(z->cx, pointer_to(z, type, ""), name, size), GKI_AT_LAUNCH);
    } else {
        instance->static_shared_bytes += (size_t)bytes + GKI_SHARED_ALIGNMENT;
        decl = declaration(z->cx, stored_type(z, type, "", true), name, NULL);
    }
    decl->slot = variable->slot;
    GKI_PUSH(z->cx, &instance->shared, decl);
}

static bool assigns(gk_node *node, void *variable) {
    return node->kind == GK_ASSIGN && node->kids[0]->decl == variable;
}

gk_node *gki_c_variable(gki_legalizer *z, const gk_node *variable) {
    gk_context *cx = z->cx;
    const gki_type *type = variable->type;
    gk_node *value = variable->kids[1], *syntax = NULL;
    const char *qualifier = variable->flags & GKI_CONST || type->is_const ? "const " : "";
    if (variable->flags & GKI_SHARED) {
        hoist_shared(z, variable);
        return gki_nothing(cx);
    }
    if (gki_is_pointer(type)) {
        const gk_node *first = gki_present(value)
                                   ? value
                                   : gki_find(z->instance->source->kids[GKI_BODY], assigns, (void *)variable)->kids[1];
        gki_space space = z->instance->spaces[variable->slot] = gki_space_of(z, first);
        syntax = pointer_to(z, type, gki_format(cx, "%s%s", gki_c_space(z, space), qualifier));
        value = gki_present(value) ? gki_c_expression(z, value) : NULL;
    } else {
        syntax = stored_type(z, type, qualifier, variable->flags & GKI_ADDRESSED);
        /* A schedule's scratch array starts unspecified. */
        bool is_scratch = !gki_present(value) && variable->flags & GKI_GENERATED && gki_is_array(type);
        if (!gki_present(value)) value = gki_make(cx, GK_BRACES, 0, NULL);
        value = is_scratch                 ? NULL
                : value->kind == GK_BRACES ? gki_c_initialiser(z, value, type, false)
                                           : gki_c_value(z, value, type, false);
    }
    gk_node *decl = declaration(cx, syntax, gki_c_variable_name(z, variable), value);
    decl->flags = variable->flags & GKI_JOINED;
    decl->slot = variable->slot;
    return decl;
}

static void add_parameter(gki_nodes *parameters, gk_node *type, const char *name, gki_space space) {
    gk_node *parameter = gki_make_named(type->cx, GK_PARAMETER, name, 1, &type);
    parameter->op = (uint8_t)space;
    GKI_PUSH(type->cx, parameters, parameter);
}

static bool can_fault(const gki_legalizer *z, const gk_node *callable) {
    GKI_EACH (statement, callable->kids[GKI_BODY])
        if (statement->effects & GKI_FAULTS && !(statement->flags & GKI_ON_HOST)) return z->unit->reports_faults;
    return false;
}

/* The hidden parameters are marked as generated, so that a target can put its own before them. */
static gk_node *parameters_of(gki_legalizer *z, const gk_node *source, const gki_space spaces[]) {
    gki_nodes parameters = {0};
    for (size_t i = 0; i < source->kids[GKI_PARAMETERS]->count; i++) {
        const gk_node *parameter = source->kids[GKI_PARAMETERS]->kids[i];
        if (parameter->flags & GKI_TEXTURE) {
            add_parameter(&parameters, named_type(z->cx, gki_c_texture_type(z, parameter->type)),
                          gki_c_variable_name(z, parameter), GKI_PRIVATE_SPACE);
            continue;
        }
        bool by_reference = gki_is_reference(parameter->type);
        const char *qualifier = parameter->flags & GKI_CONST ? "const " : "";
        gki_space space = z->instance->spaces[parameter->slot] = !by_reference ? GKI_PRIVATE_SPACE
                                                                 : spaces      ? spaces[i]
                                                                               : GKI_GLOBAL_SPACE;
        add_parameter(&parameters,
                      by_reference ? pointer_to(z, parameter->type, qualifier)
                                   : stored_type(z, parameter->type, qualifier,
                                                 source->kind == GK_KERNEL || parameter->flags & GKI_ADDRESSED),
                      gki_c_variable_name(z, parameter), space);
    }
    GKI_EACH (size, source->decl)
        add_parameter(&parameters, stored_type(z, size->type, "", false), gki_c_variable_name(z, size),
                      GKI_PRIVATE_SPACE);
    size_t declared = parameters.count;
    if (can_fault(z, source))
        add_parameter(
            &parameters,
            gki_make(z->cx, GK_POINTER_TYPE, GKI_KIDS(named_type(z->cx, gki_helper_name(z, "fault_record", NULL, 0)))),
            "gk_fault", GKI_GLOBAL_SPACE);
    if (source->effects & GKI_EXCHANGES && source->kind == GK_FUNCTION)
        add_parameter(&parameters, pointer_to(z, &(gki_type){.element = gki_scalar(GK_ULONG)}, ""), "gk_scratch",
                      GKI_SHARED_SPACE);
    for (size_t i = declared; i < parameters.count; i++) parameters.items[i]->flags = GKI_GENERATED;
    return gki_list(z->cx, &parameters);
}

/* Each range becomes a variable whose initialiser lists its first value, if it has one, and its count. The index
 * block's `slot` is the number of threads in a block, or 0 if that is not constant. */
static gk_node *index_block_of(gki_legalizer *z, const gk_node *launch) {
    gk_node *lists[2];
    uint32_t threads = launch->count == 2;
    for (size_t i = 0; i < launch->count; i++) {
        gki_nodes indices = {0};
        GKI_EACH (range, launch->kids[i]) {
            const gk_node *first = range->kids[0], *end = range->kids[1];
            gk_node *start = gki_present(first) ? gki_c_value(z, first, range->type, true) : gki_nothing(z->cx),
                    *stop = gki_c_value(z, end, range->type, false);
            gk_node *bounds = gki_make(z->cx, GK_RANGE, GKI_KIDS(start, stop));
            gk_node *index =
                declaration(z->cx, stored_type(z, range->type, "", false), gki_c_variable_name(z, range), bounds);
            index->flags = z->instance->read[range->slot] ? GKI_USED : 0;
            int64_t count = gki_known(end) && !gki_present(first) ? end->value.integer : 0;
            index->value.integer = count;
            if (i == 1) threads = count > 0 && count * threads <= MAX_THREADS ? threads * (uint32_t)count : 0;
            GKI_PUSH(z->cx, &indices, index);
        }
        lists[i] = gki_list(z->cx, &indices);
    }
    gk_node *block = gki_make(z->cx, launch->kind, launch->count, lists);
    block->slot = threads;
    return block;
}

static bool is_wide_access(gk_node *node, void *data) {
    (void)data;
    return gki_calls(node, GKI_LOAD_WIDE) || gki_calls(node, GKI_STORE_WIDE) ||
           (node->kind == GK_CALL_OF && node->decl && node->effects & GKI_INDEXES);
}

static gk_node *shared_variables(gki_legalizer *z, const gk_node *source, const gk_node *launch) {
    gki_nodes shared = {0};
    bool aligned = z->instance->shared.count && gki_find(source->kids[GKI_BODY], is_wide_access, NULL);
    for (size_t i = 0; i < z->instance->shared.count; i++) {
        gk_node *variable = z->instance->shared.items[i];
        variable->flags |= z->instance->read[variable->slot] ? GKI_USED : 0;
        if (!(variable->flags & GKI_USED)) gki_helper_name(z, "UNUSED", NULL, 0);
        variable->slot = aligned && variable->kids[0]->kind == GK_ARRAY_TYPE ? GKI_SHARED_ALIGNMENT : 0;
        if (variable->slot) gki_helper_name(z, "ALIGN", NULL, 0);
        GKI_PUSH(z->cx, &shared, variable);
    }
    if (source->kind == GK_KERNEL && source->effects & GKI_EXCHANGES) {
        gki_type scratch = {.kind = GKI_ARRAY_OF,
                            .element = gki_scalar(GK_ULONG),
                            .extent = gki_int(z->cx, launch->slot ? launch->slot : MAX_THREADS)};
        GKI_PUSH(z->cx, &shared,
                 gki_with_flags(declaration(z->cx, stored_type(z, &scratch, "", true), "gk_scratch", NULL), GKI_USED));
    }
    return gki_list(z->cx, &shared);
}

static void emit_callable(gki_legalizer *z, const gk_node *source, const char *name, const gki_space spaces[]) {
    gk_context *cx = z->cx;
    size_t slots = source->slot + 1;
    gki_instance instance = {source,
                             GKI_NEW(cx, gki_space, slots),
                             GKI_NEW(cx, bool, slots),
                             GKI_NEW(cx, bool, slots),
                             GKI_NEW(cx, const char *, slots),
                             .kernel = {source, name, .can_fault = can_fault(z, source)}};
    gki_instance *outer = z->instance;
    if (source->effects & GKI_EXCHANGES) instance.static_shared_bytes = MAX_THREADS * sizeof(uint64_t);
    z->instance = &instance;
    gk_node *result = named_type(cx, gki_c_type(z, source->type, false)),
            *parameters = parameters_of(z, source, spaces);
    gk_node *body = gki_mark_unread(gki_c_statement(source->kids[GKI_BODY], z), z),
            *launch = index_block_of(z, source->kids[GKI_LAUNCH]);
    gk_node *function = gki_make_named(cx, source->kind, name,
                                       GKI_KIDS(shared_variables(z, source, launch), result, parameters, launch, body));
    function->flags = source->flags & GKI_GENERATED;
    function->decl = (gk_node *)source;
    z->instance = outer;
    if (source->kind == GK_KERNEL) GKI_PUSH(cx, &z->unit->kernels, instance.kernel);
    emit(z, source, function);
}

const char *gki_c_function(gki_legalizer *z, const gk_node *function, const gki_space spaces[]) {
    static const char *const SUFFIXES[] = {"_private", "_global", "_shared", "_constant"};
    const gk_node *parameters = function->kids[GKI_PARAMETERS];
    const char *key = function->name, *name = NULL;
    for (size_t i = 0; i < parameters->count; i++)
        if (gki_is_reference(parameters->kids[i]->type) && !(parameters->kids[i]->flags & GKI_TEXTURE))
            key = gki_format(z->cx, "%s %s", key, SUFFIXES[spaces ? spaces[i] : GKI_GLOBAL_SPACE]);
    if ((name = gki_map_get(&z->emitted, key))) return name;
    int *copies = gki_map_get(&z->emitted, function);
    if (!copies) gki_map_put(z->cx, &z->emitted, function, copies = GKI_NEW(z->cx, int, 1));
    if (++*copies > MAX_COPIES)
        gki_fail(z->cx, function->span,
                 "'%s' needs too many copies for its arguments' kinds of memory; the limit is %d", function->name,
                 MAX_COPIES);
    /* The first copy has the function's own name. */
    name = gki_c_name(z, function->name, GKI_AT_FILE_SCOPE);
    if (*copies > 1) name = gki_fresh(&z->names, gki_format(z->cx, "%s%s", name, strrchr(key, ' ') + 1));
    gki_map_put(z->cx, &z->emitted, key, name);
    emit_callable(z, function, name, spaces);
    return name;
}

/* A program is no C function, so it is shown as a comment: it says what to launch. */
static void emit_plan(gki_legalizer *z, const gk_node *program) {
    gki_text text = {.cx = z->cx};
    gki_append(&text, "// On the host, in gk:");
    for (const char *line = gki_print(program); *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        gki_appendf(&text, "\n//%s%.*s", length ? "   " : "", length, line);
        line += length;
    }
    emit(z, program,
         gki_with_flags(gki_c_comment(gki_make_named(z->cx, GK_COMMENT, gki_string(&text), 0, NULL)), GKI_SPACED));
}

static void attach_comments(gki_legalizer *z, const gk_node *module) {
    gki_nodes pending = {0};
    for (size_t i = 0; i < module->count; i++) {
        gk_node *node = module->kids[i];
        bool trailed = i + 1 < module->count && module->kids[i + 1]->flags & GKI_TRAILING;
        if (node->kind == GK_COMMENT) GKI_PUSH(z->cx, &pending, gki_with_flags(node, node->flags & GKI_SPACED));
        if (node->kind == GK_COMMENT || (!pending.count && !trailed)) continue;
        if (trailed) GKI_PUSH(z->cx, &pending, module->kids[++i]);
        gki_map_put(z->cx, &z->comments, node, gki_list(z->cx, &pending));
        pending.count = 0;
    }
    gki_map_put(z->cx, &z->comments, module, gki_list(z->cx, &pending));
}

static bool note_callee(gk_node *node, void *data) {
    gki_legalizer *z = data;
    if (node->kind == GK_CALL_OF || node->kind == GK_STRUCT || node->kind == GK_FUNCTION || node->kind == GK_KERNEL)
        gki_map_put(z->cx, &z->callees, gki_calls(node, GKI_ABS) ? gki_intern(z->cx, "fabs") : node->name, node);
    return false;
}

static size_t inlined_size(const gki_unit *unit, const gk_node *node) {
    const size_t *callee = node->kind == GK_CALL_OF ? gki_map_get(&unit->inlined, node->name) : NULL;
    size_t size = callee ? *callee : 1;
    GKI_EACH (kid, node) size += inlined_size(unit, kid);
    return size;
}

/* A call keeps a CPU's loop from vectorising. The cap keeps calls of calls from multiplying the code without end. */
static void choose_inlined(gki_unit *unit) {
    enum { MAX_INLINED_NODES = 4000 };
    GKI_EACH (decl, unit->tree) {
        if (decl->kind != GK_FUNCTION) continue;
        size_t *size = GKI_NEW(unit->cx, size_t, 1);
        *size = inlined_size(unit, decl);
        if (*size <= MAX_INLINED_NODES) gki_map_put(unit->cx, &unit->inlined, decl->name, size);
    }
}

void gki_legalize(gki_unit *unit, gk_node *module) {
    gk_context *cx = unit->cx = module->cx;
    gki_legalizer z = {unit, cx, .names = {cx}};
    bool has_entries = false;
    gki_take_names(&z.names, module);
    unit->lowered = module = gki_spell_out(module, &z.names);
    gki_find(module, note_callee, &z);
    attach_comments(&z, module);
    if (cx->options[GK_EXACT]) gki_helper_name(&z, "exact", NULL, 0);
    GKI_EACH (decl, module) has_entries = has_entries || gki_is_entry(decl);
    GKI_EACH (decl, module) {
        if (decl->kind == GK_KERNEL || (decl->kind == GK_FUNCTION && !has_entries)) gki_c_function(&z, decl, NULL);
        if (decl->kind == GK_PROGRAM && !unit->has_offsets) emit_plan(&z, decl);
    }
    GKI_EACH (comment, (const gk_node *)gki_map_get(&z.comments, module))
        GKI_PUSH(cx, &z.output, gki_c_comment(comment));
    unit->tree = gki_make(cx, GK_MODULE, z.output.count, z.output.items);
    if (unit->inlines_math) choose_inlined(unit);
}
