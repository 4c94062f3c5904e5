/* A solver is one way to compute a problem, with the table of its parameters. Generic code walks
 * the table to search, print, parse and generate tests. Users know solvers as kernel families. */
#ifndef CLG_SOLVER_H
#define CLG_SOLVER_H

#include "problem/contraction.h"
#include "solvers/step.h"

/* product.c serves the first parameters for any solver that lists them. */
enum { SPLIT_K, PACK_A, PACK_B, FOLD, TURN, FUSED, FIRST_OWN_PARAMETER };
enum { CLG_MAX_PARAMETERS = 16 };

enum parameter_role {
    COMPILED, /* reaches the kernel as -DNAME=value, in capitals */
    RUN_TIME, /* changes only the launch */
    SWEPT     /* the same, and so tied to the shape that the cost estimate tries every value */
};

struct parameter {
    const char *name; /* NULL if the solver lacks it */
    enum parameter_role role;
    const int *values; /* ascending */
    int count;
    bool is_optional; /* a stored entry may be older than it, and then has its first value */
};

#define VALUES(...)                                                                                \
    (const int[]){__VA_ARGS__}, .count = sizeof((const int[]){__VA_ARGS__}) / sizeof(int)

/* How many shapes a kernel is good for. The lookup keeps to the few general ones where it can. */
enum generality { SPECIAL, GENERAL, UNIVERSAL };

/* Values of a solver's own parameters, in the table's order, that work well together. */
struct preset {
    int values[CLG_MAX_PARAMETERS - FIRST_OWN_PARAMETER];
    enum generality generality;
};

struct choice {
    const struct solver *solver;
    int values[CLG_MAX_PARAMETERS]; /* 0 for parameters that the solver lacks */
};

/* A problem as solvers get it. The problem must outlive it. */
struct task {
    const struct problem *problem;
    struct contraction contraction; /* with constant weights where they are once prepared */
};

struct cost_table;
struct main_loop;

struct solver {
    const char *name;
    int revision; /* raise it when stored parameters lose their meaning */
    struct parameter parameters[CLG_MAX_PARAMETERS];
    const struct preset *presets;
    int preset_count;
    /* Why no values of its parameters could serve, or NULL. Optional: it spares a lookup the
     * sweeps. */
    const char *(*obstacle)(const struct device *device, const struct contraction *contraction);
    /* Whether such a kernel is meant for this kind of device and problem; NULL if all are. */
    bool (*is_native)(const struct device *device, const struct contraction *contraction,
                      const int *values);
    /* A bf16 matmul that must come out right on a driver before the solver is used; or NULL. */
    const char *probe;
    bool probes_matrix_unit;           /* in each of its types, when a schedule first has that */
    const struct solver *trusted_with; /* whose probe has the same instructions; or NULL */
    const struct solver *trusted_on_sm_90_with; /* instead, if it has other instructions there */
    bool is_last_resort;   /* it serves whatever the device can do at all, empty outputs too */
    bool is_for_attention; /* and for nothing else */
    /* Adds its steps, or returns why it cannot. A pure function; the values are allowed ones, and
     * the output is not empty. */
    const char *(*solve)(struct schedule *schedule, const struct task *task,
                         const struct choice *choice);
    const struct cost_table *costs;    /* of its estimate on GPUs; or NULL */
    const struct main_loop *main_loop; /* for clg_solve_product() */
};

/* NULL ends the list. */
extern const struct solver *const clg_solvers[];

/* The one refusal that a larger split_k can lift. */
extern const char clg_needs_slices[];

void clg_task_init(struct task *task, const struct device *device, const struct problem *problem);

/* A reason for which clg_solve() refuses all of the solver's choices, or NULL. */
const char *clg_obstacle(const struct solver *solver, const struct device *device,
                         const struct task *task);

/* Adds the steps of the choice's solver. */
const char *clg_solve(struct schedule *schedule, const struct task *task,
                      const struct choice *choice);

/* For clg_solve(): a routine of BLAS as child products, which the choice's main loop computes. */
const char *clg_solve_blas(struct schedule *schedule, const struct task *task,
                           const struct choice *choice);

/* The solver's bit in a set of them. */
unsigned clg_solver_bit(const struct solver *solver);

#endif
