/* Scanning printf's formats. */
#include "dsl/format.h"

#include <string.h>

bool gki_next_conversion(const char *format, gki_conversion *conversion) {
    const char *c = strchr(format, '%');
    while (c && c[1] == '%') c = strchr(c + 2, '%');
    if (!c) return false;
    conversion->start = c++;
    c += strspn(c, "-+ #0");
    c += strspn(c, "0123456789");
    if (*c == '.') c += 1 + strspn(c + 1, "0123456789");
    conversion->modifier = c;
    c += strspn(c, "hlz");
    conversion->letter = *c;
    conversion->end = c + (*c != '\0');
    return true;
}
