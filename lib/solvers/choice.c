#include "solvers/choice.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

clgemm_status clg_choice_start(struct choice *choice, const char *solver)
{
    for (const struct solver *const *each = clg_solvers; *each; each++)
        if (strcmp((*each)->name, solver) == 0) {
            choice->solver = *each;
            for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
                choice->values[i] = (*each)->parameters[i].name ? ANY_VALUE : 0;
            return CLGEMM_SUCCESS;
        }
    char known[CLGEMM_MAX_TEXT] = "";
    for (const struct solver *const *each = clg_solvers; *each; each++)
        clg_append(known, sizeof known, " %s", (*each)->name);
    return clg_fail(CLGEMM_INVALID, "unknown family \"%.64s\"; use one of%s", solver, known);
}

static clgemm_status set_value(int *to, const struct parameter *parameter, int64_t value)
{
    for (int i = 0; i < parameter->count; i++)
        if (parameter->values[i] == value) {
            *to = parameter->values[i];
            return CLGEMM_SUCCESS;
        }
    char known[256] = "";
    for (int i = 0; i < parameter->count; i++)
        clg_append(known, sizeof known, " %d", parameter->values[i]);
    return clg_fail(CLGEMM_INVALID, "%s is %" PRId64 "; use one of%s", parameter->name, value,
                    known);
}

clgemm_status clg_choice_set(struct choice *choice, const char *name, int64_t value)
{
    const struct parameter *parameters = choice->solver->parameters;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (parameters[i].name && strcmp(parameters[i].name, name) == 0)
            return set_value(&choice->values[i], &parameters[i], value);
    char known[256] = "";
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (parameters[i].name)
            clg_append(known, sizeof known, " %s", parameters[i].name);
    return clg_fail(CLGEMM_INVALID, "unknown parameter \"%.64s\"; %s takes%s", name,
                    choice->solver->name, known);
}

clgemm_status clg_choice_parse(struct choice *choice, const char *text)
{
    struct line line;
    CLG_TRY(clg_line_split(&line, text));
    CLG_TRY(clg_choice_start(choice, line.word));
    for (int i = 0; i < line.count; i++) {
        const char *end = line.pairs[i].value;
        int64_t value;
        if (!clg_read_number(&end, &value) || *end)
            return clg_fail(CLGEMM_INVALID, "%s=%s: expected a whole number", line.pairs[i].key,
                            line.pairs[i].value);
        CLG_TRY(clg_choice_set(choice, line.pairs[i].key, value));
    }
    return CLGEMM_SUCCESS;
}

void clg_choice_print(const struct choice *choice, char text[CLGEMM_MAX_TEXT])
{
    snprintf(text, CLGEMM_MAX_TEXT, "%s", choice->solver->name);
    /* The solver's own parameters say most, so they go first. */
    for (int place = 0; place < CLG_MAX_PARAMETERS; place++) {
        int i = (place + FIRST_OWN_PARAMETER) % CLG_MAX_PARAMETERS;
        if (choice->solver->parameters[i].name && choice->values[i] != ANY_VALUE)
            clg_append(text, CLGEMM_MAX_TEXT, " %s=%d", choice->solver->parameters[i].name,
                       choice->values[i]);
    }
}

struct choice clg_choice_preset(const struct solver *solver, int index)
{
    struct choice choice = {.solver = solver};
    memcpy(choice.values + FIRST_OWN_PARAMETER, solver->presets[index].values,
           sizeof solver->presets->values);
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (solver->parameters[i].role == SWEPT)
            choice.values[i] = solver->parameters[i].values[0];
    return choice;
}

bool clg_choice_equal(const struct choice *a, const struct choice *b)
{
    return a->solver == b->solver && memcmp(a->values, b->values, sizeof a->values) == 0;
}

bool clg_choice_restrict(struct choice *choice, const struct choice *filter)
{
    if (filter->solver != choice->solver)
        return !filter->solver;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (filter->values[i] != ANY_VALUE)
            choice->values[i] = filter->values[i];
    return true;
}
