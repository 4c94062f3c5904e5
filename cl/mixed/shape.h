#ifndef CLG_MIXED_SHAPE_H
#define CLG_MIXED_SHAPE_H

/* The values of k in a step, which is whole blocks of every format. */
enum { STEP = 256 };

/* What the scales of a run of weights multiply. */
enum scaling {
    NO_SCALES,
    SCALED_SUMS,   /* the run's sums, in f32, which is exact */
    SCALED_CODES,  /* the codes, if A's type holds that; then only a block's d is left for its sums
                    */
    SCALED_FLOATS, /* the weights in f32, which are then rounded */
    SCALED_TWICE,  /* the same in bf16, by two terms of the scale */
    SCALED_PAIRS   /* the same in A's type, if that holds the scale */
};

#endif
