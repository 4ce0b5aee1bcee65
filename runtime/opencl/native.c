/* Native code on OpenCL. Only a program that was built from source tells its kernels' parameters, so they are written
 * down as notes: a line of "k NAME" for each kernel, then one of "SPACE TYPE" for each parameter. */
#include "runtime/native/native.h"
#include "runtime/opencl/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KERNEL = 'k', GLOBAL = 'g', READ_ONLY = 'c', LOCAL = 'l', PRIVATE = 'p', TYPE_BYTES = 1024 };

static gk_status note_parameter(const gki_opencl_api *api, cl_kernel kernel, cl_uint index, FILE *notes) {
    char type[TYPE_BYTES] = "";
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_type_qualifier qualifiers = 0;
    cl_int result = api->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL);
    api->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers, NULL);
    api->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
    bool is_const = space == CL_KERNEL_ARG_ADDRESS_CONSTANT || qualifiers & CL_KERNEL_ARG_TYPE_CONST;
    fprintf(notes, "%c %s\n",
            space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? PRIVATE
            : space == CL_KERNEL_ARG_ADDRESS_LOCAL ? LOCAL
            : is_const                             ? READ_ONLY
                                                   : GLOBAL,
            type);
    return gki_opencl_check(result, "describe a kernel");
}

static gk_status note_kernel(const gki_opencl_api *api, cl_program program, const char *name, FILE *notes) {
    cl_int result = CL_SUCCESS;
    cl_uint count = 0;
    cl_kernel kernel = api->clCreateKernel(program, name, &result);
    if (gki_opencl_check(result, "find a kernel") != GK_OK) return GK_FAILED;
    gk_status status = GK_OK;
    fprintf(notes, "%c %s\n", KERNEL, name);
    api->clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    for (cl_uint i = 0; i < count && status == GK_OK; i++) status = note_parameter(api, kernel, i, notes);
    api->clReleaseKernel(kernel);
    return status;
}

static gk_status take_notes(const gki_opencl_api *api, cl_program program, gki_bytes *notes) {
    size_t bytes = 0;
    char *text = NULL, *rest = NULL;
    api->clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &bytes);
    char *names = calloc(bytes + 1, 1);
    FILE *file = names ? open_memstream(&text, &notes->size) : NULL;
    gk_status status = GK_OK;
    if (file) api->clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, bytes, names, NULL);
    for (char *name = file ? strtok_r(names, ";", &rest) : NULL; name && status == GK_OK;
         name = strtok_r(NULL, ";", &rest))
        status = note_kernel(api, program, name, file);
    notes->data = file ? gki_finish_text(file, &text) : NULL;
    if (!notes->data) status = gki_out_of_memory();
    free(names);
    return status;
}

/* To be freed, or NULL. */
static char *flags_for(const gki_native_source *source, const char *folder) {
    char *flags = NULL;
    size_t bytes = 0;
    FILE *file = open_memstream(&flags, &bytes);
    if (!file) return NULL;
    fprintf(file, "-cl-kernel-arg-info%s", source->options.fast_math ? " -cl-fast-relaxed-math" : "");
    for (size_t i = 0; i < source->flags.count; i++) fprintf(file, " %s", source->flags.items[i]);
    for (size_t i = 0; i < source->folders.count; i++) fprintf(file, " -I%s/%zu", folder, i);
    return gki_finish_text(file, &flags);
}

static gk_status compile(const gki_opencl *c, const gki_native_source *source, const char *folder,
                         cl_program *program) {
    char *flags = flags_for(source, folder), *text = gki_resolve_includes(source, folder);
    cl_int result = CL_OUT_OF_HOST_MEMORY;
    if (flags && text)
        *program = c->api.clCreateProgramWithSource(c->context, 1, (const char *[]){text}, NULL, &result);
    if (*program) result = c->api.clBuildProgram(*program, 1, &c->device, flags, NULL, NULL);
    char *log = *program && result != CL_SUCCESS ? gki_opencl_log(c, *program) : NULL;
    gk_status status =
        log && log[0] ? gki_report_log(source, "OpenCL", folder, log) : gki_opencl_check(result, "build the code");
    free(log);
    free(text);
    free(flags);
    return status;
}

static void *build(void *state, const gki_native_source *source, gki_bytes *binary, gki_bytes *notes) {
    const gki_opencl *c = state;
    char folder[GKI_FOLDER_BYTES];
    cl_program program = NULL;
    if (gki_link_folders(source, folder) != GK_OK) return NULL;
    gk_status status = compile(c, source, folder, &program);
    gki_remove_flat_folder(folder);
    if (status == GK_OK && take_notes(&c->api, program, notes) == GK_OK) {
        *binary = gki_opencl_binary(c, program);
        return program;
    }
    if (program) c->api.clReleaseProgram(program);
    return NULL;
}

static gki_native_parameter read_parameter(gk_native *code, char space, const char *type) {
    gki_native_parameter p = {0};
    gki_read_parameter_type(code, &p, type);
    if (space != PRIVATE) p.kind = space == LOCAL ? GKI_SHARED_PARAMETER : GKI_POINTER_PARAMETER;
    if (space == LOCAL) p.text = gki_format(code->cx, "__local %s", type);
    if (space != PRIVATE || strcmp(type, "sampler_t") == 0) p.size = sizeof(void *);
    if (strcmp(type, "sampler_t") == 0) p.kind = GKI_RECORD_PARAMETER;
    if (strncmp(type, "image", 5) == 0 && type[5] && type[6] == 'd' && !strchr(type, '*')) {
        p.kind = GKI_IMAGE_PARAMETER;
        p.rank = strcmp(type + 6, "d_t") == 0 ? type[5] - '0' : 0;
    }
    p.is_const = space == READ_ONLY;
    return p;
}

static void describe(gk_native *code) {
    gk_native_kernel *kernel = NULL;
    for (const char *line = code->notes; *line; line = strchr(line, '\n') + 1) {
        const char *text = gki_intern_bytes(code->cx, line + 2, strcspn(line + 2, "\n"));
        if (*line == KERNEL)
            kernel = gki_native_kernel_named(code, text);
        else if (kernel)
            GKI_PUSH(code->cx, &kernel->parameters, read_parameter(code, *line, text));
    }
}

uintptr_t gki_opencl_part(void *state, gki_address start, size_t bytes) {
    const gki_opencl *c = state;
    cl_uint bits = 0;
    GKI_OPENCL_QUERY(&c->api, c->device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, bits);
    if (bits < 8 || start.offset % (bits / 8)) return 0;
    return (uintptr_t)c->api.clCreateSubBuffer(gki_opencl_memory(start.memory), 0, CL_BUFFER_CREATE_TYPE_REGION,
                                               &(cl_buffer_region){start.offset, bytes}, NULL);
}

const gki_native_driver gki_opencl_native = {build, describe};
