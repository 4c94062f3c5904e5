/* All of a run's tensors lie in one buffer, where those that are never alive together share room.
 */
#include "steps/steps.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 };

struct view new_tensor(struct builder *builder, enum type type, struct shape shape,
                       struct order order)
{
    struct view view = packed_view(type, shape, order);
    struct buffer *buffer = view.buffer = NEW(&builder->trace.pool, struct buffer, 1);
    buffer->bytes =
        (size_t)ceil_div(element_count(shape) * (int64_t)types[type].bytes, ALIGNMENT) * ALIGNMENT;
    buffer->first_step = buffer->last_step = builder->step_count;
    buffer->next_in_arena = builder->arena;
    builder->arena = buffer;
    return view;
}

/* A product that is the last to read its residual overwrites it, while that is in the cache. */
static void add_in_place(const struct draft *draft, int step)
{
    const struct view *residual = &draft->views[RESIDUAL], *out = &draft->views[OUT_SLOT];
    if (!draft->step->plan || draft->step->operands.beta == 0 || residual->buffer->data ||
        residual->buffer->last_step != step || residual->offset || residual->type != out->type)
        return;
    for (int slot = 0; slot < draft->count; slot++)
        if (slot != RESIDUAL && draft->views[slot].buffer == residual->buffer)
            return;
    out->buffer->replaced =
        residual->buffer->replaced ? residual->buffer->replaced : residual->buffer;
    out->buffer->replaced->last_step = out->buffer->last_step;
}

static int largest_first(const void *a, const void *b)
{
    const struct buffer *first = *(struct buffer *const *)a, *second = *(struct buffer *const *)b;
    if (first->bytes != second->bytes)
        return first->bytes < second->bytes ? 1 : -1;
    return first->first_step - second->first_step;
}

/* Into the lowest gap among those that are `placed`, a list by rising offset. */
static void place(struct buffer *buffer, struct buffer **placed)
{
    size_t offset = ALIGNMENT; /* the first word is for faults */
    for (const struct buffer *other = *placed; other; other = other->next_in_arena) {
        if (other->last_step < buffer->first_step || buffer->last_step < other->first_step)
            continue;
        if (offset + buffer->bytes <= other->arena_offset)
            break;
        if (offset < other->arena_offset + other->bytes)
            offset = other->arena_offset + other->bytes;
    }
    while (*placed && (*placed)->arena_offset < offset)
        placed = &(*placed)->next_in_arena;
    buffer->arena_offset = offset;
    buffer->next_in_arena = *placed;
    *placed = buffer;
}

size_t lay_out_arena(struct builder *builder)
{
    int step = 0;
    for (const struct draft *draft = builder->first; draft; draft = draft->next)
        add_in_place(draft, step++);
    size_t count = 0, bytes = ALIGNMENT;
    for (const struct buffer *buffer = builder->arena; buffer; buffer = buffer->next_in_arena)
        count++;
    struct buffer **all = NEW(&builder->trace.pool, struct buffer *, count);
    for (size_t i = 0; i < count; i++, builder->arena = builder->arena->next_in_arena)
        all[i] = builder->arena;
    qsort(all, count, sizeof(struct buffer *), largest_first);
    for (size_t i = 0; i < count; i++) {
        if (!all[i]->replaced)
            place(all[i], &builder->arena);
        if (bytes < all[i]->arena_offset + all[i]->bytes)
            bytes = all[i]->arena_offset + all[i]->bytes;
    }
    for (size_t i = 0; i < count; i++)
        if (all[i]->replaced)
            all[i]->arena_offset = all[i]->replaced->arena_offset;
    return bytes;
}
