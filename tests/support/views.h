/* Arrays that start partway into their memory, between margins that nothing may write. */
#ifndef GK_TESTS_SUPPORT_VIEWS_H
#define GK_TESTS_SUPPORT_VIEWS_H

#include "tests/support/support.h"

typedef struct test_view {
    gk_buffer *buffer, *whole;
    size_t offset;
} test_view;

/* A copy of `data` that lies `skip` elements past a well aligned address. */
test_view test_view_new(gk_device *device, gk_type type, gk_shape shape, const void *data, size_t skip);

/* Copies the elements out, checks the margins, and frees the view. */
void test_view_finish(test_view view, void *data);

#endif
