/* What the solvers for tensor cores share. */
#ifndef CLG_TENSOR_CORES_H
#define CLG_TENSOR_CORES_H

#include "solvers/product.h"

/* It has several tiles, ragged edges and several steps. */
#define TENSOR_CORE_PROBE "matmul m=136 n=264 k=200 trans_b=1"

enum { CACHE_LINE_BYTES = 128 };

/* From this k on, the truncation within a step is no more than a sum in f32 may lose. */
enum { LEAST_K_OF_BYTE_FLOATS = 512 };

/* Whether a step's part of a row is spread over more units of the cache than it needs. */
static inline bool straddles(const struct contraction *contraction, const struct operand *operand,
                             int unit_bytes)
{
    int64_t bytes = operand->ld * type_bytes(contraction->a.type);
    return bytes > CACHE_LINE_BYTES && bytes % unit_bytes;
}

/* Returns why no repacking would let tensor cores take the inputs, or NULL. */
static inline const char *tensor_core_obstacle(const struct contraction *contraction)
{
    const bool is_permitted =
        contraction->math == CLGEMM_MATH_TF32 || contraction->math == CLGEMM_MATH_SPLIT;
    return contraction->a.type == CLGEMM_F32 && contraction->b.type == CLGEMM_F32 && !is_permitted
               ? "tensor cores take f32 only as math=tf32 or math=split"
               : NULL;
}

/* Returns why tensor cores cannot take the inputs as they are, or NULL. A kernel that `gathers`
 * needs no alignment of elements larger than bytes. */
static inline const char *tensor_core_refusal(const struct contraction *contraction, bool gathers)
{
    clgemm_type a = contraction->a.type, b = contraction->b.type;
    int bytes = type_bytes(a);
    if (a == CLGEMM_F32 && contraction->math != CLGEMM_MATH_TF32)
        return "tensor cores take f32 only as math=tf32, or as math=split with pack_a and pack_b";
    bool are_alike = a == b || (bytes == 1 && type_bytes(b) == 1 && is_integer(a) == is_integer(b));
    if (is_coded(&contraction->a) || is_coded(&contraction->b) || !are_alike)
        return "an input that must be decoded needs pack_a or pack_b";
    if (is_integer(a) && bytes > 1)
        return "tensor cores have no wide integers";
    if (!contraction->k)
        return "k is 0";
    if (!(gathers && bytes > 1) && (!clg_lines_aligned(contraction, &contraction->a, 16 / bytes) ||
                                    !clg_lines_aligned(contraction, &contraction->b, 16 / bytes)))
        return "an input whose lines are not 16-byte aligned needs pack_a or pack_b";
    if (bytes != 2 && bytes != 8 && !(contraction->a.k_major && contraction->b.k_major))
        return "an input that is neither k-major nor of 16 or 64 bits needs pack_a or pack_b";
    return NULL;
}

static inline bool has_strides(const struct window *window)
{
    return window->rank && window->stride[0] > 1;
}

static inline bool is_coded_by_block(const struct operand *weights)
{
    return weights->block_scale.spread || weights->zero.spread == CLGEMM_PER_BLOCK;
}

static inline bool has_byte_floats(const struct contraction *contraction)
{
    return type_bytes(contraction->a.type) == 1 && !is_integer(contraction->a.type);
}

/* What cl/isa/ptx.cl and the instructions' wrappers need. */
static inline void define_products(struct kernel *kernel, const struct contraction *contraction)
{
    clg_define(&kernel->launch, "INPUT_BYTES", type_bytes(contraction->a.type));
    clg_define(&kernel->launch, "BYTE_PRODUCTS", is_integer(contraction->a.type));
    clg_define(&kernel->launch, "WHOLE_NUMBERS", contraction->whole_numbers);
}

/* The most adjacent outputs, up to 16 bytes, that are an aligned vector. */
static inline int widest_vector(const struct contraction *contraction)
{
    int vector_width = 16 / (int)max64(type_bytes(contraction->out.type), 2);
    while (vector_width > 1 && !clg_whole_vectors(contraction, &contraction->out, vector_width))
        vector_width /= 2;
    return vector_width;
}

#endif
