#include "solvers/schedule.h"

#include <string.h>

enum { WORKSPACE_ALIGNMENT = 256, MAX_PARTIAL_BYTES = 256 << 20, REDUCING_ITEMS = 64 };
enum { LLVMPIPE_TURNS = 65535 }; /* of all of a work-item's loops together */
#define HOST_MICROSECONDS 6.5    /* that a launch takes on a GPU's host */

struct step *clg_add_step(struct schedule *schedule, enum step_role role,
                          const struct contraction *contraction)
{
    struct step *step = &schedule->steps[schedule->count++];
    *step = (struct step){.role = role, .contraction = *contraction};
    return step;
}

const struct step *clg_main_step(const struct schedule *schedule)
{
    const struct step *step = schedule->steps;
    while (step->role != STEP_MULTIPLY)
        step++;
    return step;
}

static int64_t take_workspace(struct schedule *schedule, int64_t bytes)
{
    int64_t offset = schedule->workspace_bytes;
    schedule->workspace_bytes += round_up(min64(bytes, INT64_MAX / 8), WORKSPACE_ALIGNMENT);
    return offset;
}

void clg_place_in_workspace(struct schedule *schedule, struct operand *operand, int64_t bytes)
{
    operand->buffer = CLGEMM_BUFFER_WORKSPACE;
    operand->workspace_offset = take_workspace(schedule, bytes);
    operand->aligned = true;
}

struct contraction clg_helper_of(const struct contraction *product, const struct operand *operand)
{
    struct contraction helper = {
        .batch = product->batch,
        .batch_rank = product->batch_rank,
        .a_axes = operand == &product->b ? product->b_axes : product->a_axes,
        .block = product->block,
        .a = *operand,
        .b = {.buffer = operand->buffer, .type = operand->type},
        .planes = product->planes,
        .slices = 1,
    };
    memcpy(helper.batch_size, product->batch_size, sizeof helper.batch_size);
    return helper;
}

static int partial_run(const struct contraction *contraction)
{
    return 16 / type_bytes(sum_type(contraction));
}

/* Each slice of k writes plain sums to a matrix of its own. */
static const char *split_k(struct schedule *schedule, struct contraction *product, int slices)
{
    if (product->groups || phase_count(product) > 1)
        return "split_k needs products of one size";
    int64_t ld = round_up(product->n, partial_run(product));
    product->slices = slices;
    product->epilogue = (struct epilogue){0};
    product->out = (struct operand){.type = sum_type(product), .ld = ld, .inc = 1};
    clg_set_flat_stride(product, &product->out, product->m * ld);
    int64_t bytes =
        saturating_mul(product->m * ld, product->batch * slices * type_bytes(product->out.type));
    clg_place_in_workspace(schedule, &product->out, bytes);
    product->c = product->out;
    return bytes > MAX_PARTIAL_BYTES ? "the output is too large for split_k" : NULL;
}

static const char *add_reduction(struct schedule *schedule, const struct device *device,
                                 const struct contraction *whole, const struct contraction *product)
{
    static const char *const sources[] = {"activation.cl", "epilogue.cl", "reduce.cl", NULL};
    struct step *step = clg_add_step(schedule, STEP_REDUCE, whole);
    struct contraction *sum = &step->contraction;
    sum->k = product->slices;
    sum->window = (struct window){0};
    sum->phases = (struct phases){0};
    sum->a = product->out;
    sum->a.plane_stride = product->out.batch_stride[0];
    sum->a.batch_stride[0] *= product->slices;
    sum->b = sum->a;
    int run = partial_run(sum);
    const char *refusal = clg_tile(&step->launch, sum, sum->m, ceil_div(sum->n, run), 0, 1);
    step->launch.sources = sources;
    clg_tile_per_item(&step->launch, min64(helper_group_size(device), REDUCING_ITEMS));
    clg_define_run(&step->launch, sum, run, true);
    /* Many slices mean a small output, whose few work-items spend their time waiting for loads. */
    int in_flight = sum->k > 8 && !device->is_cpu ? 16 : 4;
    clg_define(&step->launch, "SLICES_IN_FLIGHT", in_flight);
    double batch = (double)sum->batch, outputs = (double)sum->m * (double)sum->n;
    double reading = clg_memory_microseconds(device, batch * (double)sum->a.batch_stride[0] *
                                                         type_bytes(sum->a.type));
    double writing = clg_memory_microseconds(device, batch * outputs * type_bytes(sum->out.type)) *
                     (step->launch.whole_runs ? 1 : 2);
    /* A CPU spends more on so small a work-item than on its memory. */
    step->launch.microseconds = device->is_cpu
                                    ? 0.3 * (double)sum->k / in_flight + 10 * reading
                                    : 0.5 * (double)sum->k / in_flight + 0.8 * reading + writing;
    return refusal;
}

static const char *add_product(struct schedule *schedule, const struct device *device,
                               const struct contraction *product, const struct choice *choice)
{
    struct step *step = clg_add_step(schedule, STEP_MULTIPLY, product);
    struct launch *launch = &step->launch;
    const char *refusal =
        choice->family->configure(launch, device, &step->contraction, choice->values);
    if (refusal)
        return refusal;
    if (product->epilogue.complex && launch->run < 2)
        return "a work-item needs both parts of a complex output";
    if (launch->group_size > device->max_group_size)
        return "the work-group is too large for the device";
    if (launch->groups * launch->group_size > UINT32_MAX)
        return "it needs more than 2^32 work-items";
    if (device->is_llvmpipe && (!launch->turns || launch->turns > LLVMPIPE_TURNS))
        return launch->turns ? clg_needs_slices : "this driver silently cuts long loops short";
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        const struct parameter *parameter = &choice->family->parameters[i];
        if (parameter->name && parameter->role == COMPILED)
            clg_define(launch, parameter->name, choice->values[i]);
    }
    if (launch->counter_bytes)
        clg_define(launch, "HAS_COUNTERS", 1);
    schedule->kept_bytes = launch->keeps_scratch ? launch->scratch_bytes : launch->counter_bytes;
    if (launch->scratch_bytes && !launch->keeps_scratch)
        launch->arguments.scratch_offset = take_workspace(schedule, launch->scratch_bytes);
    return NULL;
}

const char *clg_schedule(struct schedule *schedule, const struct device *device,
                         const struct contraction *contraction, const struct choice *choice)
{
    schedule->count = 0;
    schedule->workspace_bytes = schedule->kept_bytes = 0;
    if (contraction->a.type == CLGEMM_F64 && !device->has_f64)
        return "the device has no f64";
    double launch_microseconds = device->is_cpu ? 15 : 3;
    /* It has no steps, so no family need cope with an m, n or batch of 0. */
    if (is_empty(contraction)) {
        schedule->microseconds = launch_microseconds;
        return choice->family == &clg_direct_family ? NULL : "the output is empty";
    }
    struct contraction whole = *contraction;
    const char *refusal = choice->values[TURN] ? clg_turn(&whole) : NULL;
    struct contraction product = whole;
    bool split = choice->values[SPLIT_K] > 1;
    if (!refusal && split)
        refusal = split_k(schedule, &product, choice->values[SPLIT_K]);
    if (!refusal && product.phases.count && product.k)
        refusal = clg_add_flip(schedule, device, &product);
    if (!refusal)
        refusal = clg_add_packing(schedule, device, &product, choice);
    if (!refusal)
        refusal = add_product(schedule, device, &product, choice);
    if (!refusal && split)
        refusal = add_reduction(schedule, device, &whole, &product);
    if (refusal)
        return refusal;
    if (schedule->workspace_bytes > device->max_buffer_bytes)
        return "the workspace is larger than the device's largest buffer";
    schedule->microseconds = 0;
    for (int i = 0; i < schedule->count; i++) {
        clg_define(&schedule->steps[i].launch, "COMPUTE_CAPABILITY", device->compute_capability);
        schedule->microseconds += launch_microseconds + schedule->steps[i].launch.microseconds;
    }
    /* Short kernels wait for the host. Their own time then only breaks ties. */
    double waiting = HOST_MICROSECONDS * schedule->count - schedule->microseconds;
    schedule->microseconds += waiting > 0 ? 0.9 * waiting : 0;
    return NULL;
}
