/* A family is one kernel template and the table that describes it. Generic code walks the table to
 * write build options, search, print, parse and generate tests. */
#ifndef CLG_FAMILY_H
#define CLG_FAMILY_H

#include "base/device.h"
#include "base/numbers.h"
#include "common/arguments.h"
#include "problem/contraction.h"

/* plan/schedule.c serves the first parameters for any family that lists them. */
enum { SPLIT_K, PACK_A, PACK_B, FOLD, TURN, FIRST_OWN_PARAMETER };
enum { CLG_MAX_PARAMETERS = 16, CLG_MAX_SOURCES = 16, CLG_MAX_DEFINES = 32 };

enum parameter_role {
    COMPILED, /* reaches the kernel as -DNAME=value, in capitals */
    RUN_TIME, /* changes only the launch */
    SWEPT     /* the same, and so tied to the shape that the cost estimate tries every value */
};

struct parameter {
    const char *name; /* NULL if the family lacks it */
    enum parameter_role role;
    const int *values; /* ascending */
    int count;
    bool is_optional; /* a stored entry may be older than it, and then has its first value */
};

#define VALUES(...)                                                                                \
    (const int[]){__VA_ARGS__}, .count = sizeof((const int[]){__VA_ARGS__}) / sizeof(int)
#define SPLIT_K_PARAMETER                                                                          \
    [SPLIT_K] = {                                                                                  \
        "split_k", SWEPT,                                                                          \
        VALUES(1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 40, 48, 64, 128, 256, 512)}
#define PACK_PARAMETERS                                                                            \
    [PACK_A] = {"pack_a", SWEPT, VALUES(0, 1)}, [PACK_B] = {"pack_b", SWEPT, VALUES(0, 1)},        \
    [FOLD] = {"fold", SWEPT, VALUES(0, 1)}

/* Values of a family's own parameters, in the table's order, that work well together. */
struct preset {
    int values[CLG_MAX_PARAMETERS - FIRST_OWN_PARAMETER];
};

/* What a family's own sources build on. */
#define COMMON_SOURCES "operand.cl", "decode.cl", "activation.cl", "epilogue.cl"

/* One kernel launch. */
struct launch {
    const char *const *sources; /* files of cl/, after those that all get; NULL ends the list */
    struct {
        const char *name;
        int64_t value;
    } defines[CLG_MAX_DEFINES];
    int define_count;
    bool sm_90a; /* the source hides instructions for lib/runtime/sm_90a.c to uncover */
    struct arguments arguments;
    int64_t groups, group_size;
    int run;         /* the epilogue's */
    bool whole_runs; /* it stores each as one vector */
    int64_t turns;   /* no fewer than all of a work-item's loops take; 0 if that is not known */
    int64_t scratch_bytes;
    bool keeps_scratch;    /* it starts as zeros, and only this family ever writes it */
    int64_t counter_bytes; /* a last parameter, which each launch finds and leaves as zeros */
    double microseconds;   /* estimated, without the cost of launching */
};

struct family {
    const char *name;
    int revision; /* raise it when stored parameters lose their meaning */
    struct parameter parameters[CLG_MAX_PARAMETERS];
    const struct preset *presets;
    int preset_count;
    /* A bf16 matmul that must come out right on a driver before the family is used; or NULL. */
    const char *probe;
    const struct family *trusted_with; /* whose probe has the same instructions; or NULL */
    /* Whether it takes these 8-bit floats as they are. If not, or if NULL, repacking widens them.
     */
    bool (*takes_byte_floats)(const struct contraction *contraction);
    /* Fills in `launch`, or returns why it cannot. A pure function; `values` are allowed ones. */
    const char *(*configure)(struct launch *launch, const struct device *device,
                             const struct contraction *contraction, const int *values);
};

/* NULL ends the list. */
extern const struct family *const clg_families[];
extern const struct family clg_direct_family; /* serves whatever the device can do at all */

/* The one refusal that a larger split_k can lift. */
extern const char clg_needs_slices[];

void clg_define(struct launch *launch, const char *name, int64_t value);

/* Sets the epilogue's run. If the family `aligns`, it uses aligned vectors where the output allows.
 */
void clg_define_run(struct launch *launch, const struct contraction *contraction, int width,
                    bool aligns);

struct divisor clg_divisor(int64_t value);

/* Fills in the tiling, with one work-group for each tile, or returns why it cannot. */
const char *clg_tile(struct launch *launch, const struct contraction *contraction, int64_t tiles_m,
                     int64_t tiles_n, int64_t steps, int64_t band);

/* After clg_tile(): one work-item for each tile instead. */
void clg_tile_per_item(struct launch *launch, int64_t group_size);

/* The estimated time to move so many bytes through main memory. */
double clg_memory_microseconds(const struct device *device, double bytes);

/* The estimated time of a kernel whose busiest compute unit computes for so many cycles. */
double clg_kernel_microseconds(const struct device *device, const struct contraction *contraction,
                               double cycles);

/* The same, if it would take `working` cycles with all waits hidden, and `waiting` with no contest
 * for the compute unit. The GPU families' constants are fitted to timings of an H100. */
double clg_gpu_microseconds(const struct device *device, const struct contraction *contraction,
                            double working, double waiting);

/* Of a CPU's core. Wide vectors come with 32, and so do Arm's. */
static inline int vector_registers(const struct device *device)
{
    return device->vector_bytes == 32 ? 16 : 32;
}

#endif
