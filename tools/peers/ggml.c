/* ggml's CPU backend on as many threads as the device has cores, as llama.cpp drives it: one graph
 * with a product for each set of weights. With constant_b it may repack them. It is loaded when it
 * is asked for, and must be a build for this processor. */
#include "peers/peer.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { CONTEXT_BYTES = 4 << 20, TYPE_F32 = 0 };

struct init_parameters {
    size_t bytes;
    void *memory;
    bool has_no_data;
};

/* The weights have a context and a buffer, and so has the rest. */
struct ggml {
    void *backend, *graph, *contexts[2], *buffers[2];
    int sets;
};

static void *library;

#define GGML(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(library, "ggml_" #name))
#define MATRIX(context, type, columns, rows)                                                       \
    GGML(void *, new_tensor_2d, void *, int, int64_t, int64_t)(context, type, columns, rows)
#define PRODUCT(context, weights, x)                                                               \
    GGML(void *, mul_mat, void *, void *, void *)(context, weights, x)

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    struct ggml *ggml = state;
    const int graphs = (int)ceil_div(count, ggml->sets);
    double start = seconds_now();
    for (int i = 0; i < graphs; i++)
        if (GGML(int, backend_graph_compute, void *, void *)(ggml->backend, ggml->graph))
            return clg_fail(CLGEMM_DRIVER_ERROR, "ggml failed");
    *microseconds = (seconds_now() - start) * 1e6 / graphs / ggml->sets;
    return CLGEMM_SUCCESS;
}

static void stop(void *state)
{
    struct ggml *ggml = state;
    for (int i = 0; i < 2; i++) {
        GGML(void, backend_buffer_free, void *)(ggml->buffers[i]);
        GGML(void, free, void *)(ggml->contexts[i]);
    }
    GGML(void, backend_free, void *)(ggml->backend);
    free(ggml);
}

/* As GGUF files number them. */
static const int types[CLG_LAST_TYPE + 1] = {
    [CLGEMM_Q4_0] = 2,  [CLGEMM_Q4_1] = 3,  [CLGEMM_Q5_0] = 6,    [CLGEMM_Q5_1] = 7,
    [CLGEMM_Q8_0] = 8,  [CLGEMM_Q2_K] = 10, [CLGEMM_Q3_K] = 11,   [CLGEMM_Q4_K] = 12,
    [CLGEMM_Q5_K] = 13, [CLGEMM_Q6_K] = 14, [CLGEMM_IQ4_NL] = 20, [CLGEMM_IQ4_XS] = 23,
    [CLGEMM_MXFP4] = 39};

/* In the first kind of buffer that serves their product with `x`, as llama.cpp chooses. */
static void *allocate_weights(struct ggml *ggml, void *x, bool may_repack)
{
    void *device = GGML(void *, backend_get_device, void *)(ggml->backend);
    void **(*extra_kinds)(void *) =
        (void **(*)(void *))GGML(void *, backend_reg_get_proc_address, void *, const char *)(
            GGML(void *, backend_cpu_reg, void)(), "ggml_backend_dev_get_extra_bufts");
    for (void **kind = extra_kinds(device); may_repack && *kind; kind++) {
        void *context = GGML(void *, init, struct init_parameters)(
            (struct init_parameters){CONTEXT_BYTES, NULL, true});
        void *weights = GGML(void *, dup_tensor, void *, void *)(
            context, GGML(void *, get_first_tensor, void *)(ggml->contexts[0]));
        void *buffer =
            GGML(void *, backend_alloc_ctx_tensors_from_buft, void *, void *)(context, *kind);
        bool serves = buffer && GGML(bool, backend_dev_supports_op, void *,
                                     void *)(device, PRODUCT(context, weights, x));
        GGML(void, backend_buffer_free, void *)(buffer);
        GGML(void, free, void *)(context);
        if (serves)
            return GGML(void *, backend_alloc_ctx_tensors_from_buft, void *,
                        void *)(ggml->contexts[0], *kind);
    }
    return GGML(void *, backend_alloc_ctx_tensors, void *, void *)(ggml->contexts[0],
                                                                   ggml->backend);
}

static clgemm_status copy_tensor(void *tensor, const struct trial *trial, clgemm_buffer role)
{
    void *host = malloc(trial->bytes[role]);
    if (!host)
        return clg_out_of_memory();
    clgemm_status status = CLG_CALL(clEnqueueReadBuffer, trial->queue, trial->buffers[role],
                                    CL_TRUE, 0, trial->bytes[role], host, 0, NULL, NULL);
    if (!status)
        GGML(void, backend_tensor_set, void *, void *, size_t, size_t)
    (tensor, host, 0, trial->bytes[role]);
    free(host);
    return status;
}

static clgemm_status build_graph(struct ggml *ggml, const struct trial *trial, int type)
{
    const clgemm_matmul *matmul = &trial->problem.matmul;
    void *x = MATRIX(ggml->contexts[1], TYPE_F32, matmul->k, matmul->m);
    ggml->graph = GGML(void *, new_graph, void *)(ggml->contexts[1]);
    for (int set = 0; set < trial->sets; set++) {
        void *product =
            PRODUCT(ggml->contexts[1], MATRIX(ggml->contexts[0], type, matmul->k, matmul->n), x);
        GGML(void, build_forward_expand, void *, void *)(ggml->graph, product);
    }
    ggml->buffers[1] =
        GGML(void *, backend_alloc_ctx_tensors, void *, void *)(ggml->contexts[1], ggml->backend);
    ggml->buffers[0] = allocate_weights(ggml, x, matmul->constant_b);
    if (!ggml->buffers[0] || !ggml->buffers[1])
        return clg_out_of_memory();
    for (void *weights = GGML(void *, get_first_tensor, void *)(ggml->contexts[0]); weights;
         weights = GGML(void *, get_next_tensor, void *, void *)(ggml->contexts[0], weights))
        CLG_TRY(copy_tensor(weights, trial, CLGEMM_BUFFER_B));
    return copy_tensor(x, trial, CLGEMM_BUFFER_A);
}

static bool is_served(const struct trial *trial)
{
    const clgemm_matmul *matmul = &trial->problem.matmul;
    struct problem plain = trial->problem;
    plain.formula.b_type = plain.formula.type;
    return plain.operation == OPERATION_MATMUL && is_plain_product(&plain) &&
           matmul->type == CLGEMM_F32 && has_own_scales(matmul->b_type) && matmul->batch[0] == 1 &&
           matmul->trans_a == CLGEMM_NO_TRANS && matmul->lda == matmul->k &&
           matmul->ldb == matmul->k;
}

static clgemm_status start(void **state, const struct trial *trial)
{
    const struct device *device = &trial->context->device;
    if (!is_served(trial))
        return clg_fail(CLGEMM_UNSUPPORTED, "this peer has one matrix of f32 times GGUF's blocks");
    if (!library && !(library = dlopen("libggml-cpu.so", RTLD_NOW)))
        return clg_fail(CLGEMM_UNSUPPORTED, "%s", dlerror());
    if (device->vector_bytes >= 32 && !GGML(int, cpu_has_avx2, void)())
        return clg_fail(CLGEMM_UNSUPPORTED, "this ggml lacks AVX2; build it with GGML_NATIVE=ON");
    struct ggml *ggml = calloc(1, sizeof *ggml);
    if (!ggml)
        return clg_out_of_memory();
    ggml->sets = trial->sets;
    ggml->backend = GGML(void *, backend_cpu_init, void)();
    GGML(void, backend_cpu_set_n_threads, void *, int)(ggml->backend, device->compute_units);
    for (int i = 0; i < 2; i++)
        ggml->contexts[i] = GGML(void *, init, struct init_parameters)(
            (struct init_parameters){CONTEXT_BYTES, NULL, true});
    double unused;
    clgemm_status status = build_graph(ggml, trial, types[trial->problem.formula.b_type]);
    status = status ? status : time_burst(&unused, ggml, 1);
    if (status)
        stop(ggml);
    else
        *state = ggml;
    return status;
}

static const char *version(void)
{
    return GGML(const char *, version, void)();
}

const struct peer ggml_peer = {"ggml", start, time_burst, stop, version};
