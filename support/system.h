/* Everything that the library asks of the operating system. Another system needs only another system.c. */
#ifndef GK_SUPPORT_SYSTEM_H
#define GK_SUPPORT_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

enum { GKI_PATH_BYTES = 4096 };

/* Reads up to `limit` bytes of a file, to be freed by the caller. Returns NULL with errno set. */
char *gki_read_file(const char *path, size_t limit, size_t *length);

/* The same, but only for a plain file that nobody else can have written. */
char *gki_read_own_file(const char *path, size_t limit, size_t *length);

/* Writes a file that only this user can read, whole or not at all. */
bool gki_replace_file(const char *path, const void *head, size_t head_bytes, const void *body, size_t body_bytes);

/* Marks a file as just used. */
void gki_touch_file(const char *path);

/* Removes the least recently used of the files whose names hold `mark`, until they take at most `limit` bytes. */
void gki_trim_folder(const char *path, const char *mark, size_t limit);

/* Makes a folder and its parents. True if it is then this user's, and not open to everyone's writes. */
bool gki_make_private_folder(const char *path);

/* The one absolute name of a file that exists. */
bool gki_real_path(const char *path, char real[GKI_PATH_BYTES]);

/* Opens the first of the shared libraries that loads; `names` ends with NULL. Libraries stay loaded. */
void *gki_open_library(const char *const names[]);

/* Stores the address of a library's function in the function pointer at `slot`. */
bool gki_find_function(void *library, const char *name, void *slot);

/* Asks for large pages under memory that has not been touched yet. */
void gki_prefer_large_pages(void *start, size_t bytes);

/* Seconds on a clock that never goes back. */
double gki_seconds(void);

/* strtod, strtof and "%.*g" in the C locale, whatever the host program has set. */
double gki_read_floating(const char *text, bool single);
void gki_print_double(char *text, size_t bytes, int precision, double value);

/* A lock that its owner may take again. Returns NULL if there is no memory. */
typedef struct gki_lock gki_lock;
gki_lock *gki_lock_new(void);
void gki_lock_free(gki_lock *lock);
void gki_lock_take(gki_lock *lock);
void gki_lock_release(gki_lock *lock);

#endif
