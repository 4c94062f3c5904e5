/* The constants of the estimates for GPUs. A solver lists them by name, each with a default, and
 * clgemm-tune --fit replaces those for one device. All are above 0. For other makes of GPU,
 * gpu_core.c converts the defaults by their names. */
#ifndef CLG_COSTS_H
#define CLG_COSTS_H

#include "base/device.h"

struct cost_table {
    const char *name;
    const char *const *names;
    const void *defaults; /* a struct of `count` floats */
    int count;
};

/* From a list of apply(name, default), defines `struct costs` and the table clg_FAMILY_costs. */
#define DEFINE_COSTS(family, EACH)                                                                 \
    struct costs {                                                                                 \
        EACH(COST_MEMBER)                                                                          \
    };                                                                                             \
    _Static_assert(sizeof(struct costs) <= CLG_MAX_COSTS * sizeof(float), "too many costs");       \
    const struct cost_table clg_##family##_costs = {                                               \
        #family, (const char *const[]){EACH(COST_NAME)},                                           \
        &(const struct costs){EACH(COST_DEFAULT)}, sizeof(struct costs) / sizeof(float)}
#define COST_MEMBER(name, value) float name;
#define COST_NAME(name, value) #name,
#define COST_DEFAULT(name, value) (float)(value),

/* Those of a launch and of the steps that solvers share. */
extern const struct cost_table clg_shared_costs;

/* The table for a row of struct fitted_costs: the shared one, then the solvers'. NULL past them. */
const struct cost_table *clg_cost_table(int row);

/* The device's values, as the table's struct. */
const void *clg_costs(const struct device *device, const struct cost_table *table);

void clg_set_default_costs(struct fitted_costs *costs);

#endif
