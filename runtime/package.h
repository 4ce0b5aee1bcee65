/* The built code that a packed module brings with it. */
#ifndef GK_RUNTIME_PACKAGE_H
#define GK_RUNTIME_PACKAGE_H

#include "runtime/device.h"
#include "support/context.h"

/* Loads the context's first binary that was built from this source and that the device accepts; or gives NULL. */
void *gki_load_packed(gk_context *cx, gk_device *device, const char *source, gki_build_options options);

#endif
