/* The viewer's window. This folder is built only where GLFW's header is. */
#ifndef GK_CLI_WINDOW_H
#define GK_CLI_WINDOW_H

#include "view/scene.h"

/* Runs until the window is closed. A reload frees the scene, and leaves another in its place. */
exit_status run_window(scene **s, const options *o);

#endif
