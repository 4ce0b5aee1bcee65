/* A sample's memory and its random numbers. */
#include "model.h"

#include <stdarg.h>
#include <stdlib.h>

struct allocation {
    struct allocation *next;
    int64_t bytes[];
};

void *allocate(sample *s, size_t bytes) {
    struct allocation *block = calloc(1, sizeof *block + bytes);
    if (!block) abort();
    block->next = s->memory;
    s->memory = block;
    return block->bytes;
}

const char *format(sample *s, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    size_t bytes = (size_t)vsnprintf(NULL, 0, pattern, arguments) + 1;
    va_end(arguments);
    char *text = allocate(s, bytes);
    va_start(arguments, pattern);
    vsnprintf(text, bytes, pattern, arguments);
    va_end(arguments);
    return text;
}

/* SplitMix64, which gives unrelated sequences from neighbouring seeds. */
int below(sample *s, int end) {
    uint64_t x = s->random += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return end > 0 ? (int)((x ^ x >> 31) % (uint64_t)end) : 0;
}

void free_sample(sample *s) {
    while (s->memory) {
        struct allocation *block = s->memory;
        s->memory = block->next;
        free(block);
    }
}
