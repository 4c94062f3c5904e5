/* The main loop for CPUs with the vector instructions that every one has. */
#include "solvers/cpu_loop.h"

enum {
    DOTS = FIRST_OWN_PARAMETER,
    VECTOR_BYTES,
    ROWS,
    VECTORS,
    BLOCK_K,
    BLOCK_KIB,
    SPLIT_M,
    SHARE
};

static const struct preset presets[] = {
    /* dots, vector_bytes, rows, vectors, block_k, block_kib */
    {{0, 64, 6, 4, 512, 512}, UNIVERSAL},  {{0, 32, 6, 2, 256, 128}, UNIVERSAL},
    {{0, 16, 4, 3, 256, 128}, UNIVERSAL},  {{0, 64, 12, 2, 384, 256}, SPECIAL},
    {{0, 64, 8, 3, 768, 768}, SPECIAL},    {{0, 64, 12, 1, 384, 256}, SPECIAL},
    {{0, 64, 8, 2, 2048, 512}, SPECIAL},   {{0, 64, 6, 4, 2048, 512}, UNIVERSAL},
    {{0, 32, 6, 2, 1024, 256}, UNIVERSAL}, {{0, 32, 12, 1, 256, 128}, SPECIAL},
    {{0, 32, 4, 3, 1024, 256}, SPECIAL},   {{1, 64, 4, 4, 1024, 256}, GENERAL},
    {{1, 32, 4, 3, 4096, 256}, GENERAL},   {{1, 64, 2, 4, 4096, 256}, SPECIAL},
    {{1, 32, 2, 4, 4096, 256}, SPECIAL},   {{1, 64, 1, 4, 4096, 256}, GENERAL},
    {{1, 32, 1, 4, 4096, 256}, GENERAL},   {{1, 32, 6, 2, 4096, 256}, SPECIAL},
    {{1, 64, 6, 4, 4096, 256}, SPECIAL},   {{1, 64, 8, 3, 4096, 512}, SPECIAL},
    {{0, 32, 1, 8, 1024, 256}, GENERAL},   {{0, 64, 1, 4, 1024, 256}, GENERAL},
    {{0, 64, 6, 4, 1024, 128}, UNIVERSAL}, {{0, 64, 6, 4, 4096, 1024}, UNIVERSAL},
    {{0, 64, 6, 4, 192, 256}, UNIVERSAL},  {{0, 16, 6, 4, 256, 128}, UNIVERSAL},
    {{1, 16, 4, 4, 4096, 256}, GENERAL},   {{1, 16, 1, 8, 4096, 256}, GENERAL},
    {{1, 32, 3, 4, 4096, 256}, SPECIAL},   {{1, 64, 4, 2, 4096, 256}, SPECIAL},
};

/* With `dots`, nothing is packed, and B's layout decides the loop. */
static enum loop loop_of(const struct contraction *contraction, const int *values)
{
    return !values[DOTS] || contraction->b.in_panels          ? PANELS
           : contraction->b.k_major || contraction->b.ld == 1 ? DOT_PRODUCTS
                                                              : SWEEPS;
}

static const char *obstacle(const struct device *device, const struct contraction *contraction)
{
    (void)contraction;
    return device->is_cpu ? NULL : "the device is not a CPU";
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    const struct operand *a = &contraction->a;
    const int columns = values[VECTORS] * values[VECTOR_BYTES] / type_bytes(sum_type(contraction));
    if (values[DOTS] && contraction->window.on_b && contraction->window.channels % columns)
        return "dots need the taps of a filter gradient to be whole tiles";
    if (values[DOTS] && has_structured_input(contraction))
        return "dots do not read a triangle";
    if (loop_of(contraction, values) == DOT_PRODUCTS && !a->k_major && a->ld != 1)
        return "dots need A contiguous along k if B is";
    if (values[DOTS] && is_packed_already(contraction))
        return "these weights are read in place without dots";
    const struct cpu_design design = {.loop = loop_of(contraction, values),
                                      .packs_b = !values[DOTS] && !is_packed_already(contraction),
                                      .vector_bytes = values[VECTOR_BYTES],
                                      .rows = values[ROWS],
                                      .vectors = values[VECTORS],
                                      .block_k = values[BLOCK_K],
                                      .block_kib = values[BLOCK_KIB],
                                      .split_m = values[SPLIT_M],
                                      .shares = values[SHARE]};
    return clg_configure_cpu_loop(kernel, device, contraction, &design);
}

static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    return values[VECTOR_BYTES] == max64(device->vector_bytes, 16) &&
           (values[ROWS] > 1 || contraction->m == 1);
}

static bool wants_window(const struct contraction *contraction, const int *values)
{
    return loop_of(contraction, values) == PANELS && clg_cpu_wants_window(contraction);
}

static bool reverses_filter(const struct contraction *contraction, const int *values)
{
    return !values[DOTS] && packs_stored_filter(contraction);
}

const struct solver clg_cpu_solver = {
    .name = "cpu",
    .revision = 1,
    .parameters =
        {
            CPU_LOOP_PARAMETERS,
            [DOTS] = {"dots", COMPILED, VALUES(0, 1)},
            [VECTOR_BYTES] = {"vector_bytes", COMPILED, VALUES(16, 32, 64)},
            [ROWS] = {"rows", COMPILED, VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9, 12)},
            [VECTORS] = {"vectors", COMPILED, VALUES(1, 2, 3, 4, 5, 6, 8)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .obstacle = obstacle,
    .is_native = is_native,
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure,
                                           .wants_window = wants_window,
                                           .reverses_filter = reverses_filter,
                                           .adds_slices = true},
};
