#include "tuning/sharing.h"

#include "solvers/product.h"

#include <math.h>

/* So few rows are tokens or requests, whose number changes from call to call. */
enum { MOST_VARYING_ROWS = 512, MOST_HEADS = 256 };
#define VARYING_PENALTY 1.5 /* for each step down in generality */
#define CPU_PENALTY 1.12    /* for any shape, since a CPU's kernels take seconds to compile */

static bool compiles_alike(const struct choice *choice, const struct preset *preset)
{
    for (int i = FIRST_OWN_PARAMETER; i < CLG_MAX_PARAMETERS; i++)
        if (choice->solver->parameters[i].role == COMPILED &&
            choice->values[i] != preset->values[i - FIRST_OWN_PARAMETER])
            return false;
    return true;
}

enum generality clg_generality(const struct choice *choice, const struct device *device,
                               const struct task *task)
{
    const struct solver *solver = choice->solver;
    for (int i = 0; i < solver->preset_count; i++)
        if (solver->presets[i].generality && compiles_alike(choice, &solver->presets[i]))
            return !solver->is_native ||
                           solver->is_native(device, &task->contraction, choice->values)
                       ? solver->presets[i].generality
                       : SPECIAL;
    return SPECIAL;
}

/* Tokens are rows of A as it is stored, in a network's types, and with a batch of heads at most. */
static bool has_varying_rows(const struct task *task)
{
    const struct contraction *product = &task->contraction;
    return task->problem->operation == OPERATION_MATMUL && product->m <= MOST_VARYING_ROWS &&
           (product->a.k_major || task->problem->matmul.layout != CLGEMM_ROW_MAJOR) &&
           product->a.type != CLGEMM_F64 && product->batch <= MOST_HEADS;
}

bool clg_prefers_shared(const struct device *device, const struct task *task)
{
    return device->is_cpu || has_varying_rows(task);
}

double clg_compile_penalty(enum generality generality, const struct choice *choice,
                           const struct device *device, const struct task *task)
{
    /* Both take further programs. A GPU's few tiles cannot do without splitting, and there a kernel
     * that joins its slices serves with any number of them. */
    bool splits = choice->values[SPLIT_K] > 1 && device->is_cpu, transposes = choice->values[TURN];
    splits &= !choice->solver->main_loop || !choice->solver->main_loop->adds_slices;
    if (!device->is_cpu && clg_can_join(device) && choice->solver->parameters[FUSED].name &&
        !task->contraction.groups)
        splits = !choice->values[FUSED];
    if (!has_varying_rows(task))
        return device->is_cpu && (generality == SPECIAL || splits || transposes) ? CPU_PENALTY : 1;
    /* In the batches of attention n and k vary too, and with them what is aligned. */
    bool is_batch = task->contraction.batch > 1;
    int steps = (int)max64((is_batch ? UNIVERSAL : GENERAL) - (int)generality, 0);
    return pow(VARYING_PENALTY, steps + splits + (transposes && is_batch));
}
