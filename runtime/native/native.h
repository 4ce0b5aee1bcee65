/* Native code, inside the runtime. Everything here is called with the device held. What takes a gk_native allocates in
 * its context, and raises there. */
#ifndef GK_RUNTIME_NATIVE_H
#define GK_RUNTIME_NATIVE_H

#include "runtime/device.h"
#include "support/process.h"
#include "support/text.h"

#include <gk/native.h>
#include <stdio.h>

enum { GKI_MAX_FOLDERS = 256, GKI_MAX_FLAGS = 64 };

/* The variables that make CUDA build an instance of a template, followed by a number. */
#define GKI_INSTANCE_PREFIX "gk_instance_"

typedef enum gki_parameter_kind {
    GKI_ANY_PARAMETER,     /* at most its size is known */
    GKI_INTEGER_PARAMETER, /* of either sign, or an address */
    GKI_NUMBER_PARAMETER,  /* of a known type */
    GKI_RECORD_PARAMETER,
    GKI_POINTER_PARAMETER,
    GKI_SHARED_PARAMETER,
    GKI_IMAGE_PARAMETER
} gki_parameter_kind;

typedef struct gki_native_parameter {
    gki_parameter_kind kind;
    size_t size;      /* or 0 */
    gk_type type;     /* of a number, or of a pointer's elements; or GK_NO_TYPE */
    int rank;         /* of an image */
    bool is_const;    /* a pointer's elements */
    const char *text; /* its type, for messages; or NULL */
} gki_native_parameter;

struct gk_native_kernel {
    gk_native *code;
    const char *symbol, *name, *signature; /* interned. The last two are C++'s, without and with the parameters */
    GKI_ARRAY(gki_native_parameter) parameters;
    gki_function function;
    bool is_described; /* by an earlier build */
};

typedef GKI_ARRAY(const char *) gki_words;

/* Source as the compiler gets it. The folders exist, and their paths are absolute. */
typedef struct gki_native_source {
    const char *name, *text;
    long own_lines; /* that come before the user's first */
    gki_words folders, flags;
    gki_build_options options;
} gki_native_source;

struct gk_native {
    gk_device *device;
    gk_context *cx;
    size_t users;             /* its loader, and the buffers on its variables */
    gki_native_source source; /* its text has the defines, and no instances; NULL for a binary */
    gki_words instances;
    void *program;
    const char *notes; /* what the driver knows of the kernels besides: on CUDA, their PTX */
    GKI_ARRAY(gk_native_kernel *) kernels;
    gki_map aliases; /* kernels, by the names that have found them */
    bool has_state;  /* it has variables that a kernel can change */
    bool has_run, has_lent_variables;
};

typedef struct gki_native_driver {
    /* Gives a program, a binary that the driver's `load` takes later, and notes that end in a NUL. */
    void *(*build)(void *state, const gki_native_source *source, gki_bytes *binary, gki_bytes *notes);

    /* Calls gki_native_kernel_named for each kernel of the program, and describes it. */
    void (*describe)(gk_native *code);

    /* Only CUDA has these. The first takes a .ptx, .cubin or .fatbin that is followed by a NUL. */
    void *(*load_checked)(void *state, const char *name, gki_bytes binary, bool is_text);
    gk_status (*variable)(void *state, void *program, const char *symbol, uintptr_t *memory, size_t *bytes);
} gki_native_driver;

extern const gki_native_driver gki_cuda_native, gki_opencl_native;

/* cuda/compile.c and cuda/nvcc.c. If there is no nvcc, the message that was there is kept. */
bool gki_nvrtc_compile_native(const gki_native_source *source, int architecture, gki_bytes *binary, gki_bytes *ptx);
bool gki_nvcc_compile(const gki_native_source *source, int architecture, gki_bytes *binary, gki_bytes *ptx);

/* opencl/native.c: a buffer for part of another, which the driver's `release` frees; or 0 if it is not aligned. */
uintptr_t gki_opencl_part(void *state, gki_address start, size_t bytes);

/* kernels.c. The first makes a kernel, or finds the one of an earlier build. */
gk_native_kernel *gki_native_kernel_named(gk_native *code, const char *symbol);

/* Improves on what is known of a parameter from its type in C++ or OpenCL C. */
void gki_read_parameter_type(gk_native *code, gki_native_parameter *parameter, const char *text);

/* Takes a kernel's C++ name and its parameters' types from its symbol. */
void gki_read_symbol(gk_native_kernel *kernel);

/* load.c: builds the source with all its instances, in place of an earlier build. */
void gki_build_native(gk_native *code);

/* includes.c. A number that changes whenever a file does that the source may include. Where a macro names a file, that
 * cannot be known: then it is a new number every time. */
uint64_t gki_hash_includes(const gki_native_source *source);

/* A temporary folder with a link to each include folder, named by its number. nvcc gives its arguments to a shell, and
 * OpenCL takes them as one string, so no path of the user's may be among them. */
gk_status gki_link_folders(const gki_native_source *source, char folder[GKI_FOLDER_BYTES]);

/* The text, to be freed, with each header that it names in quotes named by its path through those links; or NULL.
 * OpenCL's source is in no folder, so a header in the working folder would come before the source's own. */
char *gki_resolve_includes(const gki_native_source *source, const char *folder);

/* Closes a stream from open_memstream, and gives its text; or frees that, if any of it was lost. */
char *gki_finish_text(FILE *file, char **text);

/* Fails with a compiler's log, in which those links have their folders' names again. */
gk_status gki_report_log(const gki_native_source *source, const char *compiler, const char *folder, const char *log);

#endif
