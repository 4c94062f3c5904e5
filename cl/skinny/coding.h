#ifndef CLG_SKINNY_CODING_H
#define CLG_SKINNY_CODING_H

/* How weights become pairs of A's type. Those from Q4_0 on are nibbles. */
enum coding { AS_A, THROUGH_FLOATS, Q8_0, Q4_0, U4, I4, E2M1 };

/* The values of k in a step, and in each of its parts. */
enum { STEP = 128, PARTS = 4, PART = 32 };

#endif
