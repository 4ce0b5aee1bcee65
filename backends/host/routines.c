/* The host plan as C functions: one for each program, each kernel's launch and each function that the host calls.
 *
 * They follow runtime/plan.c, shapes.c and launch.c. A fault sticks in `gk`: loops end, and nothing more is started. */
#include "backends/host/host.h"

static gk_node *statement(gki_host *h, const gk_node *node);

static gk_node *word(gki_host *h, const char *text) { return gki_name(h->cx, text); }

static gk_node *number(gki_host *h, size_t value) { return gki_int(h->cx, (int64_t)value); }

gk_node *gki_host_variable(gki_host *h, const char *type, const char *name, gk_node *value) {
    return gki_make_named(h->cx, GK_VARIABLE, name,
                          GKI_KIDS(gki_make_named(h->cx, GK_TYPE_NAME, type, 0, NULL), value));
}

static gk_node *declare(gki_host *h, const gk_node *variable) {
    const gki_type *type = variable->type;
    const char *name = gki_host_name(h, variable);
    if (!gki_is_array(type)) {
        const gk_node *value = variable->kids[1];
        return gki_host_variable(h, gki_host_type(h, type), name,
                                 gki_present(value) ? gki_host_value(h, value, type) : number(h, 0));
    }
    gk_node *slot = gki_binary(GKI_ADD, word(h, "gk_slot"), number(h, h->slots++));
    if (h->slots > h->most_slots) h->most_slots = h->slots;
    return gki_host_variable(h, "gk_view", name, GKI_RUN_CALL(h, "gk_scratch", slot, gki_host_shape(h, type)));
}

static gk_node *each_statement(gki_host *h, const gk_node *parent) {
    gki_nodes result = {0};
    GKI_EACH (node, parent)
        if (!(node->flags & GKI_WIDTH_TEST) && (node->kind != GK_COMMENT || parent->kind == GK_BLOCK))
            GKI_PUSH(h->cx, &result, statement(h, node));
    return gki_list(h->cx, &result);
}

static gk_node *loop_condition(gki_host *h, const gk_node *test) {
    gk_node *going = GKI_HOST_CALL(h, "gk_ok", word(h, "gk"));
    return gki_present(test) ? gki_binary(GKI_AND, going, gki_host_value(h, test, gki_scalar(GK_BOOL))) : going;
}

/* C declares only variables of one type in a loop's head, so a longer list goes before it. */
static gk_node *for_loop(gki_host *h, const gk_node *loop) {
    gk_node *first = each_statement(h, loop->kids[0]), *test = loop_condition(h, loop->kids[1]);
    gk_node *steps = each_statement(h, loop->kids[2]), *body = statement(h, loop->kids[3]);
    gk_node *head = first->count > 1 ? gki_make(h->cx, GK_LIST, 0, NULL) : first;
    gk_node *result = gki_make(h->cx, GK_FOR, GKI_KIDS(head, test, steps, body));
    return head == first ? result : gki_make(h->cx, GK_BLOCK, GKI_KIDS(first, result));
}

static gk_node *control(gki_host *h, const gk_node *node) {
    gk_node *kids[3];
    for (size_t i = 0; i < node->count; i++) {
        const gk_node *kid = node->kids[i];
        kids[i] = i != (node->kind == GK_DO) ? statement(h, kid)
                  : node->kind == GK_IF      ? gki_host_value(h, kid, gki_scalar(GK_BOOL))
                                             : loop_condition(h, kid);
    }
    return gki_make(h->cx, node->kind, node->count, kids);
}

static gk_node *statement(gki_host *h, const gk_node *node) {
    gk_context *cx = h->cx;
    size_t slots = h->slots;
    gk_node *result = NULL;
    switch (node->kind) {
    case GK_COMMENT: return gki_c_comment(node);
    case GK_VARIABLE: return declare(h, node);
    case GK_ASSIGN:
        return gki_assign(GKI_NO_OPERATOR, word(h, gki_host_name(h, node->kids[0]->decl)), gki_host_assigned(h, node));
    case GK_CALL_OF:
        if (!node->decl && !(node->effects & GKI_VISIBLE)) return gki_nothing(cx);
        result = gki_host_value(h, node, node->type);
        return node->type->kind == GKI_VOID || gki_rule_of(node) == GKI_RULE_CHECK
                   ? result
                   : gki_with_flags(GKI_HOST_CALL(h, "void", result), GKI_C_CAST);
    case GK_RETURN:
        result = node->kids[0];
        return gki_make(cx, GK_RETURN, GKI_KIDS(gki_present(result) ? gki_host_value(h, result, h->returns) : result));
    case GK_BLOCK: result = gki_make(cx, GK_BLOCK, GKI_KIDS(each_statement(h, node))); break;
    case GK_FOR: result = for_loop(h, node); break;
    default: result = node->count ? control(h, node) : gki_clone(node);
    }
    h->slots = slots;
    return result;
}

static gk_node *extent_of(gki_host *h, const gk_node *parameter, size_t axis) {
    return gki_index(gki_field(word(h, gki_host_name(h, parameter)), "extents"), number(h, axis));
}

/* A size comes from the first array that has it alone as an extent. Every other extent is checked. */
static void match_shapes(gki_host *h, const gk_node *entry, gki_nodes *body) {
    gki_map taken = {0};
    for (int checking = 0; checking < 2; checking++) {
        GKI_EACH (parameter, entry->kids[GKI_PARAMETERS]) {
            gk_node *name = word(h, gki_host_name(h, parameter));
            size_t axis = 0;
            if (!checking && gki_rank(parameter->type) == 1)
                GKI_PUSH(h->cx, body, gki_assign(GKI_NO_OPERATOR, name, GKI_HOST_CALL(h, "gk_flat", name)));
            for (const gki_type *type = parameter->type; gki_is_array(type); type = type->element, axis++) {
                const gk_node *size = type->extent->kind == GK_NAME ? type->extent->decl : NULL;
                const char *here = gki_format(h->cx, "%s %zu", parameter->name, axis);
                gk_node *given = extent_of(h, parameter, axis);
                if (!checking && size && size->kind == GK_SIZE && !gki_map_get(&taken, size)) {
                    gki_map_put(h->cx, &taken, size, here);
                    GKI_PUSH(h->cx, body, gki_host_variable(h, "const int64_t", gki_host_name(h, size), given));
                } else if (checking && !(size && gki_map_get(&taken, size) == here)) {
                    const char *message = gki_format(h->cx, "'%s' has a wrong extent", parameter->name);
                    gk_node *equal = gki_binary(GKI_EQ, given, gki_host_integer(h, type->extent));
                    GKI_PUSH(h->cx, body, GKI_RUN_CALL(h, "gk_require", equal, gki_host_reason(parameter, message)));
                }
            }
        }
    }
}

static gk_node *pass(gki_host *h, const gk_node *decl) {
    gk_node *name = word(h, gki_host_name(h, decl));
    if (gki_is_reference(decl->type)) return GKI_RUN_CALL(h, "gk_pass_array", name);
    if (decl->type->scalar == GKI_ISIZE) return GKI_RUN_CALL(h, "gk_pass_size", name);
    return GKI_RUN_CALL(h, "gk_pass", gki_unary(GKI_ADDRESS, name), number(h, decl->type->size));
}

static void choose_grid(gki_host *h, const gk_node *kernel, gki_nodes *body) {
    const gk_node *launch = kernel->kids[GKI_LAUNCH];
    gk_node *leave = gki_make(h->cx, GK_RETURN, GKI_KIDS(gki_nothing(h->cx)));
    size_t count = 0;
    GKI_EACH (ranges, launch) {
        GKI_EACH (range, ranges) {
            gk_node *first =
                gki_present(range->kids[0]) ? gki_host_value(h, range->kids[0], range->type) : number(h, 0);
            gk_node *has_points =
                GKI_RUN_CALL(h, "gk_range", number(h, count++), first, gki_host_value(h, range->kids[1], range->type));
            GKI_PUSH(h->cx, body, gki_if(gki_unary(GKI_NOT, has_points), leave));
        }
    }
    size_t outer = launch->count ? launch->kids[0]->count : 0;
    gk_node *square = word(h, kernel->flags & GKI_SQUARE ? "true" : "false");
    GKI_PUSH(h->cx, body, GKI_RUN_CALL(h, "gk_prepare", number(h, outer), number(h, count - outer), square));
}

/* The arguments are in the order of backends/unit.h. */
static void launch_kernel(gki_host *h, const gk_node *source, gki_nodes *body) {
    const gk_node *parameters = source->kids[GKI_PARAMETERS];
    size_t index = 0;
    while (h->version->unit.kernels.items[index].source != source) index++;
    const gki_kernel *kernel = &h->version->unit.kernels.items[index];
    GKI_EACH (node, source->kids[GKI_BODY]) {
        if (!(node->flags & GKI_ON_HOST)) break;
        if (!(node->flags & GKI_WIDTH_TEST)) GKI_PUSH(h->cx, body, statement(h, node));
    }
    choose_grid(h, source, body);
    GKI_EACH (parameter, parameters) GKI_PUSH(h->cx, body, pass(h, parameter));
    GKI_EACH (size, source->decl) GKI_PUSH(h->cx, body, pass(h, size));
    GKI_EACH (parameter, parameters)
        if (h->passes_offsets && gki_is_reference(parameter->type) && !(parameter->flags & GKI_TEXTURE))
            GKI_PUSH(h->cx, body, GKI_RUN_CALL(h, "gk_pass_offset", word(h, gki_host_name(h, parameter))));
    for (size_t i = 0; i < kernel->sized_at_launch.count; i++)
        GKI_PUSH(h->cx, body,
                 GKI_RUN_CALL(h, "gk_pass_shared", gki_host_shape(h, kernel->sized_at_launch.items[i]->type)));
    if (kernel->can_fault) GKI_PUSH(h->cx, body, GKI_HOST_CALL(h, "gk_pass_faults", word(h, "gk")));
    GKI_PUSH(h->cx, body, GKI_RUN_CALL(h, "gk_launch", number(h, h->version->first_kernel + index)));
}

void gki_host_print_function(gki_host *h, const char *head, const gki_nodes *body) {
    gki_printer *p = &h->plan;
    gki_end_line(p);
    for (const char *c = head; *c; c++)
        if (*c == ' ' && c[-1] == ',')
            gki_put_space(p, 0);
        else
            gki_putf(p, "%c", *c);
    gki_put(p, " {");
    gki_end_line(p);
    p->indent++;
    gki_print_statements(p, gki_block(h->cx, body));
    p->indent--;
    gki_put(p, "}");
    gki_end_line(p);
}

static const char *head_of(gki_host *h, const gk_node *callable, const gki_host_routine *routine) {
    gki_text head = {.cx = h->cx};
    gki_appendf(&head, "static %s %s(gk_run *gk%s", gki_host_type(h, callable->type), routine->name,
                routine->slots ? ", int gk_slot" : "");
    GKI_EACH (parameter, callable->kids[GKI_PARAMETERS])
        gki_appendf(&head, ", %s %s", gki_is_reference(parameter->type) ? "gk_view" : gki_host_type(h, parameter->type),
                    gki_host_name(h, parameter));
    gki_append(&head, ")");
    return gki_string(&head);
}

const gki_host_routine *gki_host_routine_of(gki_host *h, const gk_node *callable) {
    gki_host_routine *routine = gki_map_get(&h->routines, callable);
    if (routine) return routine;
    size_t slots = h->slots, most_slots = h->most_slots;
    const gki_type *returns = h->returns;
    const gk_node *source = callable->kids[GKI_BODY];
    gki_nodes body = {0};
    h->slots = h->most_slots = 0;
    h->returns = callable->type;
    match_shapes(h, callable, &body);
    if (callable->kind == GK_KERNEL)
        launch_kernel(h, callable, &body);
    else
        GKI_PUSH(h->cx, &body, each_statement(h, source));
    /* A fault ends even an endless loop. */
    if (callable->type->kind != GKI_VOID && gki_last(source)->kind != GK_RETURN)
        GKI_PUSH(h->cx, &body, gki_make(h->cx, GK_RETURN, GKI_KIDS(number(h, 0))));
    routine = GKI_NEW(h->cx, gki_host_routine, 1);
    const char *name = gki_format(h->cx, "gk_%s_%s", h->version == h->versions ? "run" : "run64", callable->name);
    *routine = (gki_host_routine){name, h->most_slots};
    gki_host_print_function(h, head_of(h, callable, routine), &body);
    gki_map_put(h->cx, &h->routines, callable, routine);
    h->slots = slots;
    h->most_slots = most_slots;
    h->returns = returns;
    return routine;
}
