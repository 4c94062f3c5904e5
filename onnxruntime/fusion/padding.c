/* Models from TensorFlow pad a convolution's input themselves, by amounts that follow from its
 * size.
 */
#include "fusion/fusion.h"

/* Takes over the zeros that a concatenation puts around one tensor's pixels. */
static bool take_padding(struct value *conv)
{
    const struct value *padded = conv->inputs[A];
    if (padded->kind != CONCAT || padded->axis < 2)
        return false;
    struct value *first = padded->inputs[0], *last = padded->inputs[padded->input_count - 1];
    bool has_before = is_number(first, 0), has_after = is_number(last, 0);
    if (padded->input_count != 1 + has_before + has_after)
        return false;
    struct window *window = &conv->product.window;
    window->before[padded->axis - 2] += has_before ? first->shape.size[padded->axis] : 0;
    window->after[padded->axis - 2] += has_after ? last->shape.size[padded->axis] : 0;
    conv->inputs[A] = padded->inputs[has_before];
    return true;
}

void find_padding(struct value *value)
{
    bool goes_on =
        value->kind == CONV && is_real(value->inputs[A]->type) && !value->product.is_transposed;
    while (goes_on)
        goes_on = take_padding(value);
}
