/* Turning values into steps. Each emit_ function returns the view of its result. */
#ifndef PROVIDER_STEPS_H
#define PROVIDER_STEPS_H

#include "steps/program.h"

/* A step whose operands have no place in the arena yet. Those that it lacks have no buffer. */
struct draft {
    struct draft *next;
    struct step *step;
    int count;
    struct view views[MOST_OPERANDS];
    const char *name; /* of a kernel */
    struct walk walk;
};

struct builder {
    struct trace trace;
    const struct device *device;
    struct compiled *compiled;
    struct program *program;
    const struct value *value; /* being emitted */
    struct draft *first, *last;
    int step_count;
    struct buffer *arena; /* its buffers */
};

/* ---- drafts.c ---- */

struct holding *add_holding(struct builder *builder);

/* Adds a step that uses these views, for the caller to give a plan or a kernel. */
struct draft *add_draft(struct builder *builder, const struct view *views, int count);

/* A copy of known elements on the device. It is the caller's to release. */
cl_mem upload_known(const struct device *device, const struct buffer *buffer);

/* Gives the steps their operands, once the arena is laid out. */
void bind_drafts(struct builder *builder);

/* ---- arena.c ---- */

struct view new_tensor(struct builder *builder, enum type type, struct shape shape,
                       struct order order);

/* Returns its bytes. */
size_t lay_out_arena(struct builder *builder);

/* ---- layout.c: each copies only if it must ---- */

/* With the value's own axes. */
struct view view_of(struct builder *builder, struct value *value);
struct view reshaped(struct builder *builder, struct view view, struct shape shape);

/* With no gaps, and the axes in that order in memory. */
struct view packed(struct builder *builder, struct view view, struct order order);

struct view emit_selection(struct builder *builder, const struct value *value);
struct view emit_concat(struct builder *builder, const struct value *value);

/* That in which to store a result like the view: a graph's outputs are row-major. */
struct order order_for(const struct value *value, const struct view *like);

/* ---- launch.c ---- */

extern const char source_arguments[], source_types[], source_walk[], source_gather[], source_map[],
    source_pool[], source_reduce[], source_rows[], source_scan[];

struct launch {
    const char *name, *source, *definitions;
    /* The output first. All have the walk's shape, with the fastest axis last. One without a buffer
     * passes its offset by value. */
    const struct view *views;
    int count;
    int64_t piece; /* 0: as suits the device */
    int team;      /* 0: the kernel has no teams */
    const void *arguments;
    size_t argument_bytes;
    const char *fault;
};
#define ARGUMENTS(name) .arguments = &(name), .argument_bytes = sizeof(name)

void add_launch(struct builder *builder, struct launch launch);

/* Puts the axes of views of one shape into the order of the first one's memory, and merges them. */
void follow_output(struct view *views, int count);

/* For items that each have so many vectors to read. */
int team_for(const struct device *device, int64_t vectors);

/* OpenCL C for a vector of that number. */
const char *vector_text(struct builder *builder, enum type type, union number number);

/* ---- plans.c ---- */

/* The views are by slot. A product's constant B, with its scales and zero points, is prepared the
 * first time, from a row-major copy of those views. */
void add_plan(struct builder *builder, const char *problem, struct view views[MOST_OPERANDS],
              clgemm_operands operands);

/* ---- One file for each ---- */

void emit_copy(struct builder *builder, struct view to, struct view from);
struct view emit_map(struct builder *builder, struct value *value);
struct view emit_gather(struct builder *builder, const struct value *value);
struct view emit_reduction(struct builder *builder, const struct value *value);
struct view emit_rows(struct builder *builder, const struct value *value);
struct view emit_scan(struct builder *builder, const struct value *value);
struct view emit_pool(struct builder *builder, const struct value *value);
struct view emit_matmul(struct builder *builder, const struct value *value);
struct view emit_conv(struct builder *builder, const struct value *value);
struct view emit_attention(struct builder *builder, const struct value *value);

/* ---- formula.c: what matmuls and convolutions share ---- */

struct formula {
    clgemm_matmul descriptor; /* up to its expressions, with which a convolution's starts too */
    struct view views[MOST_OPERANDS];
    clgemm_operands operands;
};

/* All but the views of A and B. The output is stored in that order. */
struct formula formula_of(struct builder *builder, const struct value *value, struct order order);

#endif
