/* The disk cache of built kernels. It is disposable: whatever is wrong with it, the source is built again.
 *
 * An entry is named by a hash of all that the binary depends on. It holds that key and a checksum, because the
 * drivers crash on a damaged binary. */
#include "runtime/device.h"

#define XXH_INLINE_ALL
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { MAX_CACHE_BYTES = 256 << 20, TRIM_EVERY = 16, LARGE_ENTRY = 1 << 20 };

typedef struct entry_head {
    XXH128_hash_t key, checksum;
} entry_head;

static XXH128_hash_t key_of(const gk_device *device, const char *source, gki_build_options options) {
    char setting[512];
    int length = snprintf(setting, sizeof setting, GK_VERSION "\n%s\n%s\n%s\n%d", device->driver->name,
                          device->info.name, device->info.driver, options.fast_math);
    return XXH3_128bits_withSeed(source, strlen(source), XXH3_64bits(setting, (size_t)length));
}

static bool entry_path(XXH128_hash_t key, char path[GKI_PATH_BYTES]) {
    static const char *const PLACES[][2] = {{"GK_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/gk"}, {"HOME", "/.cache/gk"}};
    for (size_t i = 0; i < sizeof PLACES / sizeof PLACES[0]; i++) {
        const char *base = getenv(PLACES[i][0]);
        if (!base || !base[0] || (i > 0 && base[0] != '/')) continue;
        int length = snprintf(path, GKI_PATH_BYTES, "%s%s", base, PLACES[i][1]);
        if (length > GKI_PATH_BYTES - 64 || !gki_make_private_folder(path)) return false;
        snprintf(path + length, 64, "/%016llx%016llx.gkbin", (unsigned long long)key.high64,
                 (unsigned long long)key.low64);
        return true;
    }
    return false;
}

gki_bytes gki_cache_get(const gk_device *device, const char *source, gki_build_options options) {
    char path[GKI_PATH_BYTES];
    XXH128_hash_t key = key_of(device, source, options);
    size_t size = 0;
    entry_head head;
    char *bytes = entry_path(key, path) ? gki_read_own_file(path, MAX_CACHE_BYTES, &size) : NULL;
    if (bytes && size > sizeof head) {
        size -= sizeof head;
        memcpy(&head, bytes, sizeof head);
        if (XXH128_isEqual(head.key, key) && XXH128_isEqual(head.checksum, XXH3_128bits(bytes + sizeof head, size))) {
            gki_touch_file(path);
            return (gki_bytes){memmove(bytes, bytes + sizeof head, size), size};
        }
    }
    free(bytes);
    return (gki_bytes){0};
}

void gki_cache_put(const gk_device *device, const char *source, gki_build_options options, gki_bytes binary) {
    char path[GKI_PATH_BYTES];
    entry_head head = {key_of(device, source, options), XXH3_128bits(binary.data, binary.size)};
    if (!entry_path(head.key, path)) return;
    gki_replace_file(path, &head, sizeof head, binary.data, binary.size);
    /* Looking through a full cache takes as long as a small build, so only some builds do. */
    *strrchr(path, '/') = '\0';
    if (head.key.low64 % TRIM_EVERY == 0 || binary.size >= LARGE_ENTRY)
        gki_trim_folder(path, ".gkbin", MAX_CACHE_BYTES);
}

void *gki_build_cached(gk_device *device, const char *source, gki_build_options options) {
    gki_bytes binary = gki_cache_get(device, source, options);
    void *program = binary.size ? device->driver->load(device->state, binary, options) : NULL;
    free(binary.data);
    if (program) return program;
    binary = (gki_bytes){0};
    program = device->driver->build(device->state, source, options, &binary);
    if (program && binary.size) gki_cache_put(device, source, options, binary);
    free(binary.data);
    return program;
}
