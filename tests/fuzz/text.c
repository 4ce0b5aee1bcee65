/* Inputs that are text. Few changes of bytes get past the parser, so most mutations here move whole tokens. */
#include "fuzz.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* Words that can stand for each other, between spaces. */
static const char *const CLASSES[] = {
    " bool char uchar short ushort int uint long ulong half float double isize real auto float2 float3 int4 uchar3 ",
    " 0 1 2 3 32 255 1024 65536 2147483647 4294967295u 9223372036854775807 1l 0.5 1e38f true pi NAN INT_MIN ",
    " + - * / % << >> & | ^ && || < <= > >= == != ",
    " = += -= *= /= %= &= |= ^= <<= >>= ",
    " sum product min max any all argmin argmax cumsum ",
    " abs sqrt sin floor isnan popcount clz length normalize flat block_sum block_max ballot ",
    " min max pow fmod dot cross rotl mulhi diff lane_up lane_xor ",
    " atomic_add atomic_min atomic_or atomic_exchange atomic_store ",
    " zero clamp wrap mirror ",
    " const shared texture ",
    " kernel program void ",
    " break continue return ",
    " if while forall ",
};

typedef struct piece {
    size_t start, end;
} piece;

char *fuzz_text(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    for (const char *at = text; at && (at = strstr(at, "import")); at++)
        if (strncmp(at, "import \"std/", 12) != 0 || strstr(at, "..")) {
            free(text);
            return NULL;
        }
    return text;
}

void fuzz_require(const void *result, const char *step) {
    if (result) return;
    fprintf(stderr, "%s failed: %s\n", step, gk_error());
    abort();
}

static int class_of(uint8_t c) { return isalnum(c) || c == '_' ? 1 : c && strchr("+-*/%<>=!&|^", c) ? 2 : 0; }

static piece any_token(const uint8_t *data, size_t size, unsigned *seed) {
    size_t start = (size_t)rand_r(seed) % size;
    while (start + 1 < size && !class_of(data[start])) start++;
    piece p = {start, start + 1};
    while (p.start > 0 && class_of(data[p.start - 1]) == class_of(data[start])) p.start--;
    while (p.end < size && class_of(data[p.end]) == class_of(data[start])) p.end++;
    return p;
}

/* A token and the brackets after it, such as a call or an element. */
static piece any_operand(const uint8_t *data, size_t size, unsigned *seed) {
    piece p = any_token(data, size, seed);
    for (int tries = 0; tries < 4 && class_of(data[p.start]) != 1; tries++) p = any_token(data, size, seed);
    for (int depth = 0; p.end < size && (depth || data[p.end] == '(' || data[p.end] == '['); p.end++)
        depth += (data[p.end] == '(' || data[p.end] == '[') - (data[p.end] == ')' || data[p.end] == ']');
    return p;
}

static piece any_statement(const uint8_t *data, size_t size, unsigned *seed) {
    piece p = any_token(data, size, seed);
    while (p.start > 0 && !strchr(";{}", data[p.start - 1])) p.start--;
    while (p.end < size && data[p.end - 1] != ';') p.end++;
    return p;
}

static size_t replace(uint8_t *data, size_t size, size_t capacity, piece old, const void *text, size_t length) {
    char copy[512];
    size_t result = size - (old.end - old.start) + length;
    if (length > sizeof copy || result > capacity) return size;
    memcpy(copy, text, length);
    memmove(data + old.start + length, data + old.end, size - old.end);
    memcpy(data + old.start, copy, length);
    return result;
}

static size_t swap_word(uint8_t *data, size_t size, size_t capacity, unsigned *seed) {
    for (int tries = 0; tries < 8; tries++) {
        piece p = any_token(data, size, seed);
        char word[40];
        snprintf(word, sizeof word, " %.*s ", (int)(p.end - p.start),
                 isdigit(data[p.start]) ? "0" : (char *)data + p.start);
        for (size_t i = 0; i < sizeof CLASSES / sizeof CLASSES[0]; i++) {
            if (!strstr(CLASSES[i], word)) continue;
            const char *other = CLASSES[i] + (size_t)rand_r(seed) % (strlen(CLASSES[i]) - 1);
            while (*other != ' ') other--;
            return replace(data, size, capacity, p, other + 1, strcspn(other + 1, " "));
        }
    }
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    int choice = rand_r(&seed) % 8;
    if (!size || choice < 2) return LLVMFuzzerMutate(data, size, capacity);
    if (choice < 5) return swap_word(data, size, capacity, &seed);
    piece to = choice < 7 ? any_operand(data, size, &seed) : any_statement(data, size, &seed);
    piece from = choice < 7 ? any_operand(data, size, &seed) : any_statement(data, size, &seed);
    if (choice == 7 && rand_r(&seed) % 2) to.end = to.start;
    return replace(data, size, capacity, to, data + from.start, from.end - from.start);
}
