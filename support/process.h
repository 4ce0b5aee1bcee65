/* Running another program, and the temporary folder that it works in. */
#ifndef GK_SUPPORT_PROCESS_H
#define GK_SUPPORT_PROCESS_H

#include "support/system.h"

enum { GKI_FOLDER_BYTES = 256 };

/* Whether no shell and no option parser gives any of its characters a meaning. */
bool gki_is_plain_word(const char *text);

/* Makes a folder for this user alone, whose name is a plain word. */
bool gki_make_temporary_folder(char path[GKI_FOLDER_BYTES]);

/* Removes a folder with its files and links, and never what a link points to. */
void gki_remove_flat_folder(const char *path);

bool gki_make_link(const char *target, const char *path);

/* Runs a program from the PATH, with no shell, and waits. It reads the file `input`, and all that it prints goes to the
 * file `log`. False if it could not be started. `arguments` ends with NULL. */
bool gki_run_program(const char *const arguments[], const char *input, const char *log);

#endif
