/* The launches of a subgraph, for one set of input shapes. */
#ifndef PROVIDER_PROGRAM_H
#define PROVIDER_PROGRAM_H

#include "steps/compiled.h"
#include "trace/trace.h"

/* A plan's operands are numbered as the slots of a product, with the output last. */
enum { OUT_SLOT = SLOTS };

struct operand_fields {
    cl_mem *memory;
    size_t *offset;
};
struct operand_fields fields_of(clgemm_operands *operands, int slot);

/* A plan of the library, or a kernel of ours. */
struct step {
    struct step *next;
    const struct node *node;
    const char *fault; /* what it means if the step reports one */
    unsigned in_arena; /* a bit for each slot, or for each of the kernel's buffers */

    clgemm_plan *plan;
    clgemm_operands operands;

    cl_kernel kernel;
    size_t work_items, group_size;
};

/* An input or an output. */
struct port {
    struct shape shape;
    size_t bytes, arena_offset;
    const void *known; /* the elements of an input that decides shapes, or of a known output */
    bool is_copied;    /* to or from the arena */
};

/* What a program releases. */
struct holding {
    struct holding *next;
    cl_mem memory;
    struct shared_plan *shared;
};

struct program {
    struct program *next;
    atomic_int references;
    struct pool pool;
    struct holding *holdings;

    int input_count, output_count;
    struct port *inputs, *outputs;
    pthread_mutex_t lock; /* held while the steps are enqueued, as their arguments are shared */
    struct step *steps;
    size_t arena_bytes;
    bool may_fault;
};

/* With one reference. Only one thread at a time may build from a graph. */
struct program *build_program(const struct graph *graph, const struct device *device,
                              struct compiled *compiled, const struct host_tensor *inputs);

/* NULL is allowed. */
void release_program(struct program *program);

#endif
