/* The filter gradient of narrow groups as that of fewer, wider ones, whose diagonal blocks are the
 * result. That multiplies more, but in whole vectors and from whole cache lines. The other passes
 * cannot do the same: their filter would have zeros, through which a NaN would reach other groups.
 */
#include "merged_groups/arguments.h"
#include "solvers/estimate.h"
#include "solvers/kernel.h"
#include "solvers/solver.h"

enum { CHANNELS = FIRST_OWN_PARAMETER };
enum { MOST_MERGED_BYTES = 64 << 20 };

static const struct preset presets[] = {/* channels */ {{16}, GENERAL}, {{32}, GENERAL}};

/* The most groups that divide them all, and are no wider than `channels` together. */
static int64_t groups_to_merge(const struct contraction *whole, int channels)
{
    int64_t merged = channels / max64(whole->window.channels, 1);
    while (merged > 1 && whole->batch % merged)
        merged--;
    return merged;
}

static const char *add_merged(struct schedule *schedule, const struct task *task, int64_t merged,
                              struct operand *sums)
{
    const struct contraction *whole = &task->contraction;
    clgemm_conv conv = task->problem->conv;
    conv.groups /= merged;
    conv.out_type = conv.c_type = conv.bias_type = sum_type(whole);
    struct child child = {.scalars.alpha = {clg_scalar_bits(1, conv.out_type)}};
    if (clg_problem_from_conv(&child.problem, &conv) ||
        clg_problem_bytes(&child.problem, CLGEMM_BUFFER_OUT) > MOST_MERGED_BYTES)
        return "the merged gradient is too large for the workspace";
    *sums = (struct operand){.type = conv.out_type, .ld = whole->n * merged};
    move_to_workspace(schedule, sums, clg_problem_bytes(&child.problem, CLGEMM_BUFFER_OUT));
    child.addresses[CLGEMM_BUFFER_A] = address_of(&whole->a);
    child.addresses[CLGEMM_BUFFER_B] = address_of(&whole->b);
    child.addresses[CLGEMM_BUFFER_C] = (struct address){NO_BUFFER, 0};
    child.addresses[CLGEMM_BUFFER_OUT] = address_of(sums);
    return clg_add_child(schedule, &child);
}

static const char *add_diagonal(struct schedule *schedule, const struct contraction *whole,
                                int64_t merged, const struct operand *sums)
{
    static const char *const sources[] = {EPILOGUE_SOURCES, "merged_groups/diagonal.cl", NULL};
    const struct device *device = schedule->device;
    const struct merging merging = {clg_divisor(merged), clg_divisor(whole->window.channels)};
    const struct contraction sum = clg_finishing(whole, sums);
    struct kernel kernel;
    clg_kernel_init(&kernel, schedule);
    const char *refusal = clg_tile(&kernel.tiling, &sum, sum.m, sum.n, 0, 1);
    kernel.sources = sources;
    clg_own_arguments(&kernel, "merged_groups/arguments.h", &merging, sizeof merging);
    clg_spread_items(&kernel.launch, device, kernel.tiling.tiles, HELPER_GROUP);
    clg_define_vectors(&kernel, &sum, 1, false);
    kernel.launch.microseconds = clg_memory_microseconds(device, 128.0 * kernel.tiling.tiles);
    return refusal ? refusal : clg_add_kernel(schedule, &kernel, &sum);
}

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    enum { WIDEST_GROUP = 8 }; /* wider ones gain nothing */
    const struct contraction *whole = &task->contraction;
    if (!whole->window.on_b || !whole->k || whole->window.channels > WIDEST_GROUP)
        return "it has only filter gradients with up to 8 input channels in a group";
    int64_t merged = groups_to_merge(whole, choice->values[CHANNELS]);
    if (merged < 2)
        return "the groups do not merge evenly";
    struct operand sums;
    const char *refusal = add_merged(schedule, task, merged, &sums);
    return refusal ? refusal : add_diagonal(schedule, whole, merged, &sums);
}

const struct solver clg_merged_groups_solver = {
    .name = "merged_groups",
    .revision = 1,
    .parameters = {[CHANNELS] = {"channels", RUN_TIME, VALUES(16, 32, 64)}},
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .solve = solve,
};
