/* Lists the devices that gk can run on, with what each can do. */
#include <gk/gk.h>

#include <stdio.h>
#include <stdlib.h>

enum { MOST = 64 };

int main(void) {
    gk_device_info devices[MOST];
    size_t count = gk_device_list(devices, MOST);
    if (!count) {
        fprintf(stderr, "%s\n", gk_error());
        return EXIT_FAILURE;
    }
    for (const gk_device_info *d = devices; d < devices + count && d < devices + MOST; d++) {
        printf("%s: %s\n", d->id, d->name);
        printf("    a %s with %d units and %.1f GiB\n", d->is_cpu ? "CPU" : "GPU", d->units,
               (double)d->memory_bytes / (1 << 30));
        printf("    a block has up to %d threads and %.0f KiB\n", d->max_threads, (double)d->shared_bytes / 1024);
        printf("    it %s double precision\n", d->has_double ? "has" : "lacks");
    }
    return EXIT_SUCCESS;
}
