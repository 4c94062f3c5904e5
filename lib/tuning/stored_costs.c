#include "tuning/stored_costs.h"

void clg_costs_read(struct fitted_costs *costs, json_t *root, const char *name)
{
    json_t *stored = json_object_get(root, "costs");
    if (!json_is_object(stored))
        return;
    clg_set_default_costs(costs);
    const struct cost_table *table;
    for (int row = 0; (table = clg_cost_table(row)); row++)
        for (int i = 0; i < table->count; i++) {
            json_t *json = json_object_get(json_object_get(stored, table->name), table->names[i]);
            float *cost = &costs->values[row][i];
            double factor = json_number_value(json) / *cost;
            if (factor <= CLG_COST_RANGE && factor * CLG_COST_RANGE >= 1)
                *cost = (float)json_number_value(json);
            else if (json)
                clg_log("%s: skipping the cost %s of %s, which is no number near %g", name,
                        table->names[i], table->name, *cost);
        }
}

json_t *clg_costs_json(const struct fitted_costs *costs)
{
    json_t *all = json_object();
    const struct cost_table *table;
    int failed = 0;
    for (int row = 0; (table = clg_cost_table(row)); row++) {
        json_t *own = json_object();
        for (int i = 0; i < table->count; i++)
            failed |= json_object_set_new(own, table->names[i], json_real(costs->values[row][i]));
        failed |= json_object_set_new(all, table->name, own);
    }
    if (failed)
        json_decref(all);
    return failed ? NULL : all;
}
