/* What attention's solvers share: the tiles, the slices of the keys, and the launch. */
#ifndef CLG_SOLVERS_ATTENTION_H
#define CLG_SOLVERS_ATTENTION_H

#include "attention/arguments.h"
#include "problem/attention.h"
#include "solvers/estimate.h"
#include "solvers/product.h"

#define KEY_SLICES_PARAMETER                                                                       \
    [SPLIT_K] = {"split_k", SWEPT, VALUES(1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)}

struct attention_kernel {
    struct launch launch;
    struct attention_arguments arguments;
    const struct problem *problem;
    bool packs_heads;
    bool is_aligned; /* rows are whole vectors of 16 bytes, which start on such boundaries */
    int64_t matrices, tiles, slices; /* the tiles of all matrices, each in so many slices */
    /* The steps of keys that one slice of a tile takes: on average, and at most. */
    double mean_steps, most_steps;
    int64_t scratch_bytes, persistent_bytes;
    int slices_at_once; /* that a work-item loads when it combines them */
};

struct attention_tiling {
    int64_t tile_rows, step_keys, slices;
    bool packs_heads;
    int64_t cached_bytes;  /* the tiles of so much K and V run together */
    int64_t panel_columns; /* for a kernel on the matrix unit and attention/softmax.cl; else 0 */
};

/* Starts the launch with a work-group for each slice of a tile, and with the sources up to
 * attention/slices.cl. Returns why it cannot, or NULL. */
const char *clg_start_attention(struct attention_kernel *kernel, const struct schedule *schedule,
                                const struct task *task, struct attention_tiling tiling);

/* Adds the launch, which has its own sources, its geometry and its estimate without the combining
 * of slices. */
const char *clg_add_attention(struct schedule *schedule, struct attention_kernel *kernel,
                              const struct choice *choice);

/* The time that a GPU's memory needs for the tensors. */
double clg_attention_memory_microseconds(const struct device *device,
                                         const struct attention_kernel *kernel);

/* That of a GPU whose compute units each hold so many work-groups. A step of one takes `latency`
 * cycles alone, and keeps its unit busy for `cycles`. Starting and ending are like `extra_steps`.
 */
struct attention_pace {
    int64_t resident;
    double cycles, latency, extra_steps;
};
double clg_attention_microseconds(const struct device *device,
                                  const struct attention_kernel *kernel,
                                  struct attention_pace pace);

#endif
