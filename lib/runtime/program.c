#include "runtime/program.h"

#include "base/binary_cache.h"
#include "base/driver.h"
#include "base/text.h"
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

struct program {
    struct program *next;
    uint64_t key;
    pthread_mutex_t lock; /* held while it is built */
    cl_program built;
    bool persisted;
};

/* Releases the program if the build fails. */
static clgemm_status build(cl_program program, const clgemm_context *context, const char *options)
{
    cl_device_id device = context->device.id;
    cl_int error = clg_driver_build(program, device, options);
    if (error == CL_SUCCESS)
        return CLGEMM_SUCCESS;
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    clg_set_message("clBuildProgram failed with %s (%d): %s", clg_opencl_error_name(error), error,
                    log ? log : "");
    free(log);
    clReleaseProgram(program);
    return CLGEMM_BUILD_FAILED;
}

static clgemm_status build_binary(cl_program *out, const clgemm_context *context, const char *bytes,
                                  size_t size)
{
    cl_int error;
    cl_program program = clCreateProgramWithBinary(context->cl, 1, &context->device.id, &size,
                                                   (const unsigned char **)&bytes, NULL, &error);
    if (clg_check(error, "clCreateProgramWithBinary"))
        return CLGEMM_BUILD_FAILED;
    CLG_TRY(build(program, context, NULL));
    *out = program;
    return CLGEMM_SUCCESS;
}

/* The caller frees `*bytes`, which ends with an extra NUL. A program from source belongs to all the
 * devices of its context, but PoCL lists binaries only for the one that it was built for. */
static clgemm_status binary_of(char **bytes, size_t *size, cl_program program, cl_device_id device)
{
    cl_device_id devices[CLG_MAX_DEVICES];
    size_t sizes[CLG_MAX_DEVICES], size_bytes, index = 0;
    char *binaries[CLG_MAX_DEVICES] = {0};
    CLG_TRY(CLG_CALL(clGetProgramInfo, program, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL));
    CLG_TRY(CLG_CALL(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes,
                     &size_bytes));
    const size_t count = size_bytes / sizeof *sizes;
    while (index + 1 < count && devices[index] != device)
        index++;
    /* NULL should skip a device, but some drivers write through it. */
    bool allocated = true;
    for (size_t i = 0; i < count; i++)
        allocated &= (binaries[i] = calloc(sizes[i] + 1, 1)) != NULL;
    clgemm_status status = allocated ? CLG_CALL(clGetProgramInfo, program, CL_PROGRAM_BINARIES,
                                                count * sizeof *binaries, binaries, NULL)
                                     : clg_out_of_memory();
    for (size_t i = 0; i < count; i++)
        if (status || i != index)
            free(binaries[i]);
    *bytes = status ? NULL : binaries[index];
    *size = sizes[index];
    return status;
}

static clgemm_status build_rewritten(cl_program *out, const clgemm_context *context,
                                     const struct variant *variant, cl_program first)
{
    char *built = NULL, *text = NULL;
    size_t size;
    clgemm_status status = binary_of(&built, &size, first, context->device.id);
    if (!status)
        status = variant->rewrite(&text, built);
    if (!status)
        status = build_binary(out, context, text, strlen(text) + 1);
    free(built);
    free(text);
    clReleaseProgram(first);
    return status;
}

static clgemm_status build_source(cl_program *out, const clgemm_context *context,
                                  const struct variant *variant)
{
    cl_int error;
    const char *sources[COUNT_OF(variant->sources) + 1];
    memcpy(sources, variant->sources, sizeof variant->sources);
    sources[variant->source_count] = variant->expressions;
    cl_program program =
        clCreateProgramWithSource(context->cl, variant->source_count + 1, sources, NULL, &error);
    CLG_TRY(clg_check(error, "clCreateProgramWithSource"));
    clg_log("compiling %s", variant->options);
    /* Oclgrind cannot run the notes that LLVM leaves where it inlines. */
    char options[CLG_MAX_OPTIONS + 32] = "";
    clg_append(options, sizeof options, "%s%s", variant->options,
               strstr(context->device.name, "Oclgrind") ? " -Dalways_inline=noinline" : "");
    CLG_TRY(build(program, context, options));
    if (variant->rewrite)
        return build_rewritten(out, context, variant, program);
    *out = program;
    return CLGEMM_SUCCESS;
}

static clgemm_status obtain(struct program *program, const clgemm_context *context,
                            const struct variant *variant, bool persist)
{
    char *bytes;
    size_t size;
    if (!program->built && clg_cache_read(program->key, &bytes, &size)) {
        program->persisted = build_binary(&program->built, context, bytes, size) == CLGEMM_SUCCESS;
        free(bytes);
    }
    if (!program->built)
        CLG_TRY(build_source(&program->built, context, variant));
    if (persist && !program->persisted &&
        binary_of(&bytes, &size, program->built, context->device.id) == CLGEMM_SUCCESS) {
        if (size)
            clg_cache_write(program->key, bytes, size);
        program->persisted = true;
        free(bytes);
    }
    return CLGEMM_SUCCESS;
}

/* The second pass loads the binary. A driver that translates binaries further caches that too. */
clgemm_status clg_precompile(const clgemm_context *context, const struct variant *variant)
{
    for (int pass = 0; pass < 2; pass++) {
        struct program program = {.key = clg_variant_key(variant, &context->device)};
        CLG_TRY(obtain(&program, context, variant, true));
        clReleaseProgram(program.built);
    }
    return CLGEMM_SUCCESS;
}

static struct program *find_or_add(clgemm_context *context, uint64_t key)
{
    pthread_mutex_lock(&context->programs_lock);
    struct program *program = context->programs;
    while (program && program->key != key)
        program = program->next;
    if (!program && (program = malloc(sizeof *program))) {
        *program = (struct program){.next = context->programs, .key = key};
        pthread_mutex_init(&program->lock, NULL);
        context->programs = program;
    }
    pthread_mutex_unlock(&context->programs_lock);
    return program;
}

static clgemm_status create_named(cl_kernel *kernel, clgemm_context *context,
                                  const struct variant *variant, const char *name, bool persist)
{
    struct program *program = find_or_add(context, clg_variant_key(variant, &context->device));
    if (!program)
        return clg_out_of_memory();
    pthread_mutex_lock(&program->lock);
    clgemm_status status = obtain(program, context, variant, persist);
    if (!status) {
        cl_int error;
        *kernel = clCreateKernel(program->built, name, &error);
        status = clg_check(error, "clCreateKernel");
    }
    pthread_mutex_unlock(&program->lock);
    return status;
}

clgemm_status clg_kernel_create(cl_kernel *kernel, clgemm_context *context,
                                const struct variant *variant, bool persist)
{
    return create_named(kernel, context, variant, "clgemm", persist);
}

clgemm_status clgemm_build_kernel(cl_kernel *out, clgemm_context *context, const char *source,
                                  const char *options, const char *name)
{
    CLG_REQUIRE(out);
    *out = NULL;
    CLG_REQUIRE(context);
    CLG_REQUIRE(source);
    CLG_REQUIRE(name);
    struct variant variant = {.sources = {source}, .source_count = 1};
    if (options && strlen(options) >= sizeof variant.options)
        return clg_fail(CLGEMM_INVALID, "options is longer than the limit of %zu bytes",
                        sizeof variant.options - 1);
    clg_append(variant.options, sizeof variant.options, "%s", options ? options : "");
    return create_named(out, context, &variant, name, true);
}

void clg_programs_free(struct program *list)
{
    while (list) {
        struct program *next = list->next;
        if (list->built)
            clReleaseProgram(list->built);
        pthread_mutex_destroy(&list->lock);
        free(list);
        list = next;
    }
}
