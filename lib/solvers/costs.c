#include "solvers/costs.h"

#include "solvers/gpu_core.h"
#include "solvers/solver.h"

#include <string.h>

const struct cost_table *clg_cost_table(int row)
{
    const struct cost_table *table = &clg_shared_costs;
    for (const struct solver *const *solver = clg_solvers; row && *solver; solver++)
        if ((*solver)->costs) {
            table = (*solver)->costs;
            row--;
        }
    return row ? NULL : table;
}

const void *clg_costs(const struct device *device, const struct cost_table *table)
{
    const struct gpu_core *core = device->costs.exist ? NULL : clg_gpu_core(device);
    if (!device->costs.exist && !core)
        return table->defaults;
    int row = table != &clg_shared_costs;
    for (const struct solver *const *solver = clg_solvers; row && (*solver)->costs != table;
         solver++)
        row += (*solver)->costs != NULL;
    return (core ? clg_costs_of_core(core) : &device->costs)->values[row];
}

void clg_set_default_costs(struct fitted_costs *costs)
{
    *costs = (struct fitted_costs){.exist = true};
    const struct cost_table *table;
    for (int row = 0; (table = clg_cost_table(row)); row++)
        memcpy(costs->values[row], table->defaults, (size_t)table->count * sizeof(float));
}
