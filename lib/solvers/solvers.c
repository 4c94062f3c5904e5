/* The list of solvers. Where estimates tie, the earlier one wins. */
#include "solvers/weights.h"

#define EACH_SOLVER(apply)                                                                         \
    apply(hopper) apply(mma) apply(skinny) apply(mixed) apply(patch) apply(patch_gradient)         \
        apply(tiled) apply(gemv) apply(stencil) apply(strip_gradient) apply(depthwise) apply(amx)  \
            apply(avx512_bf16) apply(int8) apply(cpu) apply(depthwise_gradient) apply(winograd)    \
                apply(merged_groups) apply(overlap_add) apply(substitution) apply(transpose)       \
                    apply(direct) apply(attention_hopper) apply(attention_mma)                     \
                        apply(attention_cpu) apply(attention_tiled)

#define DECLARATION(name) extern const struct solver clg_##name##_solver;
#define ADDRESS(name) &clg_##name##_solver,

EACH_SOLVER(DECLARATION)
const struct solver *const clg_solvers[] = {EACH_SOLVER(ADDRESS) NULL};

const char clg_needs_slices[] = "k is too long for one launch of this kernel on this driver";

void clg_task_init(struct task *task, const struct device *device, const struct problem *problem)
{
    task->problem = problem;
    clg_lower(&task->contraction, problem);
    if (clg_has_constant_b(problem))
        clg_use_prepared_weights(&task->contraction, device, problem);
}

unsigned clg_solver_bit(const struct solver *solver)
{
    unsigned bit = 1;
    for (const struct solver *const *each = clg_solvers; *each && *each != solver; each++)
        bit <<= 1;
    return bit;
}

const char *clg_obstacle(const struct solver *solver, const struct device *device,
                         const struct task *task)
{
    if (is_empty(&task->contraction))
        return solver->is_last_resort ? NULL : "the output is empty";
    if (solver->is_for_attention != task->contraction.is_attention)
        return task->contraction.is_attention ? "it has no attention" : "it has only attention";
    return solver->obstacle ? solver->obstacle(device, &task->contraction) : NULL;
}

const char *clg_solve(struct schedule *schedule, const struct task *task,
                      const struct choice *choice)
{
    const char *obstacle = clg_obstacle(choice->solver, schedule->device, task);
    if (obstacle || is_empty(&task->contraction))
        return obstacle;
    schedule->solvers |= clg_solver_bit(choice->solver);
    if (task->problem->operation == OPERATION_BLAS && choice->solver->main_loop)
        return clg_solve_blas(schedule, task, choice);
    return choice->solver->solve(schedule, task, choice);
}
