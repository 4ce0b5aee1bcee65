/* The lowering pipeline, the profiles, and small things that several passes build. */
#include "ast/print.h"
#include "passes/lower/passes.h"

#include <stdlib.h>
#include <string.h>

static const gki_profile PROFILES[] = {
    {"cpu", .is_cpu = true},
    {"gpu"},
    {"nvidia", .has_lanes = true, .forward_progress = true},
};

static gk_node *(*const PASSES[])(gki_lowering *l, gk_node *module) = {
    gki_prepare,           /* instances, literal widths, half-open ranges */
    gki_differentiate,     /* each diff becomes the code that works it out */
    gki_index_arrays,      /* whole-array expressions get indices */
    gki_hoist_reductions,  /* a program's own reductions become foralls that fold */
    gki_place_scalars,     /* each scalar and each serial statement goes to the host or to the device */
    gki_test_width,        /* the host learns when isize must be long */
    gki_prove_bounds,      /* each access is proved, checked once for the call, or marked for a guard */
    gki_lower_textures,    /* reads of textures become calls */
    gki_inline_steps,      /* a time loop takes in the programs that it calls */
    gki_schedule_stencils, /* time loops of stencils take several steps a pass */
    gki_alternate_buffers, /* other loops swap buffers, where they would copy */
    gki_split_stencils,    /* on a CPU, a stencil's inner cells skip its boundary modes */
    gki_fuse,              /* statements share passes, and local arrays vanish */
    gki_elect_writers,     /* a scatter of vectors or structs first chooses one writer for each place */
    gki_resolve_sharing,   /* snapshots, atomics and folds make a forall's iterations independent */
    gki_schedule,          /* foralls and scans become kernels, in place */
    gki_lift_kernels,      /* those get parameters and move to the top level */
    gki_guard_everything,  /* under --debug, every access gets a guard, a schedule's own too */
    gki_expand,            /* guards, boundary modes and the remaining reductions become plain code */
    gki_help_vectoriser,   /* on a CPU, generated kernels are spelt so that their loops vectorise */
    gki_watch_arithmetic,  /* under --debug, integer arithmetic reports its faults */
};

const gki_profile *gki_choose_profile(gk_context *cx, const char *fallback) {
    const char *name = cx->profile ? cx->profile : getenv("GK_PROFILE");
    if (!name || !name[0]) name = fallback;
    for (size_t i = 0; i < GKI_COUNT(PROFILES); i++)
        if (strcmp(name, PROFILES[i].name) == 0) return &PROFILES[i];
    gki_error("there is no profile '%s'; the profiles are cpu, gpu and nvidia", name);
    gki_raise(cx);
}

bool gki_defines_wide(gk_context *cx) {
    const char *isize = gki_defined(cx, "isize");
    const gki_type *type = isize ? gki_number_named(isize, GK_FLOAT) : gki_scalar(GK_INT);
    if (type != gki_scalar(GK_INT) && type != gki_scalar(GK_LONG))
        gki_fail(cx, (gki_span){0}, "isize is int or long, not '%s'", isize);
    return type->scalar == GK_LONG;
}

gk_node *gki_lower(gki_lowering *l, gk_node *module) {
    l->cx = module->cx;
    l->names = (gki_names){l->cx};
    module = gki_check(module);
    gki_take_names(&l->names, module);
    l->cx->lowered_names = &l->names;
    for (size_t i = 0; i < GKI_COUNT(PASSES); i++) {
        gk_node *next = PASSES[i](l, module);
        if (l->added.count) {
            next = gki_make(l->cx, GK_MODULE,
                            GKI_KIDS(gki_make(l->cx, GK_LIST, next->count, next->kids), gki_list(l->cx, &l->added)));
            l->added.count = 0;
        }
        if (next != module) module = gki_recheck(next);
    }
    l->cx->lowered_names = NULL;
    return module;
}

gk_node *gki_fresh_name(gki_lowering *l, const char *stem) { return gki_name(l->cx, gki_fresh(&l->names, stem)); }

gk_node *gki_find_helper(gki_lowering *l, const char *key) { return gki_map_get(&l->helpers, gki_intern(l->cx, key)); }

gk_node *gki_add_helper(gki_lowering *l, const char *key, gk_node *decl) {
    gk_node *name = gki_find_helper(l, key);
    if (name) return name;
    name = gki_fresh_name(l, key);
    decl = gki_with_flags(decl, GKI_GENERATED);
    decl->name = name->name;
    gki_take_names(&l->names, decl);
    GKI_PUSH(l->cx, &l->added, decl);
    gki_map_put(l->cx, &l->helpers, gki_intern(l->cx, key), name);
    return name;
}

gk_node *gki_kernel_in_place(const char *name, gk_node *ranges, gk_node *body) {
    gk_context *cx = body->cx;
    gk_node *none = gki_make(cx, GK_LIST, 0, NULL), *launch = gki_make(cx, GK_INDEX_BLOCK, ranges != NULL, &ranges);
    if (body->kind != GK_BLOCK) body = gki_make(cx, GK_BLOCK, 1, &body);
    return gki_make_named(cx, GK_KERNEL, name, GKI_KIDS(none, gki_type_node(cx, &gki_void_type), none, launch, body));
}

gk_node *gki_assertion(gk_node *condition, const char *message) {
    return gki_builtin_call(condition->cx, GKI_ASSERT, GKI_KIDS(condition, gki_string_literal(condition->cx, message)));
}

/* Lowering rewrites a condition, so it is quoted from the source where there is one. */
const char *gki_assertion_message(const gk_node *assertion) {
    static const char OPENING[] = "assert(";
    if (assertion->count == 2) return assertion->kids[1]->name;
    const char *at = gki_locate(assertion->cx, assertion->span.begin).at;
    size_t length = assertion->span.end - assertion->span.begin;
    bool is_quoted = at && length > strlen(OPENING) && strncmp(at, OPENING, strlen(OPENING)) == 0;
    const char *text = is_quoted ? gki_intern_bytes(assertion->cx, at + strlen(OPENING), length - strlen(OPENING) - 1)
                                 : gki_print(assertion->kids[0]);
    return gki_format(assertion->cx, "this assertion does not hold: %.200s", text);
}

static gk_node *constant_as_number(gk_node *node, void *data) {
    (void)data;
    bool is_local = node->kind == GK_NAME && gki_known(node) && node->decl && !(node->decl->flags & GKI_GLOBAL);
    return is_local ? gki_number(node->cx, node->type, node->value) : node;
}

gk_node *gki_without_local_constants(gk_node *expression) { return gki_rewrite(expression, constant_as_number, NULL); }

gk_node *gki_extent_of(const gki_type *array) {
    gk_node *extent = array->extent;
    return gki_known(extent) ? gki_int(extent->cx, extent->value.integer) : extent;
}

static gk_node *plain_type(gk_context *cx, const gki_type *type) {
    if (!gki_is_array(type)) return gki_type_node(cx, type);
    return gki_make(cx, GK_ARRAY_TYPE, GKI_KIDS(plain_type(cx, type->element), gki_extent_of(type)));
}

gk_node *gki_parameter_for(const gk_node *decl, const char *name, bool is_written) {
    gk_node *parameter = gki_make_named(decl->cx, GK_PARAMETER, name, GKI_KIDS(plain_type(decl->cx, decl->type)));
    parameter->flags = gki_is_array(decl->type) && !is_written ? GKI_CONST | (decl->flags & GKI_TEXTURE) : 0;
    return parameter;
}

gk_node *gki_scratch(gk_context *cx, const char *name, const gki_type *shape) {
    gk_node *variable = gki_variable(cx, shape, name, NULL);
    variable->flags = GKI_GENERATED;
    if (gki_is_array(shape)) return variable;
    /* The host and the device must agree on an element's size. */
    gk_node *element = gki_type_node(cx, shape->scalar == GKI_ISIZE ? gki_scalar(GK_LONG) : shape);
    return gki_with_kid(variable, 0, gki_make(cx, GK_ARRAY_TYPE, GKI_KIDS(element, gki_int(cx, 1))));
}

bool gki_is_never_negative(const gk_node *node) {
    if (gki_known(node)) return node->value.integer >= 0;
    if (gki_is_op(node, GK_BINARY, GKI_MUL))
        return gki_is_never_negative(node->kids[0]) && gki_is_never_negative(node->kids[1]);
    return node->kind == GK_NAME && node->decl && node->decl->kind == GK_SIZE;
}

gk_node *gki_range_count(gk_node *range) {
    gk_node *count = range->kids[1];
    if (!gki_present(range->kids[0]) && gki_is_never_negative(count)) return count;
    if (gki_present(range->kids[0])) count = gki_binary(GKI_SUB, count, range->kids[0]);
    return gki_builtin_call(range->cx, GKI_MAX, GKI_KIDS(count, gki_int(range->cx, 0)));
}

gk_node *gki_point_count(gk_node *ranges) {
    gk_node *count = NULL;
    GKI_EACH (range, ranges) {
        gk_node *own = gki_range_count(range);
        if (ranges->count > 1 && !count && own->type != range->type) own = gki_convert(own, range->type);
        count = count ? gki_binary(GKI_MUL, count, own) : own;
    }
    return count;
}

int64_t gki_constant_count(const gk_node *ranges) {
    int64_t points = 1, count = 0;
    GKI_EACH (range, ranges) {
        const gk_node *first = range->kids[0], *end = range->kids[1];
        if (!gki_known(end) || (gki_present(first) && !gki_known(first)) ||
            __builtin_sub_overflow(end->value.integer, gki_present(first) ? first->value.integer : 0, &count) ||
            __builtin_mul_overflow(points, count < 0 ? 0 : count, &points))
            return -1;
    }
    return points;
}
