/* Transposed convolutions and data gradients as a matmul, and then overlap-add (col2im). The matmul
 * has a column for each tap of each output channel, so it is wide where few output channels would
 * leave the product of each phase only a sliver of a tile. */
#include "overlap_add/arguments.h"
#include "solvers/estimate.h"
#include "solvers/kernel.h"
#include "solvers/solver.h"

enum { COLUMNS = FIRST_OWN_PARAMETER, PIXELS };
enum { MOST_CHANNELS = 32, MOST_CONTRIBUTION_BYTES = 256 << 20, MOST_TERMS = 4096 };
enum { MOST_ROUNDS = 10, LONG_ITEMS = 32 }; /* runs for a work-item; such items in a group */
enum { SPARE_BYTES = 32 };                  /* for the last vector */

static const struct preset presets[] = {
    /* columns, pixels */
    {{1, 1}, SPECIAL},
    {{4, 1}, SPECIAL},
    {{1, 12}, GENERAL},
    {{4, 12}, GENERAL},
};

/* Each input pixel times the filter as it is stored, for each group. */
static const char *add_contributions(struct schedule *schedule, const struct task *task,
                                     struct operand *sums)
{
    const struct contraction *whole = &task->contraction;
    const struct formula *formula = &task->problem->formula;
    const struct window *window = &whole->window;
    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    matmul.m = window->images * window->input[0] * window->input[1] * window->input[2];
    matmul.n = forward_taps(&whole->phases) * whole->n;
    matmul.k = window->channels;
    matmul.lda = whole->a.ld;
    matmul.batch[0] = whole->batch;
    if (whole->batch > 1)
        matmul.stride_a[0] = whole->a.batch_stride[0];
    matmul.type = formula->type;
    matmul.b_type = formula->b_type;
    matmul.out_type = sum_type(whole);
    matmul.math = formula->math;
    matmul.unaligned = formula->unaligned;

    struct child child = {.scalars.alpha = {clg_scalar_bits(1, matmul.out_type)}};
    if (clg_problem_from_matmul(&child.problem, &matmul) ||
        clg_problem_bytes(&child.problem, CLGEMM_BUFFER_OUT) > MOST_CONTRIBUTION_BYTES)
        return "the contributions of all taps are too large for the workspace";
    *sums = (struct operand){.type = matmul.out_type, .batch_stride = {matmul.m * matmul.n}};
    move_to_workspace(schedule, sums,
                      clg_problem_bytes(&child.problem, CLGEMM_BUFFER_OUT) + SPARE_BYTES);
    child.addresses[CLGEMM_BUFFER_A] = address_of(&whole->a);
    child.addresses[CLGEMM_BUFFER_B] = address_of(&whole->b);
    child.addresses[CLGEMM_BUFFER_C] = (struct address){NO_BUFFER, 0};
    child.addresses[CLGEMM_BUFFER_OUT] = address_of(sums);
    return clg_add_child(schedule, &child);
}

static const char *add_overlapping(struct schedule *schedule, const struct contraction *whole,
                                   const struct operand *sums, int columns, int pixels)
{
    static const char *const sources[] = {EPILOGUE_SOURCES, "overlap_add/overlap_add.cl", NULL};
    const struct device *device = schedule->device;
    const struct phases *phases = &whole->phases;
    struct overlap_arguments overlap = {.taps = (cl_int)forward_taps(phases)};
    clg_forward_axes(overlap.axes, phases);
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++)
        overlap.pixels[axis] = (cl_int)whole->window.input[axis];
    struct contraction sum = clg_finishing(whole, sums);
    sum.m = whole->window.images * phases->size[0] * phases->size[1] * phases->size[2];

    const int rounds = pixels > 1 ? MOST_ROUNDS : 1;
    int64_t strides = min64(phases->stride[0], phases->size[0]);
    int64_t runs = strides * ceil_div(phases->size[0], phases->stride[0] * pixels * rounds);
    overlap.runs = clg_divisor(runs);
    overlap.phases = clg_divisor(strides);

    struct kernel kernel;
    clg_kernel_init(&kernel, schedule);
    const char *refusal = clg_tile(&kernel.tiling, &sum, sum.m / phases->size[0] * runs,
                                   ceil_div(sum.n, columns), 0, 1);
    kernel.sources = sources;
    clg_own_arguments(&kernel, "overlap_add/arguments.h", &overlap, sizeof overlap);
    clg_spread_items(&kernel.launch, device, kernel.tiling.tiles,
                     rounds > 1 ? LONG_ITEMS : HELPER_GROUP);
    clg_define(&kernel.launch, "PIXELS", pixels);
    clg_define(&kernel.launch, "ROUNDS", rounds);
    clg_define_vectors(&kernel, &sum, columns, false);
    double taps = (double)tap_count(&whole->window) * clg_phase_share(whole);
    double used_rounds = (double)ceil_div(phases->size[0], runs * pixels);
    double cycles = device->is_cpu
                        ? 150 + used_rounds * (taps * (6 + 1.5 * pixels) + pixels * (6 + columns))
                        : (150 + taps * (50 + 3 * columns) * pixels * pixels) / 30;
    /* On a GPU, a work-item waits for each of its loads. */
    double waiting = device->is_cpu ? 0 : 600 * used_rounds * pixels * (taps + 1);
    kernel.launch.microseconds =
        fmax(cycles * kernel.tiling.tiles / device->compute_units, waiting) / device->clock_mhz +
        clg_memory_microseconds(device, (double)sum.batch * (double)sums->batch_stride[0] *
                                            type_bytes(sums->type));
    return refusal ? refusal : clg_add_kernel(schedule, &kernel, &sum);
}

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    const struct contraction *whole = &task->contraction;
    if (whole->phases.count < 2 || !whole->k)
        return "it has only transposed convolutions and data gradients with a stride";
    if (whole->n > MOST_CHANNELS || whole->phases.is_flipped)
        return "a group writes too many channels";
    if (tap_count(&whole->window) > MOST_TERMS)
        return "too many taps overlap";
    if (is_coded(&whole->a) || is_coded(&whole->b))
        return "it takes no zero points or expressions of its inputs";
    struct operand sums;
    const char *refusal = add_contributions(schedule, task, &sums);
    return refusal ? refusal
                   : add_overlapping(schedule, whole, &sums, choice->values[COLUMNS],
                                     choice->values[PIXELS]);
}

static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    (void)contraction, (void)values;
    return device->is_cpu;
}

const struct solver clg_overlap_add_solver = {
    .name = "overlap_add",
    .revision = 1,
    .parameters = {[COLUMNS] = {"columns", COMPILED, VALUES(1, 4)},
                   [PIXELS] = {"pixels", COMPILED, VALUES(1, 12), .is_optional = true}},
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .is_native = is_native,
    .solve = solve,
};
