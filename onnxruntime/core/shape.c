#include "core/shape.h"

#include "core/failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int64_t element_count(struct shape shape)
{
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.size[axis] < 0)
            fail("the shape %s has a negative size", print_shape(shape).text);
        count *= (double)shape.size[axis];
    }
    if (count > MOST_ELEMENTS)
        fail("the shape %s is past the limit of %" PRId64 " elements", print_shape(shape).text,
             MOST_ELEMENTS);
    return (int64_t)count;
}

bool is_empty(struct shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (!shape.size[axis])
            return true;
    return false;
}

void append_axis(struct shape *shape, int64_t size)
{
    if (shape->rank == MAX_RANK)
        fail("a tensor is past the limit of %d axes", MAX_RANK);
    shape->size[shape->rank++] = size;
}

struct shape axes_between(struct shape shape, int first, int end)
{
    struct shape part = {0};
    for (int axis = first; axis < end; axis++)
        append_axis(&part, shape.size[axis]);
    return part;
}

struct shape joined_shapes(struct shape outer, struct shape inner)
{
    for (int axis = 0; axis < inner.rank; axis++)
        append_axis(&outer, inner.size[axis]);
    return outer;
}

struct shape with_size(struct shape shape, int axis, int64_t size)
{
    shape.size[axis] = size;
    return shape;
}

struct shape with_rank(struct shape shape, int rank)
{
    struct shape ones = {0};
    while (ones.rank + shape.rank < rank)
        append_axis(&ones, 1);
    return joined_shapes(ones, shape);
}

bool same_shape(struct shape a, struct shape b)
{
    return a.rank == b.rank && memcmp(a.size, b.size, (size_t)a.rank * sizeof *a.size) == 0;
}

struct shape broadcast_shapes(struct shape a, struct shape b)
{
    struct shape result = with_rank(a, b.rank), other = with_rank(b, a.rank);
    for (int axis = 0; axis < result.rank; axis++)
        if (result.size[axis] == 1)
            result.size[axis] = other.size[axis];
        else if (other.size[axis] != 1 && other.size[axis] != result.size[axis])
            fail("the shapes %s and %s do not broadcast", print_shape(a).text, print_shape(b).text);
    return result;
}

int checked_axis(int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        fail("a tensor of %d axes has no axis %" PRId64, rank, axis);
    return (int)(axis < 0 ? axis + rank : axis);
}

struct shape_text print_shape(struct shape shape)
{
    struct shape_text printed = {"["};
    char *end = printed.text + 1;
    for (int axis = 0; axis < shape.rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", shape.size[axis]);
    *end = ']';
    return printed;
}
