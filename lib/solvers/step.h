/* What a solver lists: kernel launches and child problems, in the order in which they run. A child
 * is solved on the spot, so a finished schedule is a flat list of launches. */
#ifndef CLG_STEP_H
#define CLG_STEP_H

#include "common/shared.h"
#include "solvers/variant.h"

/* Besides those of clgemm_buffer. The persistent buffer starts as zeros and keeps what launches
 * write, from one plan to the next; a solver says what it leaves there. */
enum { PERSISTENT_BUFFER = CLG_BUFFERS, NO_BUFFER, PLAN_BUFFERS };

/* Where a tensor starts: so many bytes after the caller's offset into that buffer. */
struct address {
    int buffer;
    int64_t offset;
};

/* One of a kernel's buffers. The tensor's offset goes into the cl_long that is `offset_at` bytes
 * into the arguments, unless that is NO_OFFSET. */
#define NO_OFFSET SIZE_MAX
struct binding {
    struct address address;
    size_t offset_at;
    bool is_written;
};

enum { CLG_MAX_BINDINGS = 16, CLG_MAX_ARGUMENT_BYTES = 1280 };

/* How a step's alpha and beta follow from the caller's. With all zeros, they are the caller's. */
struct scalar_rule {
    cl_ulong fixed_alpha, fixed_beta; /* the bits of a real number, unless they are 0 */
    cl_ulong imaginary_sign;          /* the bit of alpha's imaginary part to flip */
    bool beta_is_alpha;               /* the caller's */
};

struct scalars clg_apply_rule(const struct scalar_rule *rule, struct scalars callers);

/* A kernel's parameters are its buffers, and then one struct of arguments. With arguments of all
 * zeros, a kernel for CPUs touches no buffer. */
struct launch {
    int64_t groups, group_size, local_bytes;
    double microseconds;   /* estimated, without the cost of launching */
    uint64_t unit_types;   /* a bit for the clgemm_type that it gives to the matrix unit */
    bool needs_tile_state; /* the operating system must let the process use AMX */

    /* The lookup estimates thousands of launches. For those the rest is not even cleared, and the
     * functions that would fill it in do nothing. */
    bool is_described;
    struct variant variant;
    struct binding bindings[CLG_MAX_BINDINGS];
    int binding_count;
    _Alignas(cl_ulong) unsigned char arguments[CLG_MAX_ARGUMENT_BYTES];
    size_t argument_bytes;
    /* Puts the caller's numbers into a copy of the arguments; or NULL. Where A and B must not be
     * read, only launches that write the output run, and they are told so here. */
    void (*set_scalars)(void *arguments, const struct scalars *scalars, bool reads_inputs);
    size_t scalars_at; /* where in the arguments set_scalars() is pointed */
    struct scalar_rule rule;
};

struct schedule {
    const struct device *device;
    struct launch *launches; /* NULL if they are only counted and estimated */
    int count;
    int64_t workspace_bytes, persistent_bytes;
    int64_t workspace_in_use; /* what a child has taken is free again after it */
    double microseconds;
    double idle_microseconds; /* the most of those that a larger split_k could save */
    bool may_not_build;       /* a kernel leaves the compiler no local memory of its own */
    unsigned solvers;         /* a bit for each of clg_solvers that took part */
    uint64_t unit_types;      /* of all its launches */

    /* Chooses a solver for a child problem, and lets it add its steps. */
    const char *(*solve_child)(struct schedule *schedule, const struct problem *problem);
    const void *planner; /* for solve_child() */
};

/* A problem of its own, which is looked up and tuned like any other. */
struct child {
    struct problem problem;
    struct address addresses[CLG_BUFFERS]; /* of its buffers, by clgemm_buffer */
    struct scalars scalars;
    const struct scalar_rule
        *rule; /* unless it is NULL, the caller's scalars go through it instead */
    /* Unless it is NULL, it takes the place of the lookup, and gets `context`. */
    const char *(*solve)(struct schedule *schedule, const struct problem *problem,
                         const void *context);
    const void *context;
};

/* Functions that return text return why the solver must decline, or NULL. */

/* ---- Steps ----------------------------------------------------------------------------------- */

const char *clg_add_launch(struct schedule *schedule, const struct launch *launch);
const char *clg_add_child(struct schedule *schedule, const struct child *child);

/* The next free bytes of the workspace. */
struct address clg_take_workspace(struct schedule *schedule, int64_t bytes);

/* Checks what only the whole list shows, and completes the estimate. */
const char *clg_finish_schedule(struct schedule *schedule);

/* The longest of its described launches, of which it must have one. */
const struct launch *clg_main_launch(const struct schedule *schedule);

/* Starts a schedule again whose steps have been counted, with room to describe its launches. The
 * caller frees `launches`. */
clgemm_status clg_restart_described(struct schedule *schedule);

/* ---- A launch -------------------------------------------------------------------------------- */

/* Every program starts with the shared header, the types and the order of tiles. */
void clg_launch_init(struct launch *launch, const struct schedule *schedule);

/* Files of cl/, in order. */
#define clg_add_sources(launch, ...)                                                               \
    clg_add_source_list(launch, (const char *const[]){__VA_ARGS__, NULL})
void clg_add_source_list(struct launch *launch, const char *const *names);

void clg_define(struct launch *launch, const char *name, int64_t value);
void clg_define_word(struct launch *launch, const char *name, const char *word);

/* Defines ELEMENT for a kernel that only moves bits, so that types of one size share it. */
void clg_define_element(struct launch *launch, int bytes);

/* Appends to the arguments, at the next multiple of 8 bytes. */
void clg_add_arguments(struct launch *launch, const void *arguments, size_t bytes);

/* The kernel's next buffer. */
void clg_add_input(struct launch *launch, struct address address, size_t offset_at);
void clg_add_output(struct launch *launch, struct address address, size_t offset_at);

/* For kernels whose work-items are independent. */
enum { HELPER_GROUP = 256 };
void clg_spread_items(struct launch *launch, const struct device *device, int64_t items,
                      int64_t largest_group);

bool clg_writes_output(const struct launch *launch);

/* The bits of a value of a result's type. Integers saturate. */
cl_ulong clg_scalar_bits(double value, clgemm_type type);

#endif
