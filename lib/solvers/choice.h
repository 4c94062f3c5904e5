/* A solver with values for its parameters, written as "tiled tile_m=128 tile_n=64 ...". */
#ifndef CLG_CHOICE_H
#define CLG_CHOICE_H

#include "solvers/solver.h"

/* A choice that has such values, or no solver, is a filter: it stands for all that match it. */
enum { ANY_VALUE = -1 };

/* Starts a filter for the solver of that name. */
clgemm_status clg_choice_start(struct choice *choice, const char *solver);

/* Refuses a name or a value that is not in the solver's table. */
clgemm_status clg_choice_set(struct choice *choice, const char *name, int64_t value);

/* Parameters that the text leaves out become ANY_VALUE. */
clgemm_status clg_choice_parse(struct choice *choice, const char *text);
void clg_choice_print(const struct choice *choice, char text[CLGEMM_MAX_TEXT]);

/* The solver's preset number `index`, with the first value of each swept parameter. */
struct choice clg_choice_preset(const struct solver *solver, int index);

bool clg_choice_equal(const struct choice *a, const struct choice *b);

/* Gives `choice` the values that `filter` fixes. False if the filter is for another solver. */
bool clg_choice_restrict(struct choice *choice, const struct choice *filter);

#endif
