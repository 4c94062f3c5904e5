/* The keys of problem text. One table drives both reading and writing. */
#ifndef CLG_KEYS_H
#define CLG_KEYS_H

#include "problem/problem.h"

/* The first word for a value is the one printed. */
struct word {
    const char *text;
    int value;
};

enum key_traits {
    OPTIONAL = 0,
    REQUIRED = 1,
    ALWAYS_PRINTED = 2,
    PER_AXIS = 4,
    TYPE = 8,
    QUOTED = 16,
    OF_WEIGHTS = 32,        /* problems that differ in it cannot share prepared weights */
    OF_FLIPPED_WEIGHTS = 64 /* the same, for the passes that flip their filter */
};

struct key {
    const char *name;
    size_t offset; /* in struct problem */
    unsigned traits;
    const struct word *words; /* for an enum */
};

/* A NULL name ends each list. */
extern const struct key clg_matmul_keys[], clg_conv_keys[], clg_transposition_keys[];
extern const struct key clg_attention_keys[];
extern const struct key clg_gemv_keys[], clg_symm_keys[], clg_syrk_keys[], clg_syr2k_keys[],
    clg_trmm_keys[];

#endif
