/* Mending PTX that NVIDIA's assembler would get wrong. */
#ifndef GK_RUNTIME_PTX_H
#define GK_RUNTIME_PTX_H

#include "runtime/driver.h"

/* Takes text that ends in a NUL, from either of NVIDIA's compilers. If it needs mending, `mended` gets a copy that is
 * safe to load, and otherwise it is left empty. */
gk_status gki_mend_ptx(const char *ptx, gki_bytes *mended);

#endif
