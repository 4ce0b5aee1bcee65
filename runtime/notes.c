/* Telling a user which schedules an entry point gets. It is lowered afresh, so a call never pays for the notes. */
#include "passes/lower/lower.h"
#include "runtime/module.h"

static const char *lower_for_notes(const gk_entry *entry) {
    gk_context *cx = entry->variant->cx;
    GKI_ENTER(cx, NULL);
    gki_text notes = {cx};
    gki_lowering lowering = {.profile = gki_choose_profile(cx, entry->module->device->info.profile),
                             .guards = !cx->options[GK_UNCHECKED],
                             .only = gki_intern(cx, entry->name),
                             .notes = &notes};
    gki_lower(&lowering, entry->variant->tree);
    return GKI_LEAVE(gki_string(&notes));
}

const char *gk_entry_schedules(gk_entry *instance) {
    GKI_REQUIRE(instance && gki_hold(instance->module->device) == GK_OK, NULL);
    const char *notes = lower_for_notes(instance);
    gki_let_go(instance->module->device, GK_OK);
    return notes;
}
