/* Grids, their cells, and bounds that differ by constants. */
#include "passes/lower/stencil/stencil.h"

enum { MAX_ADDEND = 1 << 20, MAX_PARTS = 27 };

/* Takes added constants off an expression. A constant leaves NULL. */
static gk_node *without_addend(gk_node *node, int64_t *addend) {
    int64_t value = node->value.integer;
    if ((gki_known(node) || node->kind == GK_LITERAL) && value > -MAX_ADDEND && value < MAX_ADDEND) {
        *addend += value;
        return NULL;
    }
    int64_t right = 0;
    if (node->kind != GK_BINARY || (node->op != GKI_ADD && node->op != GKI_SUB) ||
        (node->type && gki_is_unsigned(node->type)) || without_addend(node->kids[1], &right))
        return node;
    *addend += node->op == GKI_ADD ? right : -right;
    return without_addend(node->kids[0], addend);
}

bool gki_constant_difference(gk_node *a, gk_node *b, int64_t *difference) {
    int64_t addends[2] = {0, 0};
    *difference = 0;
    if (gki_equal(a, b) || (gki_known(a) && gki_known(b) && a->value.integer == b->value.integer)) return true;
    a = without_addend(a, &addends[0]);
    b = without_addend(b, &addends[1]);
    *difference = addends[0] - addends[1];
    return a && b ? gki_equal(a, b) : a == b;
}

bool gki_stays_inside(const gki_stage *stage, const gki_stencil_grid *grid, int axis, int offset) {
    int64_t below = 0, above = 0;
    return gki_constant_difference(stage->first[axis], gki_int(grid->decl->cx, 0), &below) &&
           gki_constant_difference(stage->end[axis], grid->extent[axis], &above) && below + offset >= 0 &&
           above + offset <= 0;
}

bool gki_same_number(gk_node *a, gk_node *b) {
    int64_t gap = 0;
    return gki_constant_difference(a, b, &gap) && !gap;
}

static int parts_on(const gki_type *axis) {
    bool is_short =
        gki_known(axis->extent) && axis->extent->value.integer > 0 && axis->extent->value.integer <= MAX_PARTS;
    return is_short ? (int)axis->extent->value.integer : 0;
}

bool gki_grid_of(gk_node *decl, int rank, gki_stencil_grid *grid) {
    const gki_type *axis = decl->type, *last = axis;
    *grid = (gki_stencil_grid){decl, gki_leaf(axis), .parts = 1};
    if (!gki_is_array(axis) || (gki_rank(axis) != rank && gki_rank(axis) != rank + 1)) return false;
    if (gki_rank(axis) > rank) {
        while (gki_is_array(last->element)) last = last->element;
        bool come_first = parts_on(axis) && (!parts_on(last) || parts_on(axis) <= parts_on(last));
        grid->parting = come_first ? GKI_PARTS_FIRST : GKI_PARTS_LAST;
        grid->parts = parts_on(come_first ? axis : last);
        if (come_first) axis = axis->element;
    }
    for (int i = 0; i < rank; i++, axis = axis->element) {
        gk_node *extent = axis->extent;
        grid->extent[i] = gki_known(extent) ? gki_int(decl->cx, extent->value.integer) : extent;
        if (!gki_known(extent) && gki_is_unsigned(gki_promoted(extent->type)))
            grid->extent[i] = gki_convert(extent, gki_scalar(GKI_ISIZE));
    }
    grid->holds_halves = gki_is_number(grid->element) && grid->element->scalar == GK_HALF;
    if (grid->holds_halves && !gki_is_scalar(grid->element)) return false;
    if (grid->holds_halves) grid->element = gki_scalar(GK_FLOAT);
    return grid->parts > 0;
}

gk_node *gki_split_cell(const gki_stencil_grid *grid, int rank, gk_node *place, gk_node *axes[], gk_node **part) {
    int skipped = grid->parting == GKI_PARTS_FIRST;
    *part = NULL;
    for (int i = rank - !grid->parting; i >= 0; i--, place = place->kids[0]) {
        if (place->kind != GK_INDEX) return NULL;
        *(i < skipped || i - skipped == rank ? part : &axes[i - skipped]) = place;
    }
    return place->kind == GK_NAME ? place : NULL;
}

static gk_node *with_part(const gki_stencil_grid *grid, gki_parting where, gk_node *place) {
    return grid->parting == where ? gki_index(place, gki_int(place->cx, grid->part)) : place;
}

gk_node *gki_grid_cell(const gki_stencil_grid *grid, gk_node *array, int count, gk_node *const indices[]) {
    return with_part(grid, GKI_PARTS_LAST, gki_cell(with_part(grid, GKI_PARTS_FIRST, array), count, indices));
}

gk_node *gki_read_tap(const gki_stencil *stencil, const gki_tap *tap, gk_node *array, gk_node *const position[],
                      const gki_stage *stage) {
    const gki_stencil_grid *grid = &stencil->grids.items[tap->grid];
    array = with_part(grid, GKI_PARTS_FIRST, array);
    for (int axis = 0; axis < stencil->rank; axis++) {
        array = gki_index(array, gki_plus(position[axis], tap->offset[axis]));
        if (stage && !gki_stays_inside(stage, grid, axis, tap->offset[axis]))
            array->op = tap->mode[axis] ? tap->mode[axis] : GK_ZERO;
        gki_seal(array);
    }
    return with_part(grid, GKI_PARTS_LAST, array);
}

bool gki_reads_neighbours(const gki_stencil *stencil, bool written) {
    for (const gki_stage *stage = stencil->stages.items; stage < GKI_END(&stencil->stages); stage++)
        for (size_t i = 0; i < stage->taps.count; i++) {
            const gki_tap *tap = &stage->taps.items[i];
            bool counts = !written || stencil->grids.items[tap->grid].is_written;
            if (counts && (tap->offset[0] || tap->offset[1] || tap->offset[2])) return true;
        }
    return false;
}
