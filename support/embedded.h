/* The .gk files that are compiled into the library: std/ and the schedules' templates. */
#ifndef GK_SUPPORT_EMBEDDED_H
#define GK_SUPPORT_EMBEDDED_H

/* The text of a file, by its path in the source tree, or NULL. cmake/embed.cmake writes this function. */
const char *gki_embedded(const char *path);

#endif
