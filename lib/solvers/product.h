/* The solvers that are one main loop over a contraction, and the steps around it:
 *
 *     [flip the filter] [repack A] [repack B] multiply [add the slices of k]
 *
 * With FUSED, the main loop's launch does the first and the last step itself. */
#ifndef CLG_PRODUCT_H
#define CLG_PRODUCT_H

#include "solvers/estimate.h"
#include "solvers/kernel.h"
#include "solvers/solver.h"

#define SPLIT_K_PARAMETER                                                                          \
    [SPLIT_K] = {"split_k", SWEPT,                                                                 \
                 VALUES(1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 40, 48, 64, 96, 128,   \
                        256, 384, 512)}
#define PACK_PARAMETERS                                                                            \
    [PACK_A] = {"pack_a", SWEPT, VALUES(0, 1)}, [PACK_B] = {"pack_b", SWEPT, VALUES(0, 1)},        \
    [FOLD] = {"fold", SWEPT, VALUES(0, 1)}
#define FUSED_PARAMETER [FUSED] = {"fused", SWEPT, VALUES(0, 1), .is_optional = true}

struct main_loop {
    /* Fills in the kernel, or returns why it cannot. */
    const char *(*configure)(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values);
    /* Whether it takes these 8-bit floats as they are. If not, or if NULL, repacking widens them.
     */
    bool (*takes_byte_floats)(const struct device *device, const struct contraction *contraction);
    /* Whether it takes a 1x1 convolution as a window, not as a plain matrix. NULL: never. */
    bool (*wants_window)(const struct contraction *contraction, const int *values);
    /* Whether it reads this data gradient's filter as it is stored, without FUSED. NULL: never. */
    bool (*reverses_filter)(const struct contraction *contraction, const int *values);
    bool adds_slices; /* itself, so that split_k needs no step around it */
};

/* The solve() of a solver that has a main loop. */
const char *clg_solve_product(struct schedule *schedule, const struct task *task,
                              const struct choice *choice);

/* The same for a main loop that has only windows, so that it also serves groups with a filter of
 * one pixel. */
const char *clg_solve_with_window(struct schedule *schedule, const struct task *task,
                                  const struct choice *choice);

static inline bool multiplies_plain_halves(const struct contraction *contraction)
{
    return type_bytes(contraction->a.type) == 2 && contraction->a.type == contraction->b.type &&
           !is_coded(&contraction->a) && !is_coded(&contraction->b);
}

/* Whether an operand with one channel in a group has those of `width` groups as one aligned vector.
 */
static inline bool has_aligned_channels(const struct operand *operand, int width)
{
    return operand->aligned && operand->ld % width == 0 && width * type_bytes(operand->type) <= 16;
}

/* Those of the choice that are COMPILED. */
void clg_define_parameters(struct launch *launch, const struct choice *choice);

/* ---- The steps around a main loop. Each points the contraction at its result ------------------
 */

const char *clg_add_flip(struct schedule *schedule, struct contraction *contraction);

/* Instead of that step, has the main loop read the filter where it is. */
const char *clg_reverse_filter(struct contraction *contraction);

/* What the choice's PACK_A, PACK_B and FOLD ask for. */
const char *clg_add_packing(struct schedule *schedule, struct contraction *contraction,
                            const struct choice *choice);

/* Makes each slice of k write plain sums to a matrix of its own. */
const char *clg_split_k(struct schedule *schedule, struct contraction *contraction, int slices);

/* Adds those matrices of `split`, and finishes `whole`, which it was before. */
const char *clg_add_reduction(struct schedule *schedule, const struct contraction *whole,
                              const struct contraction *split);

#endif
