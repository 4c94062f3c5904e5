/* What patch and patch_gradient share: the patch of the input under a rectangle of outputs. */
#ifndef CLG_PATCHES_H
#define CLG_PATCHES_H

#include "solvers/tensor_cores.h"

static inline void find_patch(int64_t patch[2], const struct window *window, const int *rectangle)
{
    for (int axis = 0; axis < 2; axis++)
        patch[axis] = (rectangle[axis] - 1) * window->stride[axis] +
                      (window->filter[axis] - 1) * window->dilation[axis] + 1;
}

/* Kernels count within a patch in 32 bits. */
static inline bool is_compact(const struct window *window, const int64_t patch[2])
{
    return saturating_add(saturating_mul(patch[0], window->input_pitch[0]),
                          saturating_mul(patch[1], window->input_pitch[1])) <= INT32_MAX;
}

static inline void define_patch(struct launch *launch, const struct window *window,
                                const int64_t patch[2])
{
    static const char *const names[2][4] = {{"PATCH_X", "FILTER_X", "STRIDE_X", "DILATION_X"},
                                            {"PATCH_Y", "FILTER_Y", "STRIDE_Y", "DILATION_Y"}};
    for (int axis = 0; axis < 2; axis++) {
        const int64_t numbers[] = {patch[axis], window->filter[axis], window->stride[axis],
                                   window->dilation[axis]};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            clg_define(launch, names[axis][i], numbers[i]);
    }
}

#endif
