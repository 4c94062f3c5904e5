#include "solvers/estimate.h"

/* Rates are bytes in a cycle of each compute unit: OpenCL reports no bandwidth, but makers balance
 * it against their compute units. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(launch_microseconds, 2.7) apply(host_microseconds, 5.6) apply(memory_rate, 12) \
    apply(writing, 1.4) apply(split_sectors, 1.4) apply(memory_contest, 0.42) \
    apply(cache_rate, 65) apply(join_cycles, 4500) apply(join_slice_cycles, 41) \
    apply(join_rate, 15) apply(lone_rate, 45) apply(reduction_cycles, 630) \
    apply(reduction_slice_cycles, 120) apply(reduction_rate, 28) apply(copy_cycles, 820) \
    apply(copying, 2.3) apply(copy_item_bytes, 6.9)
/* clang-format on */
DEFINE_COSTS(shared, EACH_COST);

static const struct costs *costs_of(const struct device *device)
{
    return clg_costs(device, &clg_shared_costs);
}

double clg_memory_microseconds(const struct device *device, double bytes)
{
    double bytes_per_cycle = device->is_cpu ? 6 : costs_of(device)->memory_rate;
    return bytes / (bytes_per_cycle * device->compute_units * device->clock_mhz);
}

static double input_bytes(const struct contraction *contraction)
{
    double m = (double)contraction->m, n = (double)contraction->n, k = (double)contraction->k;
    const struct window *window = &contraction->window;
    double input = (double)window->images * (double)window->channels * (double)window->input[0] *
                   (double)window->input[1] * (double)window->input[2];
    const struct type_facts *b = &clg_types[contraction->b.type];
    double a_bytes = fmin(m * k, is_window(contraction, &contraction->a) ? input : INFINITY) *
                     type_bytes(contraction->a.type);
    double b_bytes = fmin(n * k, window->on_b ? input : INFINITY) * b->bytes / b->elements *
                     (double)max64(contraction->groups, 1);
    return (a_bytes + b_bytes) * contraction->planes * (double)contraction->batch;
}

static double output_bytes(const struct contraction *contraction)
{
    return (double)contraction->m * (double)contraction->n * (double)contraction->batch *
           (double)phase_count(contraction) * contraction->slices *
           type_bytes(contraction->out.type);
}

double clg_kernel_microseconds(const struct device *device, const struct contraction *contraction,
                               double cycles)
{
    double memory =
        clg_memory_microseconds(device, input_bytes(contraction) + output_bytes(contraction));
    double compute = cycles * clg_phase_share(contraction) / device->clock_mhz;
    /* The two overlap, but never perfectly. */
    return fmax(memory, compute) + 0.2 * fmin(memory, compute);
}

double clg_gpu_microseconds(const struct device *device, const struct contraction *contraction,
                            double starting, double cycles)
{
    const struct costs *cost = costs_of(device);
    const struct operand *out = &contraction->out;
    bool splits_sectors = contraction->n > 1 && out->ld * type_bytes(out->type) % SECTOR_BYTES;
    double written =
        output_bytes(contraction) * cost->writing * (splits_sectors ? cost->split_sectors : 1);
    double memory = clg_memory_microseconds(device, input_bytes(contraction) + written);
    return starting / device->clock_mhz +
           overlapped(memory, cycles / device->clock_mhz, cost->memory_contest);
}

static double rounds_of(int64_t tiles, int64_t workers, double raggedness)
{
    double share = (double)tiles / (double)workers;
    return share <= 1 ? ceil(share) : share + fmin(raggedness, 1) * (ceil(share) - share);
}

struct load clg_busiest(const struct kernel *kernel, const struct contraction *contraction,
                        int64_t workers, double raggedness)
{
    const struct tiling *tiling = &kernel->tiling;
    double whole = rounds_of(kernel->join.whole_tiles, workers, raggedness);
    double rest = rounds_of(tiling->tiles - kernel->join.whole_tiles, workers, raggedness);
    double steps = whole * tiling->steps + rest * tiling->slice_steps;
    /* Someone has a tile of the phase with the most taps. */
    double longest = whole > 0 ? tiling->steps : tiling->slice_steps;
    return (struct load){whole + rest, longest + (steps - longest) * clg_phase_share(contraction)};
}

int64_t clg_resident_groups(const struct device *device, int64_t items, double registers,
                            int64_t local_bytes)
{
    enum { REGISTERS = 65536, MOST_OF_AN_ITEM = 256, ITEMS = 2048, GROUPS = 32, OWN_BYTES = 1024 };
    if (device->is_cpu)
        return 1;
    const struct gpu_core *core = clg_gpu_core(device);
    int64_t each = round_up((int64_t)fmin(fmax(registers, 1), MOST_OF_AN_ITEM),
                            core ? core->register_step : 8);
    if (core)
        return max64(
            min64(min64(core->registers / each, core->items) / clg_occupied_lanes(device, items),
                  core->local_bytes / max64(local_bytes, 1)),
            1);
    int64_t by_items = min64(REGISTERS / each, ITEMS) / round_up(items, 32);
    int64_t by_memory = (local_limit(device) + OWN_BYTES) / (local_bytes + OWN_BYTES);
    return max64(min64(min64(by_items, by_memory), GROUPS), 1);
}

double clg_cache_cycles(const struct kernel *kernel, const struct device *device,
                        const struct contraction *contraction, double bytes)
{
    const struct tiling *tiling = &kernel->tiling;
    double whole = kernel->join.whole_tiles;
    double steps = whole * tiling->steps + (tiling->tiles - whole) * tiling->slice_steps;
    return steps * clg_phase_share(contraction) * bytes / device->compute_units /
           costs_of(device)->cache_rate;
}

double clg_join_microseconds(const struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction)
{
    const struct costs *cost = costs_of(device);
    const struct join_tile *tile = &kernel->join_tile;
    double slices = kernel->join.slices.value;
    double parts =
        (double)ceil_div(kernel->tiling.tiles - kernel->join.whole_tiles, device->compute_units);
    double bytes =
        (double)(min64(tile->rows, contraction->m * contraction->batch) * tile->columns) *
        type_bytes(sum_type(contraction));
    double cycles =
        cost->join_cycles + cost->join_slice_cycles * slices + parts * bytes / cost->join_rate;
    return (cycles + (kernel->join.patience ? 0 : slices * bytes / cost->lone_rate)) /
           device->clock_mhz;
}

double clg_idle_microseconds(const struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction)
{
    const double microseconds = kernel->launch.microseconds;
    const int64_t tiles = kernel->tiling.tiles,
                  at_once = device->compute_units * kernel->join_tile.resident;
    if (device->is_llvmpipe)
        return microseconds;
    /* Whole tiles of a large output keep a CPU's cores busy, and a short k fits their caches. */
    if (device->is_cpu)
        return output_bytes(contraction) > 0x1p17 * device->compute_units && contraction->k <= 1024
                   ? 0
                   : microseconds;
    const struct costs *cost = costs_of(device);
    double filled =
        at_once ? (double)tiles / (double)round_up(tiles, at_once) * clg_phase_share(contraction)
                : 0;
    double least =
        fmax(microseconds * filled, clg_memory_microseconds(device, input_bytes(contraction)));
    return fmax(microseconds - least -
                    fmin(cost->launch_microseconds, (double)cost->join_cycles / device->clock_mhz),
                0);
}

double clg_reduction_microseconds(const struct device *device, double slices, double bytes,
                                  double written_bytes)
{
    const struct costs *cost = costs_of(device);
    /* A CPU spends more on so small a work-item than on its memory. */
    if (device->is_cpu)
        return 0.075 * slices + 10 * clg_memory_microseconds(device, slices * bytes);
    double cycles = cost->reduction_cycles + cost->reduction_slice_cycles * slices +
                    slices * bytes / device->compute_units / cost->reduction_rate;
    return cycles / device->clock_mhz + clg_memory_microseconds(device, written_bytes);
}

double clg_copy_microseconds(const struct device *device, double items, double bytes)
{
    const struct costs *cost = costs_of(device);
    return (double)cost->copy_cycles / device->clock_mhz +
           clg_memory_microseconds(device, cost->copying * bytes + cost->copy_item_bytes * items);
}

double clg_launch_microseconds(const struct device *device)
{
    /* A CPU wakes each thread. */
    return device->is_cpu ? 7 + 4.0 * device->compute_units : costs_of(device)->launch_microseconds;
}

double clg_host_microseconds(const struct device *device)
{
    return costs_of(device)->host_microseconds;
}
