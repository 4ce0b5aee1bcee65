/* Printing a tree in the target that its own nodes have. */
#include "ast/shape.h"

static bool has_other_target(gk_node *node, void *target) {
    gk_target own = gk_target_of(node);
    return own != GK_SOURCE && own != *(gk_target *)target;
}

const char *gk_print(gk_node *tree) {
    GKI_REQUIRE(tree, NULL);
    gk_target target = GK_SOURCE;
    target = gk_target_of(gki_find(tree, has_other_target, &target));
    if (target == GK_SOURCE || !gki_find(tree, has_other_target, &target)) return gk_emit(tree, target);
    gki_error("gk_print: error: the tree has nodes of both CUDA and OpenCL; gk_retarget gives it one target");
    return NULL;
}
