/* Keeping users' names and comments harmless in C. A name changes only where one of the targets has taken it. */
#include "backends/legalizer.h"

#include <string.h>

#include "backends/reserved.def"

static bool is_listed(const char *list, const char *name) {
    size_t length = strlen(name);
    for (const char *at = strstr(list, name); at; at = strstr(at + 1, name))
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

static bool has_reserved_prefix(const char *name) {
    for (size_t i = 0; i < GKI_COUNT(RESERVED_PREFIXES); i++)
        if (RESERVED_PREFIXES[i][0] == name[0] &&
            strncmp(name, RESERVED_PREFIXES[i], strlen(RESERVED_PREFIXES[i])) == 0)
            return true;
    return false;
}

/* gk has two name spaces and C has one, so it is the variable that gives way. A constant is a variable at file scope.
 */
static bool is_taken(gki_legalizer *z, const char *name, gki_name_use use) {
    if (use == GKI_AS_VARIABLE && gki_map_get(&z->callees, name)) return true;
    return name[1] && (is_listed(RESERVED_EVERYWHERE, name) ||
                       (use == GKI_AT_FILE_SCOPE && is_listed(RESERVED_AT_FILE_SCOPE, name)));
}

const char *gki_c_name(gki_legalizer *z, const char *name, gki_name_use use) {
    const char *result = gki_map_get(&z->renamed[use], name);
    if (result) return result;
    result = name;
    if (has_reserved_prefix(name))
        result = gki_fresh(&z->names, gki_format(z->cx, "my_%s", name));
    else if (is_taken(z, name, use))
        result = gki_fresh(
            &z->names, gki_format(z->cx, has_reserved_prefix(gki_format(z->cx, "%s_", name)) ? "my_%s" : "%s_", name));
    gki_map_put(z->cx, &z->renamed[use], name, result);
    return result;
}

/* The length of the UTF-8 character at `c`, or 0 if there is none. */
static size_t character_bytes(const unsigned char *c) {
    size_t length = c[0] < 0x80 ? 1 : c[0] < 0xc2 ? 0 : c[0] < 0xe0 ? 2 : c[0] < 0xf0 ? 3 : c[0] < 0xf5 ? 4 : 0;
    for (size_t i = 1; i < length; i++)
        if ((c[i] & 0xc0) != 0x80) return 0;
    return length;
}

/* C joins a line that ends in a backslash to the next, and reads "??/" as a backslash. */
gk_node *gki_c_comment(const gk_node *comment) {
    gki_text text = {.cx = comment->cx};
    for (const char *c = comment->name; *c;) {
        size_t length = character_bytes((const unsigned char *)c);
        bool control = (unsigned char)*c < ' ' && *c != '\n' && *c != '\t';
        gki_append_bytes(&text, length && !control ? c : "_", length ? length : 1);
        if (*c == '\\' && (c[1] == '\n' || !c[1])) gki_append(&text, ".");
        if (*c == '?' && c[1] == '?') gki_append(&text, " ");
        c += length ? length : 1;
    }
    gk_node *safe = gki_clone(comment);
    safe->name = gki_intern(comment->cx, gki_string(&text));
    return safe;
}
