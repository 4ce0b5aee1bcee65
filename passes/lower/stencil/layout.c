/* Laying out a pipeline: how far each stage lags, how long each window is, and how many levels fit. */
#include "passes/lower/stencil/pipeline.h"

#include <stdlib.h>

enum {
    RIM_BYTES = 31 << 10, /* which leaves room for signals */
    MOST_LEVELS = 16,
    MOST_CHOICES = 200, /* places in which the taps near an edge may find their cells */
    /* What a device does while it moves a byte, and while a word goes to or from shared memory. */
    OPERATIONS_PER_BYTE = 11,
    OPERATIONS_PER_WORD = 3,
    /* For a thread's cells. Several of a plane's blocks share a multiprocessor, and a volume's has its own. */
    PLANE_REGISTERS = 155,
    VOLUME_REGISTERS = 190,
    MOST_CODE = 4000, /* operations in a round, which bounds the time to build it */
    STAGE_CODE = 40,
    LONG_RULE = 100,
    LONG_RULE_REGISTERS = 32
};

static int round_up(int value, int unit) { return (value + unit - 1) / unit * unit; }

gki_version *gki_version_before(const gki_layout *layout, size_t grid, int stage) {
    gki_version *version = &layout->versions.items[layout->versions.count - 1];
    while (version->grid != grid || version->stage >= stage) version--;
    return version;
}

int gki_rim_slot(const gki_layout *layout, const gki_version *version, int rank, const int cell[]) {
    int slots = 0, width = layout->patch[rank - 1];
    for (int i = 0; i < (rank > 2 ? layout->patch[1] : 1) * width; i++) {
        bool on_rim = false, is_wanted = cell != NULL;
        for (int axis = 1; axis < rank; axis++) {
            int at = axis == rank - 1 ? i % width : i / width;
            on_rim |= at < version->halo[axis].above || at >= layout->patch[axis] - version->halo[axis].below;
            is_wanted = is_wanted && at == cell[axis];
        }
        if (is_wanted) return on_rim ? slots : -1;
        slots += on_rim;
    }
    return slots;
}

/* The number of axes of a slice along which a tap leaves its own cell. */
static int sideways(const gki_tap *tap) { return (tap->offset[1] != 0) + (tap->offset[2] != 0); }

/* Rims are shared at the start of a trip, so a slice is a trip old before its neighbours' cells can be read. */
static int lag_of(const gki_layout *layout, const gki_stage *stage, int number) {
    int lag = 0, least = 0, greatest = 0;
    for (size_t i = 0; i < stage->outputs.count; i++)
        lag = gki_greater(lag, gki_version_before(layout, stage->outputs.items[i], number)->lag);
    for (const gki_tap *tap = stage->taps.items; tap < GKI_END(&stage->taps); tap++) {
        gki_tap_span(tap, 0, &least, &greatest);
        lag = gki_greater(lag, gki_version_before(layout, tap->grid, number)->lag + greatest + (sideways(tap) > 0));
    }
    return lag;
}

static void note_read(gki_layout *layout, int rank, const gki_tap *tap, int stage, gki_reach reach[]) {
    gki_version *version = gki_version_before(layout, tap->grid, stage);
    for (int axis = 0; axis < rank; axis++) {
        int least = 0, greatest = 0, age = layout->lags[stage] - version->lag;
        gki_tap_span(tap, axis, &least, &greatest);
        reach[axis] = (gki_reach){gki_greater(reach[axis].below, -least), gki_greater(reach[axis].above, greatest)};
        if (axis) {
            gki_reach *halo = &version->halo[axis];
            *halo = (gki_reach){gki_greater(halo->below, -least), gki_greater(halo->above, greatest)};
            continue;
        }
        version->oldest = gki_greater(version->oldest, age - least);
        if (sideways(tap) && (!version->shared_age || age - greatest < version->shared_age))
            version->shared_age = age - greatest;
    }
    version->has_corners |= sideways(tap) > 1;
}

static void find_versions(const gki_stencil *s, gki_layout *layout) {
    gk_context *cx = s->l->cx;
    for (size_t i = 0; i < s->grids.count; i++) GKI_PUSH(cx, &layout->versions, (gki_version){i, -1});
    for (int number = 0; number < (int)s->stages.count; number++) {
        const gki_stage *stage = &s->stages.items[number];
        gki_reach reach[GKI_STENCIL_RANK] = {{0}};
        layout->lags[number] = lag_of(layout, stage, number);
        layout->lag = gki_greater(layout->lag, layout->lags[number]);
        for (size_t i = 0; i < stage->taps.count; i++) note_read(layout, s->rank, &stage->taps.items[i], number, reach);
        for (size_t i = 0; i < stage->outputs.count; i++) {
            note_read(layout, s->rank, &(gki_tap){stage->outputs.items[i]}, number, reach);
            GKI_PUSH(cx, &layout->versions, (gki_version){stage->outputs.items[i], number, layout->lags[number]});
        }
        for (int axis = 0; axis < s->rank; axis++) {
            layout->reach[axis].below += reach[axis].below;
            layout->reach[axis].above += reach[axis].above;
        }
    }
    for (size_t i = 0; i < s->grids.count; i++) {
        gki_version *leaving = gki_version_before(layout, i, (int)s->stages.count);
        leaving->oldest = gki_greater(leaving->oldest, layout->lag - leaving->lag);
    }
}

static const char *find_obstacle(const gki_blocking *b) {
    const gki_stencil *s = b->s;
    int choices = 0;
    for (const gki_stage *stage = s->stages.items; stage < GKI_END(&s->stages); stage++) {
        if (!stage->is_total) return "the rule has a guard, an assertion or an integer division, so it can fail";
        for (const gki_tap *tap = stage->taps.items; tap < GKI_END(&stage->taps); tap++) {
            int places = 1;
            for (int axis = 0; axis < s->rank; axis++) {
                if (tap->mode[axis] && !gki_spans_domain(b, tap->grid, axis))
                    return gki_format(b->cx, "'%s' has a boundary mode, and a shape of its own",
                                      s->grids.items[tap->grid].decl->name);
                if (tap->mode[axis] == GK_CLAMP || tap->mode[axis] == GK_MIRROR) places *= abs(tap->offset[axis]) + 1;
            }
            choices += places;
        }
    }
    return choices > MOST_CHOICES ? "the rule reads too many cells across an edge" : NULL;
}

static int words_of(const gki_type *element) {
    return gki_is_vector(element) ? gki_greater((int)element->size / 4, element->lanes) : ((int)element->size + 3) / 4;
}

/* A patch is no narrower than a halo, and no wider than one wide access unless it must be. */
static bool choose_patch(const gki_blocking *b, gki_layout *layout, int height, int width) {
    const gki_stencil *s = b->s;
    int last = s->rank - 1, oldest = 0;
    bool is_needed = width == 1, is_one_access = true;
    layout->patch[1] = height;
    layout->patch[last] = width;
    for (const gki_version *v = layout->versions.items; v < GKI_END(&layout->versions); v++) {
        for (int axis = 1; axis < s->rank; axis++)
            if (layout->patch[axis] < gki_greater(v->halo[axis].below, v->halo[axis].above)) return false;
        is_needed |= width / 2 < gki_greater(v->halo[last].below, v->halo[last].above);
        is_one_access &= words_of(s->grids.items[v->grid].element) == 1 && width <= 4;
        oldest = gki_greater(oldest, v->oldest);
    }
    /* In three trips, windows of three slices come round with no moves. */
    layout->trips = s->rank == 2 && b->operations < LONG_RULE && oldest <= 4 ? 3 : 1;
    return is_needed || is_one_access || (s->rank == 3 && width == 2);
}

/* Whether at least half of each side of a block is left for its core. */
static bool cut_cores(int rank, gki_layout *layout) {
    for (int axis = 1; axis < rank; axis++) {
        int side = layout->across[axis] * layout->patch[axis];
        layout->halo[axis] = round_up(layout->depth * layout->reach[axis].below, layout->patch[axis]);
        layout->core[axis] =
            side - layout->halo[axis] - round_up(layout->depth * layout->reach[axis].above, layout->patch[axis]);
        if (2 * layout->core[axis] < side) return false;
    }
    return true;
}

/* What one level takes of a thread. */
typedef struct needs {
    int cells, registers, rim_words, rim_bytes;
} needs;

static needs needs_of(const gki_stencil *s, const gki_layout *layout) {
    needs n = {layout->patch[1] * (s->rank > 2 ? layout->patch[2] : 1)};
    for (const gki_version *v = layout->versions.items; v < GKI_END(&layout->versions); v++) {
        const gki_type *element = s->grids.items[v->grid].element;
        int with_halo = 1, slots = gki_rim_slot(layout, v, s->rank, NULL);
        for (int axis = 1; axis < s->rank; axis++)
            with_halo *= layout->patch[axis] + v->halo[axis].below + v->halo[axis].above;
        int carried = v->shared_age ? v->oldest - v->shared_age : 0;
        /* A star's halos are used as soon as they come. */
        if (v->shared_age && layout->lags[0] == v->shared_age && s->stages.count == 1) carried = 0;
        n.registers += (v->oldest * n.cells + carried * (with_halo - n.cells)) * words_of(element);
        n.rim_words += 2 * slots * words_of(element);
        n.rim_bytes += slots * (int)element->size;
    }
    return n;
}

/* The time for a step of a kept cell, in operations; or 0 if the layout does not fit. Moving and computing overlap, but
 * not wholly. */
static double cost_of(const gki_blocking *b, gki_layout *layout) {
    const gki_stencil *s = b->s;
    bool is_narrow = layout->patch[1] == 1 && layout->depth * (layout->reach[1].below + layout->reach[1].above) > 24;
    layout->threads = s->rank == 3 || is_narrow ? 256 : 128;
    layout->across[1] = layout->across[2] = s->rank == 3 ? 16 : layout->threads;
    needs n = needs_of(s, layout);
    int registers = n.registers * layout->depth + (b->operations < LONG_RULE ? 0 : LONG_RULE_REGISTERS);
    for (size_t i = 0; i < s->grids.count; i++)
        registers += (b->is_loaded[i] ? layout->trips + 1 : 0) * n.cells * words_of(s->grids.items[i].element);
    layout->group = gki_lesser(layout->depth, RIM_BYTES / gki_greater(n.rim_bytes * layout->threads, 1));
    bool is_long =
        layout->depth > 1 &&
        layout->depth * layout->trips * (n.cells * b->operations + STAGE_CODE * (int)s->stages.count) > MOST_CODE;
    if (!layout->group || !cut_cores(s->rank, layout)) return 0;
    if (is_long || registers > (s->rank == 2 ? PLANE_REGISTERS : VOLUME_REGISTERS)) return 0;
    double moving = (double)OPERATIONS_PER_BYTE * b->traffic / layout->depth;
    double computing = b->operations + (double)OPERATIONS_PER_WORD * n.rim_words / n.cells;
    double cost = moving > computing ? moving + computing / 4 : computing + moving / 4;
    for (int axis = 1; axis < s->rank; axis++)
        cost *= (double)layout->across[axis] * layout->patch[axis] / layout->core[axis];
    return cost;
}

const char *gki_lay_out_pipeline(const gki_blocking *b, gki_layout *layout) {
    const char *obstacle = find_obstacle(b);
    if (obstacle) return obstacle;
    find_versions(b->s, layout);
    gki_layout trial = *layout;
    double least = 0;
    for (int height = b->s->rank == 3 ? 4 : 1; height > 0; height /= 2)
        for (int width = GKI_STENCIL_RADIUS; width > 0; width /= 2) {
            if (!choose_patch(b, &trial, height, width)) continue;
            for (trial.depth = 1; trial.depth <= MOST_LEVELS; trial.depth++) {
                double cost = cost_of(b, &trial);
                if (cost > 0 && (least == 0 || cost < least)) least = cost, *layout = trial;
            }
        }
    return least > 0 ? NULL : "one step's slices do not fit in registers";
}
