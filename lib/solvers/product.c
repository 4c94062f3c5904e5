#include "solvers/product.h"

enum { LLVMPIPE_ITERATIONS = 65535 }; /* of all of a work-item's loops together */

void clg_define_parameters(struct launch *launch, const struct choice *choice)
{
    const struct parameter *parameters = choice->solver->parameters;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (parameters[i].name && parameters[i].role == COMPILED)
            clg_define(launch, parameters[i].name, choice->values[i]);
}

static const char *add_main_loop(struct schedule *schedule, const struct contraction *product,
                                 const struct choice *choice)
{
    const struct device *device = schedule->device;
    const struct solver *solver = choice->solver;
    struct kernel kernel;
    clg_kernel_init(&kernel, schedule);
    const char *refusal = solver->main_loop->configure(&kernel, device, product, choice->values);
    if (refusal)
        return refusal;
    if (product->epilogue.complex && kernel.vector_width < 2)
        return "a work-item needs both parts of a complex output";
    if (device->is_llvmpipe && (!kernel.iterations || kernel.iterations > LLVMPIPE_ITERATIONS))
        return kernel.iterations ? clg_needs_slices : "this driver silently cuts long loops short";
    clg_define_parameters(&kernel.launch, choice);
    return clg_add_kernel(schedule, &kernel, product);
}

static bool is_pointwise(const struct task *task)
{
    return task->problem->operation == OPERATION_CONV &&
           task->problem->conv.pass == CLGEMM_FORWARD && !task->contraction.window.rank;
}

const char *clg_solve_product(struct schedule *schedule, const struct task *task,
                              const struct choice *choice)
{
    if (task->problem->operation == OPERATION_TRANSPOSE)
        return "the problem is no product";
    if (task->contraction.a.type == CLGEMM_F64 && !schedule->device->has_f64)
        return "the device has no f64";
    struct contraction whole = task->contraction;
    const char *refusal = choice->values[TURN] ? clg_transpose_product(&whole) : NULL;
    struct contraction product = whole;
    const struct main_loop *loop = choice->solver->main_loop;
    if (is_pointwise(task) && !choice->values[TURN] && loop->wants_window &&
        loop->wants_window(&product, choice->values))
        clg_add_pointwise_window(&product, (int)task->problem->conv.rank, false);
    const int *values = choice->values;
    bool flips = product.phases.count && product.k && !product.phases.is_flipped;
    bool splits = values[SPLIT_K] > 1 && !values[FUSED] && !loop->adds_slices;
    if (loop->adds_slices)
        product.slices = values[SPLIT_K];
    /* A kernel that joins also serves one slice, so that neighbouring shapes need no other. */
    if (values[FUSED] && (values[SPLIT_K] > 1 || !flips))
        product.joined_slices = values[SPLIT_K];
    if (values[FUSED] && !product.joined_slices && (!flips || values[PACK_B]))
        return "there is no step to fuse";
    if (!refusal && splits)
        refusal = clg_split_k(schedule, &product, values[SPLIT_K]);
    bool reverses = loop->reverses_filter ? loop->reverses_filter(&product, values)
                                          : values[FUSED] && !values[PACK_B];
    if (!refusal && flips)
        refusal = reverses ? clg_reverse_filter(&product) : clg_add_flip(schedule, &product);
    if (!refusal)
        refusal = clg_add_packing(schedule, &product, choice);
    if (!refusal)
        refusal = add_main_loop(schedule, &product, choice);
    if (!refusal && splits)
        refusal = clg_add_reduction(schedule, &whole, &product);
    return refusal;
}

const char *clg_solve_with_window(struct schedule *schedule, const struct task *task,
                                  const struct choice *choice)
{
    const clgemm_conv *conv = &task->problem->conv;
    if (task->problem->operation != OPERATION_CONV || task->contraction.window.rank ||
        task->contraction.batch == 1)
        return clg_solve_product(schedule, task, choice);
    struct task windowed = *task;
    clg_add_pointwise_window(&windowed.contraction, (int)conv->rank,
                             conv->pass == CLGEMM_FILTER_GRADIENT);
    return clg_solve_product(schedule, &windowed, choice);
}
