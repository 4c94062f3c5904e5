#include "solvers/attention.h"

#include "solvers/matrix_unit.h"

#include <float.h>
#include <string.h>

enum { MOST_PARTIAL_BYTES = 32 << 20, COMBINING_GROUP = 64 };

static void set_scalars(void *arguments, const struct scalars *scalars, bool reads_inputs)
{
    (void)reads_inputs;
    struct attention_arguments *own = arguments;
    const cl_uint bits = (cl_uint)scalars->alpha[0];
    float scale;
    memcpy(&scale, &bits, sizeof scale);
    /* Scaling after the largest score is found saves a multiplication, but must keep their order.
     */
    const bool scales_late = !own->adds_mask && scale >= FLT_MIN && scale < FLT_MAX / 2;
    own->scale = scales_late ? 1 : scale;
    own->to_log2 = (float)(M_LOG2E * (scales_late ? scale : 1));
    own->keys = (cl_int)scalars->given[0];
}

static struct attention_tensor tensor_of(const clgemm_attention *attention, clgemm_buffer buffer)
{
    const int64_t *strides = clg_attention_strides(attention, buffer);
    return (struct attention_tensor){0, strides[ALONG_BATCH], strides[ALONG_HEADS],
                                     strides[ALONG_ROWS]};
}

static bool is_aligned(const clgemm_attention *attention)
{
    int64_t all = attention->depth;
    for (int axis = 0; axis < ATTENTION_AXES; axis++)
        all |= attention->stride_q[axis] | attention->stride_k[axis] | attention->stride_v[axis] |
               attention->stride_out[axis];
    return !attention->unaligned && all % (16 / type_bytes(attention->type)) == 0;
}

static void start_launch(struct launch *launch, const struct schedule *schedule,
                         const struct attention_kernel *kernel, int64_t panel_columns)
{
    const clgemm_attention *attention = &kernel->problem->attention;
    const clgemm_type mask_type = attention->mask_type;
    clg_launch_init(launch, schedule);
    clg_add_sources(launch, "isa/x86.cl");
    if (panel_columns)
        clg_add_matrix_unit(launch, schedule->device, attention->type, false);
    else
        clg_add_sources(launch, "isa/nvidia.cl");
    if (clg_can_join(schedule->device))
        clg_add_sources(launch, "common/arrivals.cl");
    clg_add_sources(launch, "attention/arguments.h", "attention/call.cl", "attention/slices.cl");
    if (panel_columns) {
        clg_add_sources(launch, "attention/softmax.cl");
        clg_define(launch, "PANEL_COLUMNS", panel_columns);
        clg_define_word(launch, "A_TYPE", clg_type_name(attention->type));
        clg_define_word(launch, "B_TYPE", clg_type_name(attention->type));
    }
    clg_define_word(launch, "INPUT", clg_type_name(attention->type));
    clg_define_word(launch, "RESULT", "float");
    clg_define(launch, "DEPTH", attention->depth);
    clg_define(launch, "PACKS_HEADS", kernel->packs_heads);
    clg_define(launch, "ALIGNED", kernel->is_aligned);
    clg_define(launch, "MASK",
               !mask_type               ? NO_MASK
               : mask_type == CLGEMM_U8 ? BOOLEAN_MASK
                                        : ADDED_MASK);
    clg_define_word(launch, "MASK_TYPE", clg_type_name(mask_type ? mask_type : CLGEMM_U8));
    clg_define(launch, "JOINS_ATTENTION", clg_can_join(schedule->device));
    clg_define(launch, "HAS_FMA", schedule->device->has_fma);
    clg_define(launch, "COMPUTE_CAPABILITY", schedule->device->compute_capability);
}

static int64_t partial_bytes(const struct attention_kernel *kernel)
{
    return kernel->matrices * kernel->arguments.rows * kernel->slices *
           PARTIAL_FLOATS(kernel->problem->attention.depth) * (int64_t)sizeof(cl_float);
}

static void count_steps(struct attention_kernel *kernel, struct attention_tiling tiling)
{
    const clgemm_attention *attention = &kernel->problem->attention;
    const double most = (double)ceil_div(attention->keys, tiling.step_keys);
    /* A tile goes as far as its last row sees, in whole steps. */
    const int64_t queries = max64(tiling.tile_rows / kernel->arguments.packed.value, 1);
    const int64_t rounding =
        tiling.step_keys - gcd(gcd(queries, attention->keys), tiling.step_keys);
    const double seen = clg_mean_keys(attention) + (double)(queries + rounding) / 2;
    const double mean = attention->causal ? fmin(most, seen / (double)tiling.step_keys) : most;
    kernel->mean_steps = mean / (double)tiling.slices;
    kernel->most_steps = ceil(most / (double)tiling.slices);
}

const char *clg_start_attention(struct attention_kernel *kernel, const struct schedule *schedule,
                                const struct task *task, struct attention_tiling tiling)
{
    const clgemm_attention *attention = &task->problem->attention;
    const int64_t group = attention->heads / attention->kv_heads;
    const int64_t packed = tiling.packs_heads ? group : 1, rows = attention->queries * packed;
    const int64_t row_tiles = ceil_div(rows, tiling.tile_rows);
    kernel->problem = task->problem;
    kernel->packs_heads = tiling.packs_heads;
    kernel->is_aligned = is_aligned(attention);
    kernel->matrices = attention->batch * attention->heads / packed;
    kernel->tiles = kernel->matrices * row_tiles;
    kernel->slices = tiling.slices;
    kernel->scratch_bytes = 0;
    kernel->persistent_bytes = tiling.slices > 1 ? JOIN_COUNTERS * JOIN_COUNTER_BYTES : 0;
    kernel->slices_at_once = schedule->device->is_cpu ? 1 : 4;
    kernel->arguments = (struct attention_arguments){
        .q = tensor_of(attention, CLGEMM_BUFFER_A),
        .k = tensor_of(attention, CLGEMM_BUFFER_B),
        .v = tensor_of(attention, CLGEMM_BUFFER_C),
        .mask = tensor_of(attention, CLGEMM_BUFFER_BIAS),
        .out = tensor_of(attention, CLGEMM_BUFFER_OUT),
        .packed = clg_divisor(packed),
        .matrices_in_batch = clg_divisor(attention->heads / packed),
        .matrices_of_kv_head = clg_divisor(group / packed),
        .queries = (cl_int)attention->queries,
        .planned_keys = (cl_int)attention->keys,
        .rows = (cl_int)rows,
        .tile_rows = (cl_int)tiling.tile_rows,
        .row_tiles = (cl_int)row_tiles,
        .causal = attention->causal,
        .ragged = attention->ragged,
        .adds_mask = attention->mask_type && attention->mask_type != CLGEMM_U8,
        .batch = (cl_int)attention->batch,
    };
    if (tiling.slices > max64(ceil_div(attention->keys, tiling.step_keys), 1))
        return "there are too few keys for split_k";
    if (tiling.slices > 1 &&
        (kernel->tiles > JOIN_COUNTERS || partial_bytes(kernel) > MOST_PARTIAL_BYTES))
        return "the output is too large for split_k";
    /* Tiles of one length need no order but that which shares their keys. */
    const int64_t kv_bytes =
        2 * max64(bytes_of(attention->type, attention->keys * attention->depth), 1);
    const int64_t band = max64(attention->causal ? tiling.cached_bytes / kv_bytes : 1, 1);
    const struct contraction sliced = {.batch = 1, .slices = (int)tiling.slices};
    const char *refusal = clg_tile(&kernel->arguments.tiling, &sliced, kernel->matrices, row_tiles,
                                   tiling.slices, band * group / packed);
    if (refusal)
        return refusal;
    count_steps(kernel, tiling);
    start_launch(&kernel->launch, schedule, kernel, tiling.panel_columns);
    kernel->launch.groups = kernel->tiles * tiling.slices;
    return NULL;
}

#define ARGUMENT_AT(field) offsetof(struct attention_arguments, field)

static void bind(struct launch *launch, const struct attention_kernel *kernel,
                 struct address partials, struct address scratch)
{
    clg_add_input(launch, (struct address){CLGEMM_BUFFER_A, 0}, ARGUMENT_AT(q));
    clg_add_input(launch, (struct address){CLGEMM_BUFFER_B, 0}, ARGUMENT_AT(k));
    clg_add_input(launch, (struct address){CLGEMM_BUFFER_C, 0}, ARGUMENT_AT(v));
    clg_add_input(launch, (struct address){CLGEMM_BUFFER_BIAS, 0}, ARGUMENT_AT(mask));
    clg_add_input(launch, (struct address){CLGEMM_BUFFER_COUNTS, 0}, ARGUMENT_AT(lengths_offset));
    clg_add_output(launch, (struct address){CLGEMM_BUFFER_OUT, 0}, ARGUMENT_AT(out));
    clg_add_output(launch, partials, ARGUMENT_AT(partials_offset));
    clg_add_output(launch, scratch, ARGUMENT_AT(scratch_offset));
    clg_add_output(launch,
                   (struct address){kernel->persistent_bytes ? PERSISTENT_BUFFER : NO_BUFFER, 0},
                   NO_OFFSET);
    clg_define(launch, "SLICES_AT_ONCE", kernel->slices_at_once);
    clg_add_arguments(launch, &kernel->arguments, sizeof kernel->arguments);
    launch->set_scalars = set_scalars;
}

/* Each round of loads is a trip to the cache, after that to the counter. */
static double combining_microseconds(const struct device *device,
                                     const struct attention_kernel *kernel, int64_t items)
{
    const struct attention_arguments *sizes = &kernel->arguments;
    const int64_t fours =
        min64(sizes->rows, sizes->tile_rows) * ceil_div(kernel->problem->attention.depth, 4);
    const int64_t rounds =
        ceil_div(fours, items) * ceil_div(kernel->slices, kernel->slices_at_once);
    const double cycles = device->is_cpu
                              ? 40.0 * (double)rounds
                              : 1500 + 700.0 * (double)rounds + 100.0 * (double)kernel->slices;
    return cycles / device->clock_mhz +
           clg_memory_microseconds(device, (double)partial_bytes(kernel));
}

const char *clg_add_attention(struct schedule *schedule, struct attention_kernel *kernel,
                              const struct choice *choice)
{
    const struct device *device = schedule->device;
    const struct address none = {NO_BUFFER, 0};
    const bool is_sliced = kernel->slices > 1, joins = clg_can_join(device);
    struct launch *launch = &kernel->launch;
    if (launch->local_bytes >
        (device->compute_capability >= 80 ? local_limit(device) : device->local_bytes))
        return "the device has too little local memory";
    const struct address partials =
        is_sliced ? clg_take_workspace(schedule, partial_bytes(kernel)) : none;
    bind(launch, kernel, partials,
         kernel->scratch_bytes ? clg_take_workspace(schedule, kernel->scratch_bytes) : none);
    clg_define_parameters(launch, choice);
    schedule->persistent_bytes = max64(schedule->persistent_bytes, kernel->persistent_bytes);
    /* Slices help only while compute units are idle, or in the last rounds. */
    schedule->idle_microseconds +=
        launch->microseconds * fmin(1, 8.0 * device->compute_units / (double)kernel->tiles);
    if (is_sliced && joins)
        launch->microseconds += combining_microseconds(device, kernel, launch->group_size);
    const char *refusal = clg_add_launch(schedule, launch);
    if (refusal || !is_sliced || joins)
        return refusal;

    const int64_t fours =
        kernel->matrices * kernel->arguments.rows * ceil_div(kernel->problem->attention.depth, 4);
    start_launch(launch, schedule, kernel, 0);
    clg_add_sources(launch, "attention/combine.cl");
    clg_spread_items(launch, device, fours, COMBINING_GROUP);
    bind(launch, kernel, partials, none);
    launch->microseconds = combining_microseconds(device, kernel, fours);
    return clg_add_launch(schedule, launch);
}

double clg_attention_memory_microseconds(const struct device *device,
                                         const struct attention_kernel *kernel)
{
    const clgemm_attention *of = &kernel->problem->attention;
    const double rows =
        (double)of->heads * (double)of->queries + (double)of->kv_heads * (double)of->keys;
    return clg_memory_microseconds(device, 2 * rows * (double)of->batch *
                                               (double)bytes_of(of->type, of->depth));
}

double clg_attention_microseconds(const struct device *device,
                                  const struct attention_kernel *kernel, struct attention_pace pace)
{
    const double groups = (double)(kernel->tiles * kernel->slices), units = device->compute_units;
    const double each = ceil(groups / units), together = fmin(each, (double)pace.resident);
    const double mean = kernel->mean_steps + pace.extra_steps,
                 most = kernel->most_steps + pace.extra_steps;
    /* Short tiles fill the gaps that long ones leave. */
    const double steps =
        most > mean + 1 ? fmax(groups / units * mean, most * fmin(together, 1.5)) : each * most;
    const double step_cycles = overlapped(pace.cycles, pace.latency / together, 0.3);
    return overlapped(steps * step_cycles / device->clock_mhz,
                      clg_attention_memory_microseconds(device, kernel), 0.2);
}
