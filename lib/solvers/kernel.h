/* A launch whose kernel has the signature of cl/common/kernel.cl. It reads and writes what a
 * contraction describes. */
#ifndef CLG_KERNEL_H
#define CLG_KERNEL_H

#include "solvers/tiling.h"

/* What a kernel's own sources build on, to read operands and to write the output. */
#define OPERAND_SOURCES "common/operand.cl", "common/structure.cl", "common/decode.cl"
#define EPILOGUE_SOURCES "common/activation.cl", "common/epilogue.cl"
#define COMMON_SOURCES OPERAND_SOURCES, EPILOGUE_SOURCES

/* A tile whose slices a launch adds itself. */
struct join_tile {
    int64_t rows, columns;
    int64_t resident; /* how many a compute unit works on at once */
};

/* Slices wait in vain if fewer are resident than was thought, and the assembler takes up to so many
 * times the registers that a kernel needs. */
#define SPARE_REGISTERS 1.3

struct kernel {
    const char *const *sources; /* files of cl/; NULL ends the list */
    struct tiling tiling;
    struct join_arguments join;
    struct join_tile join_tile;
    struct tile_size tile; /* set before clg_tile_kernel(), it lets tiles follow triangles */
    int vector_width;      /* the epilogue's */
    bool whole_vectors;    /* they are aligned, and no edge cuts one */
    int64_t iterations; /* no fewer than all of a work-item's loops take; 0 if that is not known */
    int64_t scratch_bytes, persistent_bytes;
    struct launch launch;
};

void clg_kernel_init(struct kernel *kernel, const struct schedule *schedule);

/* Gives it arguments of its own. `header`, a file of cl/, defines OWN_ARGUMENTS as their member. */
void clg_own_arguments(struct kernel *kernel, const char *header, const void *arguments,
                       size_t bytes);

/* clg_tile(), with one work-group for each tile. */
const char *clg_tile_kernel(struct kernel *kernel, const struct contraction *contraction,
                            int64_t tiles_m, int64_t tiles_n, int64_t steps, int64_t band);

/* OpenCL 1.2 has no fence between work-groups, so a join needs a device whose own is known. */
bool clg_can_join(const struct device *device);

/* After clg_tile_kernel(), for a kernel that is built on cl/common/join.cl: splits tiles into the
 * contraction's joined_slices, if it has any. */
const char *clg_join_slices(struct kernel *kernel, const struct device *device,
                            const struct contraction *contraction, struct join_tile tile);

/* Sets the width of the epilogue's vectors. If the kernel `aligns`, they are aligned where the
 * output allows.
 */
void clg_define_vectors(struct kernel *kernel, const struct contraction *contraction, int width,
                        bool aligns);

/* Adds the options, arguments and buffers that follow from what it reads and writes, and lists it.
 */
const char *clg_add_kernel(struct schedule *schedule, struct kernel *kernel,
                           const struct contraction *contraction);

/* `whole` as a kernel sees it that finishes it from the plain sums in `sums`. */
struct contraction clg_finishing(const struct contraction *whole, const struct operand *sums);

/* ---- For clg_add_kernel() -------------------------------------------------------------------- */

/* What the kernel's pointers into A and B step by, and how many steps `count` elements are. */
clgemm_type clg_input_type(const struct contraction *contraction);
int64_t clg_input_units(const struct contraction *contraction, clgemm_type type, int64_t count);

/* Once the main loop's time is estimated. */
void clg_finish_join(struct kernel *kernel, const struct device *device,
                     const struct contraction *contraction);

void clg_aux_slots(struct aux slots[AUX_SLOTS], const struct contraction *contraction);

void clg_add_kernel_arguments(struct kernel *kernel, const struct contraction *contraction,
                              struct address scratch);
void clg_add_kernel_options(struct kernel *kernel, const struct device *device,
                            const struct contraction *contraction);

#endif
