/* Batches of transposes, through local memory. */
#include "solvers/estimate.h"
#include "solvers/solver.h"
#include "transpose/arguments.h"

static const struct preset presets[] = {{{0}, UNIVERSAL}};

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    (void)choice;
    if (task->problem->operation != OPERATION_TRANSPOSE)
        return "it only converts layouts";
    const struct transposition *job = &task->problem->transposition;
    const struct device *device = schedule->device;
    int64_t bytes = type_bytes(job->formula.type), side = device->is_cpu ? 64 : 32;
    while (side > 1 && side * (side + 1) * bytes > device->local_bytes)
        side /= 2;

    struct launch launch;
    clg_launch_init(&launch, schedule);
    launch.groups =
        saturating_mul(ceil_div(job->rows, side) * ceil_div(job->columns, side), job->count);
    launch.group_size = 1;
    while (!device->is_cpu &&
           2 * launch.group_size <= min64(device->max_group_size, side * side / 4))
        launch.group_size *= 2;
    launch.microseconds = clg_memory_microseconds(
        device, 2.0 * (double)clg_problem_bytes(task->problem, CLGEMM_BUFFER_A));
    clg_add_sources(&launch, "transpose/arguments.h", "transpose/transpose.cl");
    clg_define_element(&launch, (int)bytes);
    clg_define(&launch, "SIDE", side);
    const struct transpose_arguments arguments = {.rows = (cl_uint)job->rows,
                                                  .columns = (cl_uint)job->columns};
    clg_add_input(&launch, (struct address){CLGEMM_BUFFER_A, 0},
                  offsetof(struct transpose_arguments, from_offset));
    clg_add_output(&launch, (struct address){CLGEMM_BUFFER_OUT, 0},
                   offsetof(struct transpose_arguments, to_offset));
    clg_add_arguments(&launch, &arguments, sizeof arguments);
    return clg_add_launch(schedule, &launch);
}

const struct solver clg_transpose_solver = {
    .name = "transpose",
    .revision = 1,
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .solve = solve,
};
