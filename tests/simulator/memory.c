/* Buffers between pages that may not be touched. */
#include "simulator.h"

#include <string.h>
#include <sys/mman.h>

enum { FENCE = 1 << 16, ALIGNMENT = 128 };

static size_t rounded(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

bool map_buffer(buffer *b, size_t bytes) {
    size_t inside = rounded(bytes, FENCE), used = rounded(bytes, ALIGNMENT), all = FENCE + inside + FENCE;
    char *pages = mmap(NULL, all, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return false;
    mprotect(pages + FENCE, inside, PROT_READ | PROT_WRITE);
    *b = (buffer){&DISPATCH, memset(pages + FENCE + inside - used, JUNK, used), pages, bytes, all};
    return true;
}

bool is_intact(const buffer *b) {
    for (size_t i = b->bytes; i % ALIGNMENT; i++)
        if ((unsigned char)b->data[i] != JUNK) return false;
    return true;
}

void unmap_buffer(const buffer *b) { munmap(b->pages, b->page_bytes); }
