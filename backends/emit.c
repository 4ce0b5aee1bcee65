/* The public ways from a tree to a target. */
#include "ast/print.h"
#include "backends/unit.h"
#include "passes/lower/lower.h"

static void check_target(gk_context *cx, gk_target target) {
    if ((unsigned)target > GK_OPENCL) gki_fail(cx, (gki_span){0}, "%d is no target", (int)target);
}

static gk_node *lower_for(gki_lowering *lowering, gk_node *tree, gk_target target) {
    gk_context *cx = tree->cx;
    const char *isize = gki_defined(cx, "isize");
    const gki_type *type = isize ? gki_number_named(isize, GK_FLOAT) : gki_scalar(GK_INT);
    check_target(cx, target);
    if (type != gki_scalar(GK_INT) && type != gki_scalar(GK_LONG))
        gki_fail(cx, (gki_span){0}, "isize is int or long, not '%s'", isize);
    lowering->profile = gki_choose_profile(cx, target == GK_OPENCL ? "gpu" : "nvidia");
    lowering->wide = type->scalar == GK_LONG;
    lowering->guards = cx->options[GK_CHECKED];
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

const char *gk_emit(gk_node *tree, gk_target target) {
    GKI_REQUIRE(tree, NULL);
    GKI_ENTER(tree->cx, NULL);
    if (target == GK_SOURCE) return GKI_LEAVE(gki_print(tree));
    gki_lowering lowering = {0};
    gk_node *lowered = lower_for(&lowering, tree, target);
    gki_unit unit = {.wide = lowering.wide, .reports_faults = lowering.guards};
    gki_legalize(&unit, lowered);
    return GKI_LEAVE(gki_print_unit(&unit, target));
}
