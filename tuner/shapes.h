/* Seeded problems of the kinds that programs have, to fit the cost estimates to. */
#ifndef TUNER_SHAPES_H
#define TUNER_SHAPES_H

#include "tooling.h"

/* Writes the text of problem number `number`. The kinds take turns. */
void draw_shape(char text[CLGEMM_MAX_TEXT], int number, uint64_t *random);

#endif
