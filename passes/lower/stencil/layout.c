/* Laying out a pipeline: how far each stage lags, how long each window is, and how many levels fit. */
#include "passes/lower/stencil/pipeline.h"

#include <stdlib.h>

enum {
    WIDE_BYTES = 16,
    RIM_BYTES = 32 << 10,
    MOST_LEVELS = 16,
    MOST_CHOICES = 200,       /* places in which the taps near an edge may find their cells */
    OPERATIONS_PER_BYTE = 16, /* past which a pass no longer waits on memory */
    /* For the windows: of all levels, of all levels where several grids crowd them, and of a lone level. */
    REGISTERS = 128,
    FEW_REGISTERS = 96,
    MOST_REGISTERS = 176
};

static int greater(int a, int b) { return a > b ? a : b; }
static int lesser(int a, int b) { return a < b ? a : b; }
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
        lag = greater(lag, gki_version_before(layout, stage->outputs.items[i], number)->lag);
    for (const gki_tap *tap = stage->taps.items; tap < GKI_END(&stage->taps); tap++) {
        gki_tap_span(tap, 0, &least, &greatest);
        lag = greater(lag, gki_version_before(layout, tap->grid, number)->lag + greatest + (sideways(tap) > 0));
    }
    return lag;
}

static void note_read(gki_layout *layout, int rank, const gki_tap *tap, int stage, gki_reach reach[]) {
    gki_version *version = gki_version_before(layout, tap->grid, stage);
    for (int axis = 0; axis < rank; axis++) {
        int least = 0, greatest = 0, age = layout->lags[stage] - version->lag;
        gki_tap_span(tap, axis, &least, &greatest);
        reach[axis] = (gki_reach){greater(reach[axis].below, -least), greater(reach[axis].above, greatest)};
        if (axis) {
            gki_reach *halo = &version->halo[axis];
            *halo = (gki_reach){greater(halo->below, -least), greater(halo->above, greatest)};
            continue;
        }
        version->oldest = greater(version->oldest, age - least);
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
        layout->lag = greater(layout->lag, layout->lags[number]);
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
        leaving->oldest = greater(leaving->oldest, layout->lag - leaving->lag);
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

/* A patch is one wide access across, and no narrower than a halo. */
static void choose_patch(const gki_stencil *s, gki_layout *layout) {
    int last = s->rank - 1, widest = 4, bytes = 0;
    for (size_t i = 0; i < s->grids.count; i++) {
        widest = greater(widest, (int)s->grids.items[i].element->size);
        bytes += greater(4, (int)s->grids.items[i].element->size);
    }
    layout->patch[1] = bytes > widest ? 2 : 4;
    layout->patch[last] = widest > 8 ? 1 : widest > 4 ? WIDE_BYTES / 8 : WIDE_BYTES / 4;
    for (size_t i = 0; i < layout->versions.count; i++)
        for (int axis = 1; axis < s->rank; axis++) {
            gki_reach halo = layout->versions.items[i].halo[axis];
            while (layout->patch[axis] < greater(halo.below, halo.above)) layout->patch[axis] *= 2;
        }
    layout->across[1] = 16;
    layout->across[last] = s->rank == 2 ? 128 : 16;
    layout->threads = layout->across[1] * (s->rank == 2 ? 1 : layout->across[2]);
    layout->trips = s->rank == 2 ? 3 : 1;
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

const char *gki_lay_out_pipeline(const gki_blocking *b, gki_layout *layout) {
    const gki_stencil *s = b->s;
    const char *obstacle = find_obstacle(b);
    if (obstacle) return obstacle;
    find_versions(s, layout);
    choose_patch(s, layout);
    int registers = 0, rim_bytes = 0;
    for (const gki_version *v = layout->versions.items; v < GKI_END(&layout->versions); v++) {
        int size = (int)s->grids.items[v->grid].element->size, cells = 1, with_halo = 1;
        for (int axis = 1; axis < s->rank; axis++) {
            cells *= layout->patch[axis];
            with_halo *= layout->patch[axis] + v->halo[axis].below + v->halo[axis].above;
        }
        int carried = v->shared_age ? v->oldest - v->shared_age : 0;
        /* A star's halos are used as soon as they come. */
        if (v->shared_age && layout->lags[0] == v->shared_age && s->stages.count == 1) carried = 0;
        registers += (v->oldest * cells + carried * (with_halo - cells)) * ((size + 3) / 4);
        rim_bytes += gki_rim_slot(layout, v, s->rank, NULL) * layout->threads * size;
    }
    if (registers > MOST_REGISTERS || rim_bytes > RIM_BYTES) return "one step's slices do not fit in registers";
    int fitting = (s->grids.count > 1 ? FEW_REGISTERS : REGISTERS) / greater(registers, 1);
    int paying = OPERATIONS_PER_BYTE * b->traffic / b->operations;
    layout->depth = greater(1, lesser(MOST_LEVELS, lesser(fitting, paying)));
    while (layout->depth && !cut_cores(s->rank, layout)) layout->depth--;
    if (!layout->depth) return "one step's halo would fill most of a block";
    layout->group = lesser(layout->depth, RIM_BYTES / greater(rim_bytes, 1));
    return NULL;
}
