/* The main loop for CPUs, which the families cpu, amx and avx512_bf16 share: work-groups of one,
 * packed panels and cache blocking. They differ in its micro-kernel. */
#ifndef CLG_CPU_LOOP_H
#define CLG_CPU_LOOP_H

#include "solvers/product.h"

enum { FEW_WORKERS = 4 };
enum { SWEPT_PIXELS = 32 }; /* at a time, in a filter gradient; more than any other sweep's rows */

enum loop { PANELS, DOT_PRODUCTS, SWEEPS };

/* What multiplies. The later ones take A and B as they are stored. */
enum micro_kernel { ANY_VECTORS, BF16_VECTORS, AMX_TILES };

/* A family's parameters. */
struct cpu_design {
    enum loop loop;
    enum micro_kernel micro_kernel;
    bool packs_b;
    int vector_bytes, rows, vectors; /* of a register tile */
    int block_k, strip_k;            /* words; the second is what AMX stages of a strip at once */
    int block_kib, split_m;
    bool shares; /* what several workers would pack */
};

/* What follows from them. */
struct cpu_shape {
    int bytes, lanes, columns; /* of an accumulator; of a vector; of a register tile */
    int terms, k_step;         /* the values of k in a word, and in the least part of a block */
    int short_rows, narrow_vectors, trimmed_vectors, group_rows;
    bool stages_a, gathers_a, packs_b, streams_b, interleaves;
    bool shares_a, shares_b;
    int64_t strips, panels; /* register tiles down and across a matrix */
    int64_t workers;
    int64_t tiles_m, tiles_n; /* the parts that workers take */
    int64_t slice_k, depth, blocks;
    int64_t tiles; /* of all matrices and slices */
    int pieces;    /* of a tile */
};

/* The parameters that every family has, of which it names the places. */
#define CPU_LOOP_PARAMETERS                                                                        \
    SPLIT_K_PARAMETER, [TURN] = {"turn", SWEPT, VALUES(0, 1), .is_optional = true},                \
                       [BLOCK_K] = {"block_k", RUN_TIME,                                           \
                                    VALUES(32, 64, 128, 192, 256, 384, 512, 768, 1024, 2048,       \
                                           4096)},                                                 \
                       [BLOCK_KIB] = {"block_kib", RUN_TIME,                                       \
                                      VALUES(16, 32, 64, 128, 256, 384, 512, 768, 1024)},          \
                       [SPLIT_M] = {"split_m", SWEPT, VALUES(1, 2, 3, 4, 6, 8, 12, 16, 32, 64)},   \
                       [SHARE] = {"share", SWEPT, VALUES(0, 1), .is_optional = true}

/* As a main loop's configure(). The family defines VECTOR_BYTES, ROWS and VECTORS. */
const char *clg_configure_cpu_loop(struct kernel *kernel, const struct device *device,
                                   const struct contraction *contraction,
                                   const struct cpu_design *design);

double clg_cpu_microseconds(const struct device *device, const struct contraction *contraction,
                            const struct cpu_design *design, const struct cpu_shape *shape);

/* A window costs a strip only a few divisions. With one, the 1x1 layers of a network run the
 * program of its other layers, which saves seconds of compiling. */
bool clg_cpu_wants_window(const struct contraction *contraction);

/* A is staged a vector's worth of rows at a time, since they may need transposing. */
static inline bool stages_squares(const struct contraction *contraction)
{
    return !contraction->a.k_major || (contraction->a.structured && contraction->a.form == REAL);
}

/* It packs a filter tap by tap, so a tap must be whole words. */
static inline bool packs_stored_filter(const struct contraction *contraction)
{
    return !is_coded(&contraction->b) &&
           contraction->window.channels * type_bytes(contraction->b.type) % 4 == 0;
}

/* Prepared weights that ANY_VECTORS can take as they are. */
static inline bool is_packed_already(const struct contraction *contraction)
{
    const struct operand *b = &contraction->b;
    return b->in_panels && b->type == sum_type(contraction) && !is_coded(b);
}

#endif
