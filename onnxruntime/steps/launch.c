/* Builds a kernel of ours and sets its geometry. Sources hold types and functions but never a size,
 * so a new shape compiles nothing. */
#include "steps/steps.h"

#include <inttypes.h>
#include <string.h>

enum { CPU_PIECE = 4096, GROUPS_FOR_A_CORE = 8, LEAST_TEAM = 4 };

void follow_output(struct view *views, int count)
{
    struct order order = order_of(views);
    for (int i = 0; i < count; i++)
        views[i] = permuted_view(&views[i], order);
    merge_axes(views, count);
}

int team_for(const struct device *device, int64_t vectors)
{
    int team = device->is_cpu ? 1 : LEAST_TEAM;
    while (team < device->group_size && (int64_t)team * VECTORS_FOR_A_MEMBER < vectors)
        team *= 2;
    return team;
}

const char *vector_text(struct builder *builder, enum type type, union number number)
{
    struct pool *pool = &builder->trace.pool;
    if (!is_real(type))
        return format_text(pool, "(T)(SCALAR(%s))0x%" PRIx64 "UL", types[type].name,
                           (uint64_t)number.whole);
    uint32_t bits;
    memcpy(&bits, &(float){(float)number.real}, sizeof bits);
    return format_text(pool, "(T)as_float(0x%" PRIx32 "U)", bits);
}

static const char *definitions_of(struct builder *builder, const struct launch *launch)
{
    struct pool *pool = &builder->trace.pool;
    const char *names = "", *buffers = "__global char *buffer0";
    for (int i = 0; i < launch->count; i++) {
        const struct view *view = &launch->views[i];
        names = format_text(pool, "%s#define TYPE_%d %s\n", names, i, types[view->type].name);
        if (i && view->buffer)
            buffers = format_text(pool, "%s, __global const char *buffer%d", buffers, i);
    }
    return format_text(pool,
                       "#define ON_CPU %d\n#define GROUP %d\n#define WITH_TEAMS %d\n"
                       "#define OPERANDS %d\n#define BUFFERS %s\n%s%s\n",
                       builder->device->is_cpu, builder->device->group_size, launch->team > 0,
                       launch->count, buffers, names,
                       launch->definitions ? launch->definitions : "");
}

static struct walk walk_of(const struct launch *launch, const struct device *device)
{
    struct shape shape = launch->views->shape;
    struct walk walk = {.rank = shape.rank, .team = launch->team ? launch->team : 1};
    for (int axis = 0, own = shape.rank - 1; own >= 0; axis++, own--) {
        walk.size[axis] = (int)shape.size[own];
        for (int i = 0; i < launch->count; i++)
            walk.operands[i].stride[axis] = (int)launch->views[i].stride[own];
    }
    walk.piece = launch->piece ? (int)launch->piece : device->is_cpu ? CPU_PIECE : WIDTH;
    walk.pieces = (unsigned)ceil_div(walk.size[0], walk.piece);
    walk.items = walk.pieces * (unsigned)(element_count(shape) / larger(walk.size[0], 1));
    return walk;
}

void add_launch(struct builder *builder, struct launch launch)
{
    const struct device *device = builder->device;
    struct walk walk = walk_of(&launch, device);
    walk.step = builder->step_count;
    struct draft *draft = add_draft(builder, launch.views, launch.count);
    struct step *step = draft->step;
    draft->name = launch.name;
    draft->walk = walk;
    step->fault = launch.fault;
    builder->program->may_fault |= launch.fault != NULL;
    int64_t groups = device->is_cpu
                         ? smaller(walk.items, (int64_t)GROUPS_FOR_A_CORE * device->units)
                         : ceil_div((int64_t)walk.items * walk.team, device->group_size);
    step->group_size = (size_t)device->group_size;
    step->work_items = (size_t)groups * step->group_size;
    step->kernel =
        create_kernel(builder->compiled, device, definitions_of(builder, &launch), launch.source);
    cl_uint after_walk = 1;
    for (int i = 0; i < launch.count; i++)
        after_walk += launch.views[i].buffer != NULL;
    if (launch.arguments)
        OPENCL(clSetKernelArg, step->kernel, after_walk, launch.argument_bytes, launch.arguments);
}
