/* Records: a struct of the source as a flat list of scalars, and as a NumPy dtype. */
#include "formats.h"

#include <stdlib.h>
#include <string.h>

typedef struct search {
    const char *name; /* NULL finds a struct by its type code instead */
    gk_type type;
    gk_node *found;
    int count;
} search;

void add_slot(record *r, slot s) {
    if (!(r->count & (r->count - 1))) {
        size_t bytes = (r->count ? 2 * r->count : 1) * sizeof(slot);
        r->slots = must_have(realloc(r->slots, bytes), (double)bytes);
    }
    r->slots[r->count++] = s;
}

void free_record(record *r) {
    for (size_t i = 0; i < r->count; i++) {
        free(r->slots[i].name);
        free(r->slots[i].alias);
    }
    free(r->slots);
    free(r->dtype);
}

size_t slot_named(const record *r, const char *name, size_t guess) {
    for (size_t i = 0; i < r->count; i++) {
        const slot *s = &r->slots[(guess + i) % r->count];
        if (strcmp(s->name, name) == 0 || (s->alias && strcmp(s->alias, name) == 0)) return (size_t)(s - r->slots);
    }
    return r->count;
}

static bool look_at(gk_node *node, void *data) {
    search *s = data;
    gk_kind kind = gk_kind_of(node);
    bool is_entry = kind == GK_KERNEL || kind == GK_PROGRAM;
    if ((s->type ? kind == GK_STRUCT && gk_element_type_of(node) == s->type : is_entry) &&
        (!s->name || strcmp(gk_name_of(node), s->name) == 0)) {
        s->found = node;
        s->count++;
    }
    return kind == GK_MODULE || (kind == GK_IMPORT && (s->name || s->type));
}

/* The struct that a declaration holds. Of a generic parameter, only the size is known. */
static gk_node *struct_of(gk_node *tree, const gk_node *declaration, gk_type type) {
    gk_node *element = declaration ? gk_type_of(declaration) : NULL;
    while (gk_child_count(element)) element = gk_child(element, 0);
    search s = {gk_kind_of(element) == GK_TYPE_NAME ? gk_name_of(element) : NULL, type};
    gk_visit(tree, look_at, &s);
    return s.count == 1 ? s.found : NULL;
}

static gk_shape extents_of(const gk_node *field) {
    gk_shape shape = {0};
    for (gk_node *type = gk_child(field, 0); gk_kind_of(type) == GK_ARRAY_TYPE && shape.rank < GK_MAX_RANK;
         type = gk_child(type, 0))
        gk_integer_of(gk_child(type, 1), &shape.extents[shape.rank++]);
    return shape;
}

static void add_fields(gk_node *tree, const gk_node *declaration, const char *prefix, size_t start, record *r);

static void add_item(gk_node *tree, const gk_node *field, const char *name, size_t offset, record *r) {
    gk_type type = gk_element_type_of(field), base = GK_TYPE_BASE(type);
    if (base == GK_OPAQUE) {
        char *prefix = formatted("%s.", name);
        add_fields(tree, struct_of(tree, field, type), prefix, offset, r);
        free(prefix);
    } else if (type == base) {
        add_slot(r, (slot){formatted("%s", name), NULL, type, offset});
    } else {
        for (int lane = 0; lane < GK_TYPE_LANES(type); lane++)
            add_slot(r, (slot){formatted("%s[%d]", name, lane), formatted("%s.%c", name, "xyzw"[lane]), base,
                               offset + (size_t)lane * gk_type_size(base)});
    }
}

static void add_fields(gk_node *tree, const gk_node *declaration, const char *prefix, size_t start, record *r) {
    for (size_t i = 0; i < gk_child_count(declaration); i++) {
        const gk_node *field = gk_child(declaration, i);
        if (gk_kind_of(field) != GK_VARIABLE) continue;
        array items = {gk_element_type_of(field), extents_of(field)};
        for (size_t k = 0; k < array_count(&items); k++) {
            char subscripts[SUBSCRIPTS_TEXT_BYTES];
            subscripts_text(items.shape, k, subscripts);
            char *name = formatted("%s%s%s", prefix, gk_name_of(field), subscripts);
            add_item(tree, field, name, start + gk_offset_of(field) + k * gk_type_size(items.type), r);
            free(name);
        }
    }
}

/* Gaps are fields with no name, as NumPy itself writes them. */
static void write_gap(FILE *text, size_t from, size_t to) {
    if (from < to) fprintf(text, "('', '|V%zu'), ", to - from);
}

static void write_dtype(FILE *text, gk_node *tree, const gk_node *declaration) {
    size_t end = 0;
    fputs("[", text);
    for (size_t i = 0; i < gk_child_count(declaration); i++) {
        const gk_node *field = gk_child(declaration, i);
        if (gk_kind_of(field) != GK_VARIABLE) continue;
        array items = {gk_element_type_of(field), extents_of(field)};
        gk_type base = GK_TYPE_BASE(items.type);
        write_gap(text, end, gk_offset_of(field));
        end = gk_offset_of(field) + array_bytes(&items);
        fprintf(text, "('%s', ", gk_name_of(field));
        if (base == GK_OPAQUE)
            write_dtype(text, tree, struct_of(tree, field, items.type));
        else
            fprintf(text, "'%s'", npy_code(base));
        bool is_vector = base != GK_OPAQUE && base != items.type;
        if (is_vector || items.shape.rank) fputs(", (", text);
        for (int axis = 0; axis < items.shape.rank; axis++)
            fprintf(text, "%lld,", (long long)items.shape.extents[axis]);
        if (is_vector) fprintf(text, "%d,", GK_TYPE_LANES(items.type));
        fputs(is_vector || items.shape.rank ? ")), " : "), ", text);
    }
    write_gap(text, end, gk_type_size(gk_element_type_of(declaration)));
    fputs("]", text);
}

gk_node *entry_in(gk_node *tree, const char *name) {
    search s = {name};
    gk_visit(tree, look_at, &s);
    return s.found;
}

exit_status describe_struct(gk_node *tree, const gk_node *parameter, gk_type type, record *r) {
    gk_node *declaration = struct_of(tree, gk_element_type_of(parameter) == type ? parameter : NULL, type);
    if (!declaration) return fault("cannot tell which struct '%s' holds: several have its size", gk_name_of(parameter));
    r->bytes = gk_type_size(type);
    add_fields(tree, declaration, "", 0, r);
    size_t length = 0;
    FILE *text = must_have(open_memstream(&r->dtype, &length), 0);
    write_dtype(text, tree, declaration);
    fclose(text);
    return SUCCESS;
}
