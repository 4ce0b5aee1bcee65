/* Runs a grid, a block at a time. A thread that waits at a barrier keeps a stack of its own meanwhile. */
#include "simulator.h"

#include <stdlib.h>
#include <ucontext.h>

enum { STACK_BYTES = 1 << 20 };

/* The compiler's own jumps are used, since swapcontext makes a system call. */
typedef struct fiber {
    void *place[5];
    size_t thread;
    char *stack;
} fiber;

static struct {
    kernel_caller *caller;
    void *const *arguments;
    const size_t *global, *local;
    size_t block[3], threads, started, finished;
    bool is_backwards;
    fiber scheduler, fibers[MAX_THREADS], *running;
} grid;

__attribute__((noinline)) static void jump(fiber *to) { __builtin_longjmp(to->place, 1); }

__attribute__((noinline)) static void change(fiber *from, fiber *to) {
    if (!__builtin_setjmp(from->place)) jump(to);
}

static void work(void) {
    for (fiber *self = grid.running;; change(self, &grid.scheduler))
        for (; grid.started < grid.threads; grid.finished++) {
            self->thread = grid.is_backwards ? grid.threads - 1 - grid.started : grid.started;
            grid.started++;
            grid.caller(grid.arguments);
        }
}

__attribute__((noinline)) static void start(fiber *f) {
    ucontext_t context;
    getcontext(&context);
    f->stack = malloc(STACK_BYTES);
    if (!f->stack) abort();
    context.uc_stack = (stack_t){.ss_sp = f->stack, .ss_size = STACK_BYTES};
    makecontext(&context, work, 0);
    setcontext(&context);
}

static void resume(fiber *f) {
    grid.running = f;
    if (f->stack)
        change(&grid.scheduler, f);
    else if (!__builtin_setjmp(grid.scheduler.place))
        start(f);
}

/* What builtins.cl calls. */

size_t simulator_position(int what, int axis);
void simulator_barrier(void);

size_t simulator_position(int what, int axis) {
    size_t rest = grid.running->thread;
    for (int i = 0; i < axis; i++) rest /= grid.local[i];
    return (size_t[]){rest % grid.local[axis], grid.block[axis], grid.local[axis], grid.global[axis]}[what];
}

void simulator_barrier(void) { change(grid.running, &grid.scheduler); }

static bool run_block(void) {
    size_t used = 0;
    grid.started = grid.finished = 0;
    grid.is_backwards = !grid.is_backwards;
    while (grid.started < grid.threads) resume(&grid.fibers[used++]);
    while (!grid.finished)
        for (size_t i = 0; i < used; i++) resume(&grid.fibers[i]);
    bool met = grid.finished == grid.threads;
    for (size_t i = 0; !met && i < used; i++) {
        free(grid.fibers[i].stack);
        grid.fibers[i].stack = NULL;
    }
    return met;
}

bool run_grid(kernel_caller *caller, void *const arguments[], const size_t global[3], const size_t local[3]) {
    grid.caller = caller;
    grid.arguments = arguments;
    grid.global = global;
    grid.local = local;
    grid.threads = local[0] * local[1] * local[2];
    for (grid.block[2] = 0; grid.block[2] < global[2] / local[2]; grid.block[2]++)
        for (grid.block[1] = 0; grid.block[1] < global[1] / local[1]; grid.block[1]++)
            for (grid.block[0] = 0; grid.block[0] < global[0] / local[0]; grid.block[0]++)
                if (!run_block()) return false;
    return true;
}
