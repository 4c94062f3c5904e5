/* Elements of any real type, on the host. A complex array is read as its parts. */
#ifndef CLG_ELEMENT_H
#define CLG_ELEMENT_H

#include "problem/problem.h"

double element_get(const void *array, clgemm_type type, int64_t index);

/* Rounds as element_round() does. Not for packed types. */
void element_set(void *array, clgemm_type type, int64_t index, double value);

/* The nearest value of the type, even on a tie. 8-bit types saturate, and i32 wraps. */
double element_round(clgemm_type type, double value);

/* The distance from `value` to the next value of a floating type, away from zero. */
double element_spacing(clgemm_type type, double value);

/* Fills `count` elements from `first` on, which for a packed type starts a byte or a block. `small`
 * values are few enough bits that sums of their products are exact. */
void elements_draw(void *array, clgemm_type type, int64_t first, int64_t count, bool small,
                   uint64_t *random);

#endif
