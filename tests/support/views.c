/* Misaligned views for the tests of schedules. */
#include "tests/support/views.h"

#include <gk/interop.h>
#include <stdlib.h>
#include <string.h>

enum { MARGIN = 256, FILLER = 0x5a };

test_view test_view_new(gk_device *device, gk_type type, gk_shape shape, const void *data, size_t skip) {
    size_t bytes = gk_type_size(type), offset = MARGIN + skip * bytes;
    for (int axis = 0; axis < shape.rank; axis++) bytes *= (size_t)shape.extents[axis];
    size_t room = offset + bytes + MARGIN;
    char *image = memset(malloc(room), FILLER, room);
    memcpy(image + offset, data, bytes);
    gk_buffer *whole = gk_buffer_new(device, GK_UCHAR, GK_SHAPE((int64_t)room), image);
    free(image);
    test_view view = {gk_buffer_view(whole, type, shape, offset), whole, offset};
    assert_works(view.buffer);
    return view;
}

void test_view_finish(test_view view, void *data) {
    size_t room = gk_buffer_bytes(view.whole), bytes = gk_buffer_bytes(view.buffer), strays = 0;
    char *image = malloc(room);
    assert_works(gk_buffer_read(view.whole, image, room) == GK_OK);
    memcpy(data, image + view.offset, bytes);
    for (size_t i = 0; i < view.offset; i++) strays += image[i] != FILLER;
    for (size_t i = view.offset + bytes; i < room; i++) strays += image[i] != FILLER;
    free(image);
    gk_buffer_free(view.buffer);
    gk_buffer_free(view.whole);
    assert_int_equal(strays, 0);
}
