/* The `run` directive: calling an entry point under each lowering, and judging what it leaves. */
#include "runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const PROFILES[] = {NULL, "cpu", "gpu", "nvidia"}; /* NULL is -O0 */
enum { LOWERINGS = sizeof PROFILES / sizeof PROFILES[0] };

typedef struct trial {
    const test_case *c;
    const directive *d;
    size_t arrow; /* the index of "=>" among the words */
    size_t turn;  /* which of the values in `a|b|c` to take */
    char label[128];
    gk_entry *entry;
    size_t count;
    value values[MAX_WORDS];
    gk_argument arguments[MAX_WORDS];
    char printed[4096];
} trial;

static size_t parameter_of(const trial *t, const char *word) {
    size_t i = 0, length = strcspn(word, "=~");
    for (; i < t->count; i++) {
        const char *name = gk_entry_parameter(t->entry, i).name;
        if (strlen(name) == length && strncmp(name, word, length) == 0) break;
    }
    return i;
}

/* The value of NAME=VALUE for this turn, which the caller frees. A shorter list of choices keeps its last. */
static char *chosen(const trial *t, const char *word) {
    const char *at = word + strcspn(word, "=~");
    at += *at != 0;
    for (size_t i = 0; i < t->turn && strchr(at, '|'); i++) at = strchr(at, '|') + 1;
    return strndup(at, strcspn(at, "|"));
}

static gk_argument argument_of(const value *v, gk_parameter_info p) {
    gk_argument argument = gk_host_argument(v->type, v->shape, v->data);
    if (p.rank) return argument;
    argument.kind = GK_VALUE_ARGUMENT;
    if (v->shape.rank) argument.type = GK_VECTOR(v->type, v->count);
    return argument;
}

/* Arrays that are not spelled out get their shapes from the others, and from the sizes. */
static bool make_other_arrays(trial *t, size_t size_count, const gk_size sizes[], const bool random[]) {
    if (!(t->entry = gk_entry_instance(t->entry, t->arguments)) ||
        gk_entry_infer_shapes(t->entry, t->arguments, size_count, sizes) != GK_OK)
        return false;
    for (size_t i = 0; i < t->count; i++) {
        gk_parameter_info p = gk_entry_parameter(t->entry, i);
        gk_shape shape = t->arguments[i].shape;
        if (t->arguments[i].kind != GK_NO_ARGUMENT) continue;
        if (GK_TYPE_LANES(p.type) > 1) shape.extents[shape.rank++] = GK_TYPE_LANES(p.type);
        t->values[i] = new_value(GK_TYPE_BASE(p.type), shape);
        if (random[i]) fill_random(&t->values[i], i + 1);
        t->arguments[i] = argument_of(&t->values[i], p);
    }
    return true;
}

static bool make_arguments(trial *t) {
    gk_size sizes[MAX_WORDS];
    char names[MAX_WORDS][32];
    bool random[MAX_WORDS] = {0};
    size_t size_count = 0;
    for (size_t k = 2; k < t->arrow; k++) {
        const char *word = t->d->words[k];
        char *text = chosen(t, word);
        size_t i = parameter_of(t, word);
        gk_parameter_info p = gk_entry_parameter(t->entry, i);
        if (i == t->count) {
            snprintf(names[k], sizeof names[k], "%.*s", (int)strcspn(word, "="), word);
            sizes[size_count++] = (gk_size){names[k], strtoll(text, NULL, 0)};
        } else if (strcmp(text, "random") == 0) {
            random[i] = true;
        } else if (parse_value(text, written_type(text) ? written_type(text) : GK_TYPE_BASE(p.type), &t->values[i])) {
            t->arguments[i] = argument_of(&t->values[i], p);
        } else {
            exit(!failure(t->c, t->d->line, "cannot read %s", word));
        }
        free(text);
    }
    return make_other_arrays(t, size_count, sizes, random);
}

/* Calls the entry point, and keeps what it prints. */
static bool call(trial *t, gk_device *device) {
    FILE *capture = tmpfile();
    fflush(stdout);
    int own = dup(STDOUT_FILENO);
    if (!capture || own < 0) abort();
    dup2(fileno(capture), STDOUT_FILENO);
    bool done = gk_call(t->entry, t->count, t->arguments) == GK_OK && gk_device_wait(device) == GK_OK;
    fflush(stdout);
    dup2(own, STDOUT_FILENO);
    close(own);
    rewind(capture);
    t->printed[fread(t->printed, 1, sizeof t->printed - 1, capture)] = 0;
    fclose(capture);
    return done;
}

static bool fail(const trial *t, const char *what, const char *detail) {
    return failure(t->c, t->d->line, "%s %s%s", t->label, what, detail);
}

/* In a phrase, @N stands for the place N lines below the directive. */
static bool judge_fault(const trial *t, bool done) {
    if (done) return fail(t, "did not fail", "");
    for (size_t k = t->arrow + 2; k < t->d->count; k++) {
        const char *phrase = t->d->words[k];
        char place[32];
        if (phrase[0] == '@') snprintf(place, sizeof place, ".gk:%ld:", t->d->line + strtol(phrase + 1, NULL, 10));
        if (!strstr(gk_error(), phrase[0] == '@' ? place : phrase)) return fail(t, "failed otherwise: ", gk_error());
    }
    return true;
}

static bool judge_array(const trial *t, const char *word, const trial *plain) {
    size_t i = parameter_of(t, word);
    if (i == t->count) return fail(t, "has no parameter for ", word);
    char *text = chosen(t, word);
    value own = {0};
    bool is_plain = strcmp(text, "plain") == 0, readable = is_plain || parse_value(text, t->values[i].type, &own);
    const char *difference =
        !readable ? " cannot be read from the directive"
        : is_plain && !plain->values[i].data
            ? " has no plain value"
            : value_difference(&t->values[i], is_plain ? &plain->values[i] : &own, word[strcspn(word, "=~")] == '~');
    free(own.data);
    free(text);
    return !difference || fail(t, gk_entry_parameter(t->entry, i).name, difference);
}

static bool try_lowering(trial *t, gk_device *device, gk_module *module, const trial *plain) {
    t->entry = gk_module_entry(module, t->d->words[1]);
    t->count = gk_entry_parameter_count(t->entry);
    bool done = t->entry && make_arguments(t) && call(t, device), passed = true;
    if (t->arrow + 1 < t->d->count && strcmp(t->d->words[t->arrow + 1], "fails") == 0) return judge_fault(t, done);
    if (!done) return fail(t, "failed: ", gk_error());
    const char *printed = "";
    for (size_t k = t->arrow + 1; k < t->d->count; k++) {
        if (strcmp(t->d->words[k], "prints") == 0 && k + 1 < t->d->count)
            printed = t->d->words[++k];
        else
            passed &= judge_array(t, t->d->words[k], plain);
    }
    return strcmp(printed, t->printed) == 0 ? passed : fail(t, "printed: ", t->printed);
}

static bool run_directive(const test_case *c, const directive *d, gk_device *device, gk_module *const modules[]) {
    size_t arrow = 2, turns = 1;
    for (; arrow < d->count && strcmp(d->words[arrow], "=>") != 0; arrow++) {
        size_t own = 1;
        for (const char *at = d->words[arrow]; *at; at++) own += *at == '|';
        if (own > turns) turns = own;
    }
    if (d->count < 2) return failure(c, d->line, "run needs an entry point");
    bool passed = true;
    for (size_t turn = 0; turn < turns && passed; turn++) {
        trial *trials = allocate(LOWERINGS, sizeof *trials);
        for (size_t i = 0; i < LOWERINGS && modules[i]; i++) {
            trials[i] = (trial){c, d, arrow, turn};
            snprintf(trials[i].label, sizeof trials[i].label, "%s (%s, %s, turn %zu):", d->words[1],
                     gk_device_describe(device)->id, i ? PROFILES[i] : "-O0", turn);
            passed = passed && try_lowering(&trials[i], device, modules[i], &trials[0]);
        }
        for (size_t i = 0; i < LOWERINGS; i++)
            for (size_t k = 0; k < trials[i].count; k++) free(trials[i].values[k].data);
        free(trials);
    }
    return passed;
}

/* Kernels are the same under every lowering. */
static size_t lowerings_of(const test_case *c) {
    bool is_plain = false;
    for (size_t i = 0; i < c->options.count; i++) is_plain |= strcmp(c->options.words[i], "-O0") == 0;
    return !is_plain && strstr(c->source, "\nprogram ") ? LOWERINGS : 1;
}

bool run_case(const test_case *c, gk_device *device) {
    gk_module *modules[LOWERINGS] = {0};
    bool loaded = true, passed = true;
    for (size_t i = 0; i < lowerings_of(c) && loaded; i++) {
        gk_context *cx = NULL;
        modules[i] = gk_module_load(device, parse_case(c, PROFILES[i], &cx));
        gk_context_free(cx);
        loaded = modules[i] || failure(c, c->line, "%s", gk_error());
    }
    for (const directive *d = c->directives; loaded && d < c->directives + c->count; d++)
        if (is_directive(d, "run")) passed &= run_directive(c, d, device, modules);
    for (size_t i = 0; i < LOWERINGS; i++) gk_module_free(modules[i]);
    return loaded && passed;
}
