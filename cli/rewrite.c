/* --rewrite 'FROM => TO' */
#include "command.h"

#include <stdlib.h>
#include <string.h>

gk_node *apply_rewrites(const options *o, gk_node *tree) {
    size_t count = o->rewrites.count;
    if (!count) return tree;
    gk_rule *rules = allocate(count, sizeof *rules);
    char **sides = allocate(count, sizeof *sides);
    for (size_t i = 0; i < count; i++) {
        const char *text = o->rewrites.items[i], *arrow = strstr(text, "=>");
        size_t length = (size_t)(arrow - text);
        while (length > 0 && text[length - 1] == ' ') length--;
        sides[i] = memcpy(allocate(length + 1, 1), text, length);
        rules[i] = (gk_rule){sides[i], arrow + 2 + strspn(arrow + 2, " ")};
    }
    tree = gk_apply_rules(tree, count, rules);
    for (size_t i = 0; i < count; i++) free(sides[i]);
    free(sides);
    free(rules);
    return tree;
}
