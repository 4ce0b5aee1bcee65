/* Arguments for a sample, and the comparison of a device's results with the reference's. */
#include "trials.h"

#include <math.h>
#include <string.h>

static const gk_type TYPES[] = {GK_BOOL, GK_CHAR, GK_UCHAR, GK_SHORT, GK_USHORT, GK_INT,   GK_INT,
                                GK_UINT, GK_LONG, GK_ULONG, GK_HALF,  GK_FLOAT,  GK_DOUBLE};

/* Mostly small numbers, which meet in comparisons. Wild data has every magnitude too. */
static number any_value(sample *s, base b, bool is_wild) {
    static const double EDGES[] = {NAN, INFINITY, -INFINITY, -0.0, 1e-40, 3e38, -2147483649.0, 4294967296.0};
    if (b == BOOL) return (number){.i = below(s, 2)};
    bool is_edge = is_wild && below(s, 8) == 0;
    if (is_floating(b)) {
        double x = is_edge ? EDGES[below(s, COUNT_OF(EDGES))] : (below(s, 200) - 60) / (is_wild ? 7.0 : 8.0);
        return convert((number){.f = x}, DOUBLE, b);
    }
    uint64_t x = (uint64_t)below(s, 12) - (is_signed(b) ? 3 : 0);
    if (is_edge) x += (uint64_t)1 << below(s, bits_of(b));
    return (number){.i = convert((number){.i = (int64_t)(is_edge && below(s, 2) ? ~x : x)}, LONG, b).i};
}

/* Calls go from tiny to large. Extents lie on both sides of the widths of vectors, warps, words and blocks. */
static int any_extent(sample *s, int call, int rank, int largest) {
    static const int EDGES[] = {4, 16, 32, 64, 128, 256, 1024, 4096};
    int most = (int)pow(call < MAX_CALLS - 1 && largest > 2000 ? 2000 : largest, 1.0 / rank);
    int edge = EDGES[below(s, COUNT_OF(EDGES))];
    edge += below(s, 2) ? 0 : below(s, 3) - 1;
    return call == 0 ? below(s, 4) : call < MAX_CALLS - 1 && edge <= most * rank ? edge : 1 + below(s, most);
}

static unsigned char *packed(sample *s, const variable *v) {
    unsigned char *bytes = allocate(s, (size_t)v->count * size_of(v->type));
    for (int64_t i = 0; i < v->count; i++) pack(v->type, v->data[i], bytes + (size_t)i * size_of(v->type));
    return bytes;
}

static gk_argument fill(sample *s, variable *v, bool is_wild, bool is_whole) {
    gk_shape shape = {v->rank};
    v->count = 1;
    for (int axis = 0; axis < v->rank; axis++) v->count *= shape.extents[axis] = evaluate_alone(s, v->extent[axis]).i;
    v->data = allocate(s, (size_t)v->count * sizeof(value));
    for (int64_t i = 0; i < v->count; i++)
        for (int lane = 0; lane < v->type.lanes; lane++)
            v->data[i].lane[lane] = any_value(s, lane_base(v->type, lane), is_wild);
    /* Automata take their fast path only if every cell holds a state. */
    if (v->rank && v->type.base < HALF && below(s, 3) == 0)
        for (int64_t i = 0; i < v->count; i++) v->data[i].lane[0].i &= 1;
    /* Floating sums can be compared only if their terms are whole. */
    for (int64_t i = 0; is_whole && is_floating(v->type.base) && i < v->count; i++)
        v->data[i].lane[0].f = floor(v->data[i].lane[0].f);
    if (v->is_offset) v->data[0].lane[0].i = below(s, 4) ? below(s, 6) : below(s, 40);
    gk_type t = is_struct(v->type) ? GK_RECORD(size_of(v->type)) : GK_VECTOR(TYPES[v->type.base], v->type.lanes);
    if (v->rank) return gk_host_argument(t, shape, packed(s, v));
    number x = v->data[0].lane[0];
    if (is_floating(v->type.base)) return gk_real_argument(x.f);
    return v->type.base == ULONG ? gk_unsigned_argument((uint64_t)x.i) : gk_integer_argument(x.i);
}

void prepare_trial(trial *t, uint64_t seed, int largest) {
    *t = (trial){generate(seed)};
    sample *s = &t->sample;
    node *const *parameters = s->program->kids[1]->kids;
    int count = s->program->kids[1]->count, rank = parameters[2]->variable->rank;
    for (int call = 0; call < MAX_CALLS; call++) {
        expectation *e = &t->calls[t->call_count];
        for (int i = 0; i < count; i++)
            for (int axis = 0; axis < parameters[i]->variable->rank; axis++)
                parameters[i]->variable->extent[axis]->variable->data[0].lane[0].i = any_extent(s, call, rank, largest);
        for (int i = 0; i < count; i++)
            e->arguments[i] = fill(s, parameters[i]->variable, call == 2, call != 1 && call != 2);
        outcome o = run_reference(s);
        for (int i = 0; i < count; i++) {
            e->results[i] = packed(s, parameters[i]->variable);
            e->counts[i] = parameters[i]->variable->count;
        }
        e->faults = o == FAULTS;
        t->call_count += o != MEANS_NOTHING;
    }
}

static double as_double(base b, const unsigned char *bytes) {
    double x = 0;
    gk_convert(GK_DOUBLE, &x, TYPES[b], bytes, 1);
    return x;
}

/* Padding does not count, and any NaN equals any other. */
static const char *difference(sample *s, const variable *v, int64_t count, const unsigned char *got,
                              const unsigned char *wanted) {
    size_t lanes = (size_t)v->type.lanes, stride = size_of(v->type) / lanes;
    for (size_t i = 0; i < (size_t)count * lanes; i++, got += stride, wanted += stride) {
        base b = lane_base(v->type, (int)(i % lanes));
        if (memcmp(got, wanted, (size_t)bits_of(b) / 8) == 0) continue;
        double x = as_double(b, got), y = as_double(b, wanted);
        if (!isnan(x) || !isnan(y))
            return format(s, "%s[%zu].%c is %.17g, not %.17g", v->name, i / lanes, "xyzw"[i % lanes], x, y);
    }
    return NULL;
}

static const char *run_call(sample *s, const expectation *e, gk_entry *entry) {
    const node *parameters = s->program->kids[1];
    gk_argument arguments[MAX_PARAMETERS] = {0};
    for (int i = 0; i < parameters->count; i++) {
        size_t bytes = (size_t)e->counts[i] * size_of(parameters->kids[i]->variable->type);
        arguments[i] = e->arguments[i];
        if (arguments[i].kind == GK_HOST_ARGUMENT)
            arguments[i].as.data = memcpy(allocate(s, bytes), arguments[i].as.data, bytes);
    }
    if (gk_call(entry, (size_t)parameters->count, arguments) != GK_OK)
        return e->faults && strstr(gk_error(), "outside") ? NULL : gk_error();
    if (e->faults) return "a subscript was outside its array, and no guard said so";
    for (int i = 0; i < parameters->count; i++) {
        const variable *v = parameters->kids[i]->variable;
        const char *found = v->rank ? difference(s, v, e->counts[i], arguments[i].as.data, e->results[i]) : NULL;
        if (found) return found;
    }
    return NULL;
}

const char *run_trial(trial *t, gk_module *module) {
    sample *s = &t->sample;
    for (int call = 0; call < t->call_count; call++) {
        const gk_argument *arguments = t->calls[call].arguments;
        const int64_t *extents = arguments[2].shape.extents;
        const char *found = run_call(s, &t->calls[call], gk_module_entry(module, s->program->text));
        if (found)
            return format(s, "%s\nwith %d steps, and the first array %d x %d x %d", found, (int)arguments[0].as.integer,
                          (int)extents[0], (int)extents[1], (int)extents[2]);
    }
    return NULL;
}
