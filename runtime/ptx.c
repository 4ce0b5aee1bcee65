/* From sm_90 on, ptxas 12.8 to 13.3 can merge min(min(a, -b), c), or the same with max, into one instruction that has
 * lost the sign. Source can spell a minimum or a negation in too many ways to catch, but by PTX each has one name. So
 * a negation that reaches a min or a max is followed here by an identity that ptxas cannot see through. */
#include "runtime/ptx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPERANDS = 3, IDENTITY_BYTES = 64 };

/* One of a function's 32-bit registers. Those that moves connect form a set, since ptxas may make them one. */
typedef struct virtual_register {
    size_t parent;
    bool feeds_extreme;
} virtual_register;

typedef struct instruction {
    const char *opcode, *end;
    size_t count, operands[MAX_OPERANDS];
} instruction;

static instruction read_line(const char *line, size_t registers) {
    instruction in = {line + strspn(line, " \t"), line + strcspn(line, "\n")};
    in.end += *in.end == '\n';
    for (const char *at = in.opcode; at + 2 < in.end && in.count < MAX_OPERANDS; at++) {
        if (at[0] != '%' || at[1] != 'r' || at[2] < '0' || at[2] > '9') continue;
        size_t number = strtoul(at + 2, NULL, 10);
        if (number < registers) in.operands[in.count++] = number;
    }
    return in;
}

static bool is(const instruction *in, const char *opcode) { return strncmp(in->opcode, opcode, strlen(opcode)) == 0; }

static virtual_register *set_of(virtual_register registers[], size_t number) {
    while (registers[number].parent != number)
        number = registers[number].parent = registers[registers[number].parent].parent;
    return &registers[number];
}

static void note_uses(virtual_register registers[], const instruction *in) {
    if (is(in, "min.") || is(in, "max.")) {
        for (size_t i = 1; i < in->count; i++) set_of(registers, in->operands[i])->feeds_extreme = true;
    } else if (is(in, "mov.") && in->count == 2) {
        virtual_register *to = set_of(registers, in->operands[0]), *from = set_of(registers, in->operands[1]);
        to->feeds_extreme |= from->feeds_extreme;
        from->parent = to->parent;
    }
}

/* Appends one function, from the declaration of its registers, mended. */
static gk_status mend_function(const char *start, const char *end, size_t count, gki_bytes *out) {
    virtual_register *registers = calloc(count + 1, sizeof *registers);
    if (!registers) return gki_out_of_memory();
    for (size_t i = 0; i < count; i++) registers[i].parent = i;
    for (instruction in = {.end = start}; in.end < end; note_uses(registers, &in)) in = read_line(in.end, count);
    for (const char *line = start; line < end;) {
        instruction in = read_line(line, count);
        memcpy((char *)out->data + out->size, line, (size_t)(in.end - line));
        out->size += (size_t)(in.end - line);
        if (is(&in, "neg.s32") && in.count && set_of(registers, in.operands[0])->feeds_extreme)
            out->size += (size_t)snprintf((char *)out->data + out->size, IDENTITY_BYTES,
                                          "\tprmt.b32 %%r%zu, %%r%zu, 0, 0x3210;\n", in.operands[0], in.operands[0]);
        line = in.end;
    }
    free(registers);
    return GK_OK;
}

gk_status gki_mend_ptx(const char *ptx, gki_bytes *mended) {
    static const char DECLARATION[] = "%r<";
    size_t negations = 0, length = strlen(ptx);
    *mended = (gki_bytes){0};
    for (const char *at = ptx; (at = strstr(at, "neg.s32")); at++) negations++;
    if (!negations) return GK_OK;
    gki_bytes out = {malloc(length + negations * IDENTITY_BYTES + 1)};
    if (!out.data) return gki_out_of_memory();
    gk_status status = GK_OK;
    size_t count = 0;
    for (const char *start = ptx; status == GK_OK && *start;) {
        const char *next = strstr(start + 1, DECLARATION), *end = next ? next + strcspn(next, "\n") : ptx + length;
        end += *end == '\n';
        status = mend_function(start, end, count, &out);
        count = next ? strtoul(next + strlen(DECLARATION), NULL, 10) : 0;
        start = end;
    }
    if (status == GK_OK && out.size > length) {
        ((char *)out.data)[out.size++] = '\0';
        *mended = out;
    } else {
        free(out.data);
    }
    return status;
}
