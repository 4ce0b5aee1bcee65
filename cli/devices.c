/* `gkc devices`. */
#include "command.h"

#include <stdio.h>

enum { MAX_DEVICES = 128 };

static void print_json_text(const char *key, const char *text) {
    printf("\"%s\": \"", key);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        printf(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    printf("\", ");
}

static const char *json_truth(bool value) { return value ? "true" : "false"; }

static void print_json(const gk_device_info *info) {
    printf("  {");
    print_json_text("id", info->id);
    print_json_text("name", info->name);
    print_json_text("driver", info->driver);
    print_json_text("profile", info->profile);
    printf("\"is_cpu\": %s, \"has_double\": %s, \"has_long_atomics\": %s, \"units\": %d, \"max_threads\": %d, "
           "\"memory_bytes\": %llu, \"largest_buffer_bytes\": %llu, \"shared_bytes\": %llu}",
           json_truth(info->is_cpu), json_truth(info->has_double), json_truth(info->has_long_atomics), info->units,
           info->max_threads, (unsigned long long)info->memory_bytes, (unsigned long long)info->largest_buffer_bytes,
           (unsigned long long)info->shared_bytes);
}

static void print_text(const gk_device_info *info) {
    printf("%-9s %s\n          %s\n          profile %s, %d units, %.1f GiB, %llu KiB shared%s\n", info->id, info->name,
           info->driver, info->profile, info->units, (double)info->memory_bytes / (1 << 30),
           (unsigned long long)info->shared_bytes >> 10, info->has_double ? "" : ", no double");
}

exit_status devices_command(const options *o) {
    static gk_device_info infos[MAX_DEVICES];
    if (o->operands.count) return misuse("devices takes no '%s'", o->operands.items[0]);
    size_t count = gk_device_list(infos, MAX_DEVICES);
    if (o->json) printf("[");
    for (size_t i = 0; i < count && i < MAX_DEVICES; i++) {
        if (o->json) printf(i ? ",\n" : "\n");
        (o->json ? print_json : print_text)(&infos[i]);
    }
    if (o->json) printf("\n]\n");
    return count ? SUCCESS : library_fault();
}
