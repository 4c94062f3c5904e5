/* The taps of a forward filter that meet one phase of an axis's stride: `count` of them, `step`
 * apart. */
struct phase_taps {
    int last, step, count;
};

INLINE struct phase_taps phase_taps_at(const struct forward_axis *axis, int phase)
{
    int step = axis->tap_step, end = min(step, axis->filter), first = 0;
    while (first < end && (phase + axis->padding - first * axis->dilation) % axis->stride != 0)
        first++;
    int count = first < end ? (axis->filter - 1 - first) / step + 1 : 0;
    return (struct phase_taps){first + (count - 1) * step, step, count};
}
