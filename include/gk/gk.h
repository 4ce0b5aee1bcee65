/* gk: a source-to-source GPU compiler and its runtime. This header includes the others.
 *
 *     gk_context *cx = gk_context_new();
 *     gk_device *device = gk_device_open(NULL);
 *     gk_module *module = gk_module_load(device, gk_parse_file(cx, "haar.gk"));
 *     gk_buffer *in = gk_buffer_new(device, GK_INT, GK_SHAPE(n), data);
 *     gk_buffer *out = gk_buffer_new(device, GK_INT, GK_SHAPE(n), NULL);
 *     if (GK_CALL(gk_module_entry(module, "haar"), in, out) != GK_OK ||
 *         gk_buffer_read(out, data, n * sizeof *data) != GK_OK)
 *         fprintf(stderr, "%s\n", gk_error());
 */
#ifndef GK_GK_H
#define GK_GK_H

#include <gk/base.h>
#include <gk/build.h>
#include <gk/call.h>
#include <gk/compiler.h>
#include <gk/interop.h>
#include <gk/rewrite.h>
#include <gk/runtime.h>
#include <gk/texture.h>
#include <gk/tree.h>

#endif
