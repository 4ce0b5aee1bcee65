/* The reference: runs a model one step at a time, in the order in which it is written. */
#include "model.h"

#include <math.h>
#include <string.h>

enum { MAX_STEPS = 6000000 };

typedef enum flow { GOES_ON, BREAKS, CONTINUES, RETURNS } flow;

typedef struct machine {
    sample *sample;
    outcome outcome;
    int64_t steps, element; /* `element` is where a whole-array statement has come to */
    const node *threads;    /* the range of the running block's threads */
    int thread;
    int shared_depth; /* in a forall, variables below this depth are written to their `next` */
    variable *written[MAX_KIDS];
    int written_count;
    value returned;
} machine;

static value evaluate(machine *m, node *n);
static flow execute(machine *m, node *n);

static bool has_stopped(const machine *m) { return m->outcome == MEANS_NOTHING; }
static int64_t whole(machine *m, node *n) { return evaluate(m, n).lane[0].i; }
static bool holds(machine *m, node *n) { return convert(evaluate(m, n).lane[0], n->type.base, BOOL).i; }

/* Spreads a scalar. */
static value converted(value v, type from, type to) {
    value result = v;
    for (int i = 0; !is_struct(to) && i < to.lanes; i++)
        result.lane[i] = convert(v.lane[from.lanes > 1 ? i : 0], from.base, to.base);
    return result;
}

static value evaluate_as(machine *m, node *n, type t) { return converted(evaluate(m, n), n->type, t); }

/* Gives a variable room, and zeros. */
static void reset(machine *m, variable *v) {
    int64_t count = v->is_per_thread ? MAX_THREADS : 1;
    for (int axis = 0; axis < v->rank; axis++) count *= whole(m, v->extent[axis]);
    if (!v->data || count != v->count) v->data = allocate(m->sample, (size_t)count * sizeof(value));
    memset(v->data, 0, (size_t)count * sizeof(value));
    v->count = count;
}

/* The element's place, or -1 where it reads as zero. */
static int64_t place_of(machine *m, node *n) {
    const variable *v = n->variable;
    if (n->kind == NAME) return v->rank ? m->element : v->is_per_thread ? m->thread : 0;
    int64_t place = 0;
    bool is_outside = false;
    for (int axis = 0; axis < n->count; axis++) {
        int64_t i = whole(m, n->kids[axis]), size = whole(m, v->extent[axis]);
        boundary mode = n->style ? GUARDED : v->mode[axis];
        if (!size) m->outcome = MEANS_NOTHING;
        if (has_stopped(m)) return -1;
        if (i < 0 || i >= size) {
            if (mode == GUARDED && n->may_fault) m->outcome = FAULTS;
            if (mode == GUARDED && !n->may_fault) n->is_mended = true, mode = axis % 2 ? CLAMP : WRAP;
            is_outside |= mode <= ZERO;
            int64_t period = mode == MIRROR ? 2 * size : size;
            i = mode == CLAMP ? (i < 0 ? 0 : size - 1) : (i % period + period) % period;
            if (i >= size) i = period - 1 - i;
        }
        place = place * size + i;
    }
    return is_outside ? -1 : place;
}

static value apply(machine *m, node *n, op o, type ta, value a, type tb, value b) {
    type t = {operand_base(o, ta.base, tb.base), ta.lanes > tb.lanes ? ta.lanes : tb.lanes};
    verdict v = DEFINED;
    a = converted(a, ta, t);
    b = converted(b, tb, t);
    for (int i = 0; i < t.lanes; i++) a.lane[i] = operate(o, t.base, a.lane[i], b.lane[i], &v);
    if (v == MENDABLE && n->kind == OPERATION && o != ABS)
        n->is_mended = true;
    else if (v != DEFINED)
        m->outcome = MEANS_NOTHING;
    return a;
}

static value operation(machine *m, node *n) {
    node *a = n->kids[0], *b = n->kids[n->count - 1];
    if (n->op == BOTH || n->op == EITHER) {
        bool first = holds(m, a);
        return (value){{{.i = first == (n->op == BOTH) ? holds(m, b) : first}}};
    }
    value x = evaluate(m, a);
    return apply(m, n, n->op, a->type, x, b->type, n->count > 1 ? evaluate(m, b) : x);
}

static value call(machine *m, node *n) {
    node *function = n->kids[0], *parameters = function->kids[1];
    value arguments[MAX_KIDS] = {0};
    for (int i = 0; i < parameters->count; i++)
        if (!parameters->kids[i]->variable->rank)
            arguments[i] = evaluate_as(m, n->kids[i + 1], parameters->kids[i]->type);
    for (int i = 0; i < parameters->count; i++) {
        variable *p = parameters->kids[i]->variable, *given = n->kids[i + 1]->variable;
        for (int axis = 0; axis < p->rank; axis++)
            p->extent[axis]->variable->data[0] = evaluate(m, given->extent[axis]);
        if (p->rank)
            p->data = given->data;
        else
            p->data[0] = arguments[i];
    }
    int shared_depth = m->shared_depth;
    m->shared_depth = 0;
    execute(m, function->kids[0]);
    m->shared_depth = shared_depth;
    return converted(m->returned, function->type, n->type);
}

/* Visits the points of ranges in order. */
typedef struct walk {
    node *const *ranges;
    int count;
    int64_t first[MAX_RANK], length[MAX_RANK], points, done;
} walk;

static walk start_walk(machine *m, node *const ranges[], int count) {
    walk w = {ranges, count, .points = 1};
    for (int i = 0; i < count; i++) {
        w.first[i] = whole(m, ranges[i]->kids[0]);
        w.length[i] = whole(m, ranges[i]->kids[1]) - w.first[i];
        w.points *= w.length[i] > 0 ? w.length[i] : 0;
    }
    return w;
}

static bool step(machine *m, walk *w) {
    if (w->done >= w->points || has_stopped(m)) return false;
    int64_t rest = w->done++;
    for (int i = w->count; i-- > 0; rest /= w->length[i])
        w->ranges[i]->variable->data[0].lane[0].i = w->first[i] + rest % w->length[i];
    return true;
}

static value identity(const node *n) {
    base b = n->type.base;
    if (n->op == MIN || n->op == MAX)
        return (value){{b == BOOL ? (number){.i = n->op == MIN}
                                  : convert((number){.f = n->op == MIN ? INFINITY : -INFINITY}, DOUBLE, b)}};
    return (value){
        {{.i = n->op == ARGMIN || n->op == ARGMAX ? -1 : n->op == PRODUCT || n->op == ALL || n->op == COMPOSE}}};
}

/* Whether a sum is the same in any order: its terms are whole, and their magnitudes add up to little. */
static bool adds_exactly(base b, number term, double *magnitude) {
    if (!is_floating(b)) return !is_signed(b) || (*magnitude += fabs((double)term.i)) < 0x1p62;
    return term.f == floor(term.f) && (*magnitude += fabs(term.f)) < 0x1p24;
}

static value combine(machine *m, node *n, value total, value term) {
    static const op OPERATORS[] = {
        [MIN] = MIN, [MAX] = MAX, [SUM] = ADD, [PRODUCT] = MULTIPLY, [ANY] = OR, [ALL] = AND};
    if (n->op != COMPOSE) return apply(m, n, OPERATORS[n->op], n->type, total, n->type, term);
    uint32_t scale = (uint32_t)term.lane[0].i, x = (uint32_t)total.lane[0].i * scale;
    uint32_t y = (uint32_t)total.lane[1].i * scale + (uint32_t)term.lane[1].i;
    return (value){{{.i = x}, {.i = y}}};
}

static bool beats(op o, base b, number term, number best) {
    verdict v = DEFINED;
    if (is_floating(b) && (isnan(term.f) || isnan(best.f))) return !isnan(best.f);
    return operate(o == ARGMIN ? LESS : GREATER, promoted(b), term, best, &v).i;
}

/* Leaves each prefix in `prefixes`, if that is given. */
static value reduce(machine *m, node *n, value prefixes[]) {
    walk w = start_walk(m, n->kids + 1, n->count - 1);
    if (!w.count) w.points = n->variable->count;
    value total = identity(n), best = {0};
    int64_t element = m->element;
    double magnitude = 0;
    while (step(m, &w)) {
        if (!w.count) m->element = w.done - 1;
        value term = evaluate(m, n->kids[0]);
        if (n->op == ARGMIN || n->op == ARGMAX) {
            if (w.done == 1 || beats(n->op, n->kids[0]->type.base, term.lane[0], best.lane[0]))
                best = term, total.lane[0].i = w.first[0] + w.done - 1;
            continue;
        }
        term = converted(term, n->kids[0]->type, n->type);
        for (int i = 0; n->op == SUM && i < n->type.lanes; i++)
            if (!adds_exactly(n->type.base, term.lane[i], &magnitude)) m->outcome = MEANS_NOTHING;
        total = combine(m, n, total, term);
        if (prefixes) prefixes[w.done - 1] = total;
    }
    m->element = element;
    return total;
}

static value evaluate(machine *m, node *n) {
    value v = {0};
    if (++m->steps > MAX_STEPS) m->outcome = MEANS_NOTHING;
    if (has_stopped(m)) return v;
    switch (n->kind) {
    case LITERAL: return (value){{n->literal}};
    case FIELD: return (value){{evaluate(m, n->kids[0]).lane[n->style]}};
    case OPERATION: return operation(m, n);
    case SELECT: return evaluate_as(m, n->kids[holds(m, n->kids[0]) ? 1 : 2], n->type);
    case CAST: return evaluate_as(m, n->kids[0], n->type);
    case CALL: return call(m, n);
    case REDUCTION: return reduce(m, n, NULL);
    case BUILD:
        for (int i = 0; i < n->count; i++)
            v.lane[i] = evaluate_as(m, n->kids[i], scalar(lane_base(n->type, i))).lane[0];
        return v;
    default: {
        int64_t place = place_of(m, n);
        return place < 0 ? v : n->variable->data[place];
    }
    }
}

static value *writable(machine *m, variable *v) {
    if (v->depth >= m->shared_depth) return v->data;
    if (!v->next) {
        size_t bytes = (size_t)v->count * sizeof(value);
        v->next = memcpy(allocate(m->sample, bytes), v->data, bytes);
        m->written[m->written_count++] = v;
    }
    return v->next;
}

static void publish(machine *m) {
    for (; m->written_count > 0; m->written_count--) {
        variable *v = m->written[m->written_count - 1];
        v->data = v->next;
        v->next = NULL;
    }
    m->shared_depth = 0;
}

static void store(machine *m, node *n, node *target, value v, type t) {
    node *holder = target->kind == FIELD ? target->kids[0] : target;
    int64_t place = place_of(m, holder);
    if (place < 0) return;
    value *cell = &writable(m, holder->variable)[place];
    type stored = target == holder ? holder->variable->type : target->type;
    if (n->op != COPY) {
        v = apply(m, n, n->op, target->type, target == holder ? *cell : (value){{cell->lane[target->style]}}, t, v);
        t = (type){result_base(n->op, target->type.base, t.base), target->type.lanes};
    }
    v = converted(v, t, stored);
    if (target == holder)
        *cell = v;
    else
        cell->lane[target->style] = v.lane[0];
}

static void assign(machine *m, node *n, node *target, node *source) {
    if (target->kind != NAME || !target->variable->rank) {
        store(m, n, target, evaluate(m, source), source->type);
        return;
    }
    m->shared_depth = target->variable->depth + 1;
    for (m->element = 0; m->element < target->variable->count; m->element++)
        store(m, n, target, evaluate(m, source), source->type);
    publish(m);
}

static void scan(machine *m, node *n) {
    variable *v = n->variable;
    value *prefixes = allocate(m->sample, (size_t)v->count * sizeof(value));
    reduce(m, n->kids[0], prefixes);
    for (int64_t i = 0; i < v->count; i++) v->data[i] = converted(prefixes[i], n->kids[0]->type, v->type);
}

static flow loop(machine *m, node *n) {
    for (walk w = start_walk(m, n->kids + 1, 1); step(m, &w);) {
        flow f = execute(m, n->kids[0]);
        if (f == BREAKS || f == RETURNS) return f == BREAKS ? GOES_ON : f;
    }
    return GOES_ON;
}

static void launch(machine *m, node *kernel) {
    m->threads = kernel->kind == BLOCK_KERNEL ? kernel->kids[3] : NULL;
    for (walk w = start_walk(m, kernel->kids + 2, m->threads ? 1 : kernel->count - 2); step(m, &w);)
        execute(m, kernel->kids[0]);
}

static void phase(machine *m, node *n) {
    for (m->thread = 0; m->threads && m->thread < m->threads->kids[1]->literal.i; m->thread++) {
        m->threads->variable->data[0].lane[0].i = m->thread;
        execute(m, n->kids[0]);
    }
}

static flow execute(machine *m, node *n) {
    flow f = GOES_ON;
    if (has_stopped(m)) return RETURNS;
    switch (n->kind) {
    case BLOCK:
        for (int i = 0; i < n->count && f == GOES_ON; i++) f = execute(m, n->kids[i]);
        return f;
    case DECLARE:
        reset(m, n->variable);
        if (n->count) assign(m, n, &(node){NAME, .type = n->type, .variable = n->variable}, n->kids[0]);
        return f;
    case ASSIGN: assign(m, n, n->kids[0], n->kids[1]); return f;
    case IF: return holds(m, n->kids[0]) ? execute(m, n->kids[1]) : n->count > 2 ? execute(m, n->kids[2]) : f;
    case LOOP: return loop(m, n);
    case FORALL:
        for (walk w = start_walk(m, n->kids + 1, n->count - 1); step(m, &w);) {
            m->shared_depth = n->kids[1]->variable->depth;
            execute(m, n->kids[0]);
        }
        publish(m);
        return f;
    case SCAN: scan(m, n); return f;
    case PHASE: phase(m, n); return f;
    case LAUNCH: launch(m, n->kids[0]); return f;
    case RETURN: m->returned = evaluate_as(m, n->kids[0], n->type); return RETURNS;
    default: return n->kind == BREAK ? BREAKS : CONTINUES;
    }
}

outcome run_reference(sample *s) {
    machine m = {s};
    execute(&m, s->program->kids[0]);
    return m.outcome;
}

number evaluate_alone(sample *s, node *expression) { return evaluate(&(machine){s}, expression).lane[0]; }
