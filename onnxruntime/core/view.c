#include "core/view.h"

#include <stdlib.h>
#include <string.h>

struct order row_major(void)
{
    return with_innermost(MAX_RANK - 1, MAX_RANK);
}

struct order with_innermost(int axis, int rank)
{
    struct order order;
    for (int i = 0; i < MAX_RANK; i++)
        order.axis[i] = i;
    for (int i = axis; i < rank - 1; i++)
        order.axis[i] = i + 1;
    order.axis[rank - 1] = axis;
    return order;
}

/* Axes along which nothing changes go first. */
static int64_t slowness(const struct view *view, int axis)
{
    return view->stride[axis] ? llabs(view->stride[axis]) : INT64_MAX;
}

struct order order_of(const struct view *view)
{
    struct order order = row_major();
    for (int axis = 1; axis < view->shape.rank; axis++) {
        int place = axis;
        for (; place && slowness(view, order.axis[place - 1]) < slowness(view, axis); place--)
            order.axis[place] = order.axis[place - 1];
        order.axis[place] = axis;
    }
    return order;
}

struct view packed_view(enum type type, struct shape shape, struct order order)
{
    struct view view = {.type = type, .shape = shape};
    int64_t stride = element_count(shape) > 0;
    for (int i = shape.rank - 1; i >= 0; i--) {
        int axis = order.axis[i];
        view.stride[axis] = shape.size[axis] > 1 ? stride : 0;
        stride *= shape.size[axis];
    }
    return view;
}

bool is_row_major(const struct view *view)
{
    struct view packed = packed_view(view->type, view->shape, row_major());
    return memcmp(view->stride, packed.stride, (size_t)view->shape.rank * sizeof(int64_t)) == 0;
}

bool is_uniform(const struct view *view)
{
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->stride[axis])
            return false;
    return true;
}

static struct view without_axes(const struct view *view)
{
    return (struct view){.buffer = view->buffer, .type = view->type, .offset = view->offset};
}

static void add_axis(struct view *view, int64_t size, int64_t stride)
{
    view->stride[view->shape.rank] = size > 1 ? stride : 0;
    view->shape.size[view->shape.rank++] = size;
}

struct view permuted_view(const struct view *view, struct order order)
{
    struct view result = without_axes(view);
    for (int i = 0; i < view->shape.rank; i++)
        add_axis(&result, view->shape.size[order.axis[i]], view->stride[order.axis[i]]);
    return result;
}

struct view broadcast_view(const struct view *view, struct shape shape)
{
    struct view result = without_axes(view);
    for (int axis = 0, own = view->shape.rank - shape.rank; axis < shape.rank; axis++, own++)
        add_axis(&result, shape.size[axis], own < 0 ? 0 : view->stride[own]);
    return result;
}

struct shape varying_shape(const struct view *views, int count)
{
    struct shape shape = with_rank(NO_AXES, views->shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        for (int i = 0; i < count; i++)
            if (views[i].stride[axis])
                shape.size[axis] = views->shape.size[axis];
    return shape;
}

void merge_axes(struct view *views, int count)
{
    struct shape shape = views->shape, merged = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = shape.size[axis];
        if (size == 1)
            continue;
        bool continues = merged.rank > 0;
        for (int i = 0; continues && i < count; i++)
            continues = views[i].stride[merged.rank - 1] == views[i].stride[axis] * size;
        if (continues)
            merged.size[merged.rank - 1] *= size;
        else
            append_axis(&merged, size);
        for (int i = 0; i < count; i++)
            views[i].stride[merged.rank - 1] = views[i].stride[axis];
    }
    for (int i = 0; i < count; i++) {
        views[i].shape = merged;
        if (!merged.rank)
            add_axis(&views[i], 1, 0);
    }
}

/* Deals the view's axes out to those of `shape`, cutting them where it must. Each of `parts` gets
 * its own with the fastest first. */
static bool divide_axes(struct view parts[MAX_RANK], struct view view, struct shape shape)
{
    merge_axes(&view, 1);
    int own = view.shape.rank - 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        parts[axis] = without_axes(&view);
        for (int64_t wanted = shape.size[axis]; wanted > 1;) {
            int64_t *left = &view.shape.size[own], taken = smaller(wanted, *left);
            if (larger(wanted, *left) % taken)
                return false;
            add_axis(&parts[axis], taken, view.stride[own]);
            wanted /= taken;
            view.stride[own] *= taken;
            *left /= taken;
            own -= *left == 1;
        }
    }
    return true;
}

bool try_reshape(struct view *view, struct shape shape)
{
    struct view parts[MAX_RANK], result = without_axes(view);
    if (!divide_axes(parts, *view, shape))
        return false;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (parts[axis].shape.rank > 1)
            return false;
        add_axis(&result, shape.size[axis], parts[axis].stride[0]);
    }
    *view = result;
    return true;
}

bool try_select(struct view *view, struct shape source, const struct selection *selection,
                struct shape result)
{
    struct view parts[MAX_RANK], selected = without_axes(view);
    if (!divide_axes(parts, *view, source))
        return false;
    for (int axis = 0; axis < source.rank; axis++) {
        if (selection->start[axis] && parts[axis].shape.rank > 1)
            return false;
        selected.offset += selection->start[axis] * parts[axis].stride[0];
    }
    for (int axis = 0; axis < result.rank; axis++) {
        int64_t size = result.size[axis], step = selection->step[axis];
        if (size == 1)
            continue;
        const struct view *part = step ? &parts[selection->axis[axis]] : NULL;
        int count = part ? part->shape.rank : 1;
        bool is_whole = step == 1 && size == source.size[selection->axis[axis]];
        if (selected.shape.rank + count > MAX_RANK || (count > 1 && !is_whole))
            return false;
        if (!is_whole)
            add_axis(&selected, size, part ? part->stride[0] * step : 0);
        while (is_whole && count--)
            add_axis(&selected, part->shape.size[count], part->stride[count]);
    }
    *view = selected;
    return true;
}

int64_t element_offset(const struct view *view, int64_t index)
{
    int64_t offset = view->offset;
    for (int axis = view->shape.rank - 1; index; axis--) {
        offset += index % view->shape.size[axis] * view->stride[axis];
        index /= view->shape.size[axis];
    }
    return offset;
}

static inline void copy_line(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                             int64_t count, int64_t bytes)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride * bytes, from + i * from_stride * bytes, (size_t)bytes);
}

void copy_elements(void *to_data, const struct view *to, const void *from_data,
                   const struct view *from)
{
    struct view both[] = {*to, *from};
    merge_axes(both, 2);
    int last = both->shape.rank - 1;
    int64_t count = element_count(to->shape), length = both->shape.size[last];
    int64_t bytes = (int64_t)types[to->type].bytes;
    int64_t to_stride = both[0].stride[last], from_stride = both[1].stride[last];
    for (int64_t index = 0; index < count; index += length) {
        char *line = (char *)to_data + element_offset(&both[0], index) * bytes;
        const char *source = (const char *)from_data + element_offset(&both[1], index) * bytes;
        if (to_stride == 1 && from_stride == 1)
            memcpy(line, source, (size_t)(length * bytes));
        else if (bytes == 4) /* filters come this way, and a constant size is far faster */
            copy_line(line, to_stride, source, from_stride, length, 4);
        else if (bytes == 2)
            copy_line(line, to_stride, source, from_stride, length, 2);
        else
            copy_line(line, to_stride, source, from_stride, length, bytes);
    }
}
