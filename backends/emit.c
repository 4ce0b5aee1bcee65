/* The public ways from a tree to a target. */
#include "ast/print.h"
#include "backends/dialects.h"
#include "backends/host/host.h"
#include "backends/origin.h"
#include "passes/lower/lower.h"

static void check_target(gk_context *cx, gk_target target) {
    if (target != GK_SOURCE && !gki_dialect_of(target)) gki_fail(cx, (gki_span){0}, "%d is no target", (int)target);
}

static gk_node *lower_for(gki_lowering *lowering, gk_node *tree, gk_target target) {
    gk_context *cx = tree->cx;
    check_target(cx, target);
    lowering->profile = gki_choose_profile(cx, gki_dialect_of(target == GK_SOURCE ? GK_CUDA : target)->profile);
    lowering->wide = gki_defines_wide(cx);
    lowering->guards = cx->options[GK_CHECKED];
    gki_lowering wide = *lowering;
    gk_node *lowered = gki_lower(lowering, tree);
    if (!lowering->needs_wide) return lowered;
    *lowering = wide;
    lowering->wide = true;
    return gki_lower(lowering, tree);
}

gk_node *gk_lower(gk_node *tree, gk_target target) {
    GKI_REQUIRE(tree, NULL);
    GKI_ENTER(tree->cx, NULL);
    return GKI_LEAVE(lower_for(&(gki_lowering){0}, tree, target));
}

gk_node *gk_retarget(gk_node *tree, gk_target target) {
    GKI_REQUIRE(tree, NULL);
    GKI_ENTER(tree->cx, NULL);
    check_target(tree->cx, target);
    return GKI_LEAVE(gki_retarget(tree, target));
}

static void legalize(gki_unit *unit, const gki_lowering *lowering, gk_node *lowered) {
    unit->wide = lowering->wide;
    unit->reports_faults = lowering->guards;
    gki_legalize(unit, lowered);
}

const char *gk_emit(gk_node *tree, gk_target target) {
    GKI_REQUIRE(tree, NULL);
    GKI_ENTER(tree->cx, NULL);
    if (target == GK_SOURCE) return GKI_LEAVE(gki_print(tree));
    gki_lowering lowering = {0};
    gki_unit unit = {0};
    legalize(&unit, &lowering, lower_for(&lowering, tree, target));
    return GKI_LEAVE(gki_print_traced_unit(unit, target));
}

gk_status gk_verify(gk_node *tree) {
    GKI_REQUIRE(tree, GK_FAILED);
    GKI_ENTER(tree->cx, GK_FAILED);
    gki_lowering lowering = {.skips_generics = true};
    legalize(&(gki_unit){0}, &lowering, lower_for(&lowering, tree, GK_OPENCL));
    GKI_LEAVE(NULL);
    return GK_OK;
}

const gk_outputs *gk_emit_launchers(gk_node *tree, gk_target target, gk_output_names names) {
    GKI_REQUIRE(tree && names.prefix && names.header && names.code, NULL);
    GKI_ENTER(tree->cx, NULL);
    check_target(tree->cx, target);
    if (target == GK_SOURCE) gki_fail(tree->cx, (gki_span){0}, "launchers are for CUDA or OpenCL");
    return GKI_LEAVE(gki_emit_launchers(tree, target, names));
}

const gk_outputs *gk_emit_embedded(gk_node *tree, const gk_package *package, gk_output_names names) {
    GKI_REQUIRE(tree && package && names.prefix && names.header, NULL);
    GKI_ENTER(tree->cx, NULL);
    return GKI_LEAVE(gki_emit_embedding(tree, package, names));
}
