/* What the mma and hopper families both ask of their inputs. */
#ifndef CLG_TENSOR_CORES_H
#define CLG_TENSOR_CORES_H

#include "families/family.h"

/* It has several tiles, ragged edges and several steps. */
#define TENSOR_CORE_PROBE "matmul m=136 n=264 k=200 trans_b=1"

/* Returns why tensor cores cannot take the inputs as they are, or NULL. */
static inline const char *tensor_core_refusal(const struct contraction *contraction)
{
    int bytes = type_bytes(contraction->a.type);
    if (contraction->a.type == CLGEMM_F32 && contraction->math != CLGEMM_MATH_TF32)
        return "tensor cores take f32 only as math=tf32, or as math=split with pack_a and pack_b";
    if (is_coded(&contraction->a) || is_coded(&contraction->b) ||
        contraction->a.type != contraction->b.type || bytes == 1)
        return "an input that must be decoded needs pack_a or pack_b";
    if (is_integer(contraction->a.type))
        return "tensor cores have no wide integers";
    if (!contraction->k)
        return "k is 0";
    if (!clg_lines_aligned(contraction, &contraction->a, 16 / bytes) ||
        !clg_lines_aligned(contraction, &contraction->b, 16 / bytes))
        return "an input whose lines are not 16-byte aligned needs pack_a or pack_b";
    if (bytes > 2 && !(contraction->a.k_major && contraction->b.k_major))
        return "an f32 or f64 input that is not k-major needs pack_a or pack_b";
    return NULL;
}

#endif
