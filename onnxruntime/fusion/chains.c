#include "fusion/fusion.h"

enum { MOST_CHAINED = 24 };

static bool may_join(const struct value *map, const struct value *last)
{
    return map->kind == MAP && last->kind == MAP && !map->is_output &&
           last->chain_length < MOST_CHAINED &&
           last->chain_reads + map->input_count - 1 < MOST_OPERANDS &&
           (!is_costly(map->function) || element_count(map->shape) == element_count(last->shape));
}

/* Users come later, so by a value's turn `chain` is that of all its users, or itself if they
 * differ. */
void find_chains(struct trace *trace)
{
    for (struct value *value = trace->last; value; value = value->earlier) {
        if (!value->uses)
            continue;
        if (!value->chain || value->chain == value || !may_join(value, value->chain))
            value->chain = value;
        struct value *last = value->chain;
        last->chain_length++;
        last->chain_reads += value->input_count - (last != value);
        for (int i = 0; i < value->input_count; i++) {
            struct value *input = value->inputs[i];
            if (input)
                input->chain = !input->chain || input->chain == last ? last : input;
        }
    }
}
