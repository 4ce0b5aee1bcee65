/* The two hash tables: interned names, and maps by address. Both probe linearly and stay at most half full. */
#include "support/context.h"

#include <string.h>

struct gki_name_entry {
    const char *text;
    uint32_t hash, length;
};

struct gki_map_entry {
    const void *key, *value;
};

static uint32_t hash_bytes(const char *text, size_t length) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)text[i]) * 16777619U;
    return hash;
}

static struct gki_name_entry *find_name(const gk_context *cx, struct gki_name_entry name) {
    for (size_t i = name.hash;; i++) {
        struct gki_name_entry *entry = &cx->names[i & (cx->name_capacity - 1)];
        if (!entry->text) return entry;
        if (entry->hash == name.hash && entry->length == name.length && !memcmp(entry->text, name.text, name.length))
            return entry;
    }
}

static void grow_names(gk_context *cx) {
    struct gki_name_entry *old = cx->names;
    size_t old_capacity = cx->name_capacity, capacity = old ? 2 * old_capacity : 256;
    cx->names = GKI_NEW(cx, struct gki_name_entry, capacity);
    cx->name_capacity = capacity;
    for (size_t i = 0; old && i < old_capacity; i++)
        if (old[i].text) *find_name(cx, old[i]) = old[i];
}

const char *gki_intern_bytes(gk_context *cx, const char *text, size_t length) {
    if (2 * cx->name_count >= cx->name_capacity) grow_names(cx);
    struct gki_name_entry name = {text, hash_bytes(text, length), (uint32_t)length}, *entry = find_name(cx, name);
    if (!entry->text) {
        name.text = memcpy(gki_allocate(cx, length + 1), text, length);
        *entry = name;
        cx->name_count++;
    }
    return entry->text;
}

const char *gki_intern(gk_context *cx, const char *text) { return gki_intern_bytes(cx, text, strlen(text)); }

static struct gki_map_entry *find_key(const gki_map *map, const void *key) {
    for (size_t i = (size_t)((uint64_t)(uintptr_t)key * 0x9e3779b97f4a7c15U >> 32);; i++) {
        struct gki_map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key || entry->key == key) return entry;
    }
}

void *gki_map_get(const gki_map *map, const void *key) { return map->count ? (void *)find_key(map, key)->value : NULL; }

void gki_map_put(gk_context *cx, gki_map *map, const void *key, const void *value) {
    if (2 * map->count >= map->capacity) {
        gki_map larger = {NULL, map->count, map->capacity ? 2 * map->capacity : 16};
        larger.entries = GKI_NEW(cx, struct gki_map_entry, larger.capacity);
        for (size_t i = 0; i < map->capacity; i++)
            if (map->entries[i].key) *find_key(&larger, map->entries[i].key) = map->entries[i];
        *map = larger;
    }
    struct gki_map_entry *entry = find_key(map, key);
    map->count += !entry->key;
    *entry = (struct gki_map_entry){key, value};
}
