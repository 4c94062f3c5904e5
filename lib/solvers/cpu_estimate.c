/* What the main loop for CPUs costs. */
#include "solvers/cpu_loop.h"

#include <math.h>

/* In half cycles of the nominal clock, which is the scale of every estimate for a CPU. */
struct costs {
    double multiply;      /* a vector's multiply-add */
    double load[3];       /* by loop, a load into the register tile */
    double chain;         /* the least that a step takes, as each sum waits for its last one */
    double tile_step;     /* on AMX, a product of 16 x 16 x 16 words */
    double tile_restart;  /* on AMX, storing and loading 16 x 16 sums */
    double register_tile; /* starting one */
    double span, run;     /* finding a window's span for a strip; copying a run for a pixel */
    double convert, transpose, copy; /* a vector that is packed or staged */
    double edge;                     /* an element that is moved alone */
    double a[3], b[3], out;          /* by loop, four bytes on their way from memory, or to it */
    double first_b;                  /* a word of the first block of panels */
    double jump;                     /* from a tile's part of a row of B to that of the next */
    double sum[3], far_sum;          /* by loop, a vector of sums after a block; beyond the cache */
    double far_a, far_b;             /* a vector that has left the first level, or the second */
    double finish, add_slice;        /* a vector of outputs, or of another slice's sums */
    double block;                    /* starting one */
    double share, shared; /* a worker's start at sharing; a word that is packed for all */
    double far_shared[2]; /* one that is read, into vectors or into AMX's tiles */
    double overlap;       /* the share of the shorter that memory and work hide */
    double first_level, second_level; /* bytes of cache that hold operands */
};

/* Fitted to 1,500 timings of 130 random problems on two Zen 3 cores. */
static const struct costs narrow_costs = {
    .multiply = 0.7,
    .load = {0.22, 1.4, 0.75},
    .chain = 6,
    .tile_step = 60,
    .tile_restart = 60,
    .register_tile = 72,
    .span = 48,
    .run = 19,
    .convert = 8.4,
    .transpose = 11,
    .copy = 2.8,
    .edge = 5.2,
    .a = {0.81, 0.97, 6},
    .b = {0.87, 0.97, 1.1},
    .out = 0.82,
    .jump = 44,
    .sum = {2.4, 14, 1},
    .far_sum = 3,
    .far_a = 0.25,
    .far_b = 0.39,
    .finish = 2.4,
    .add_slice = 13,
    .block = 860,
    .share = 430,
    .shared = 1.7,
    .far_shared = {0.05, 1},
    .overlap = 0.69,
    .first_level = 28000,
    .second_level = 400000,
};

/* Fitted to as many of 100 problems, half of them for AMX, on 16 Emerald Rapids cores. */
static const struct costs wide_costs = {
    .multiply = 0.7,
    .load = {0.36, 1.1, 0.69},
    .chain = 6,
    .tile_step = 86,
    .tile_restart = 26,
    .register_tile = 43,
    .span = 69,
    .run = 22,
    .convert = 7.8,
    .transpose = 8.9,
    .copy = 5.4,
    .edge = 6.4,
    .a = {0.42, 0.5, 6.6},
    .b = {0.84, 0.38, 0.48},
    .out = 0.67,
    .first_b = 1.5,
    .jump = 19,
    .sum = {2, 15, 1},
    .far_sum = 3,
    .far_a = 0.36,
    .far_b = 1,
    .finish = 2.4,
    .add_slice = 8.5,
    .block = 730,
    .share = 700,
    .shared = 1.5,
    .far_shared = {0.15, 1},
    .overlap = 0.33,
    .first_level = 40000,
    .second_level = 1500000,
};

/* The largest tile, and all that its cost depends on. */
struct largest_tile {
    const struct device *device;
    const struct costs *costs;
    const struct contraction *contraction;
    const struct cpu_design *design;
    const struct cpu_shape *shape;
    double rows, strips, columns, panels; /* the rows are those that get multiplied */
    double vectors, steps;                /* across it, and along its slice of k */
    double pieces;                        /* native vectors in one of the kernel's */
};

static struct largest_tile largest_tile(const struct device *device,
                                        const struct contraction *contraction,
                                        const struct cpu_design *design,
                                        const struct cpu_shape *shape)
{
    int64_t strips = ceil_div(shape->strips, shape->tiles_m);
    int64_t panels = ceil_div(shape->panels, shape->tiles_n);
    int64_t columns = min64(panels * shape->columns, contraction->n);
    int64_t unit = design->loop == PANELS ? shape->short_rows : design->rows;
    const int64_t last_vectors = ceil_div(columns - (panels - 1) * shape->columns, shape->lanes);
    const int spared =
        last_vectors <= shape->narrow_vectors    ? design->vectors - shape->narrow_vectors
        : last_vectors <= shape->trimmed_vectors ? design->vectors - shape->trimmed_vectors
                                                 : 0;
    /* A dot product has a vector to itself, and a step takes a word of k in each lane. */
    bool dots = design->loop == DOT_PRODUCTS, is_amx = design->micro_kernel == AMX_TILES;
    const int step = (dots ? shape->lanes : 1) * shape->terms;
    return (struct largest_tile){
        .device = device,
        .costs = device->vector_bytes == 64 ? &wide_costs : &narrow_costs,
        .contraction = contraction,
        .design = design,
        .shape = shape,
        .rows = (double)min64(strips * design->rows, round_up(contraction->m, unit)),
        .strips = (double)strips,
        .columns = (double)columns,
        .panels = (double)panels,
        .vectors = (double)(dots     ? round_up(columns, design->vectors)
                            : is_amx ? ceil_div(columns, shape->lanes)
                                     : panels * design->vectors - spared),
        .steps = (double)round_up(ceil_div(shape->slice_k, step), is_amx ? shape->lanes : 1),
        .pieces = fmax(1, (double)design->vector_bytes / device->vector_bytes),
    };
}

/* The share of so many bytes that a cache of that size cannot keep. */
static double overflow(double bytes, double cache)
{
    return fmin(fmax(bytes / cache - 1, 0), 1);
}

static double multiplying(const struct largest_tile *tile)
{
    enum { TILE_VECTORS = 16 * 16 };
    const struct costs *costs = tile->costs;
    const struct cpu_design *design = tile->design;
    const struct cpu_shape *shape = tile->shape;
    double products = tile->rows * tile->vectors;
    if (design->micro_kernel == AMX_TILES) {
        double parts = ceil((double)shape->depth / shape->terms / design->strip_k);
        return products * (tile->steps * costs->tile_step / TILE_VECTORS +
                           (double)shape->blocks * parts * costs->tile_restart / 16);
    }
    int rows = design->rows, vectors = design->vectors;
    bool needs_scratch = shape->terms == 2 && design->micro_kernel == ANY_VECTORS;
    bool spills =
        tile->pieces * (rows + 1) * vectors + 1 + needs_scratch > vector_registers(tile->device);
    double each = costs->multiply + costs->load[design->loop] * (rows + vectors) / (rows * vectors);
    /* The CPUs that have AMX take longer for vdpbf16ps than for its two multiply-adds. */
    each *= tile->pieces * (spills ? 2.5 : 1) *
            (design->micro_kernel == BF16_VECTORS && tile->device->has_amx ? 3 : 1);
    double chains = design->loop == PANELS ? tile->strips * tile->panels * costs->chain : 0;
    return tile->steps * fmax(products * each, chains);
}

/* The contiguous stretches of so many elements of a window, for one pixel. */
static double runs_in(const struct window *window, double elements)
{
    bool joins = window->dilation[0] == 1 && window->input_pitch[0] == window->channels;
    return ceil(elements / (double)max64(window->channels * (joins ? window->filter[0] : 1), 1));
}

static double preparing_a(const struct largest_tile *tile)
{
    const struct costs *costs = tile->costs;
    const struct contraction *contraction = tile->contraction;
    const struct cpu_shape *shape = tile->shape;
    const bool is_raw = tile->design->micro_kernel != ANY_VECTORS;
    double runs = is_window(contraction, &contraction->a)
                      ? runs_in(&contraction->window, (double)shape->slice_k)
                      : 0;
    if (tile->design->loop != PANELS)
        return tile->strips * tile->panels * runs * costs->span;
    if (!shape->stages_a)
        return tile->strips * runs * (costs->span + tile->panels * costs->register_tile);
    double vectors = tile->steps / shape->lanes * tile->pieces;
    if (stages_squares(contraction))
        return (double)round_up((int64_t)tile->rows, shape->lanes) * vectors *
               (costs->transpose + (shape->terms - 1) * costs->convert);
    if (contraction->a.strided)
        return tile->rows * tile->steps * costs->edge;
    return tile->rows *
           (runs * costs->run + vectors * (is_raw ? costs->copy : shape->terms * costs->convert));
}

static double preparing_b(const struct largest_tile *tile)
{
    const struct costs *costs = tile->costs;
    const struct contraction *contraction = tile->contraction;
    const struct cpu_shape *shape = tile->shape;
    const struct operand *b = &contraction->b;
    const enum loop loop = tile->design->loop;
    const bool is_raw = tile->design->micro_kernel != ANY_VECTORS;
    const double k = (double)shape->slice_k, vectors = tile->vectors * tile->steps * tile->pieces;
    if (contraction->window.on_b && loop == SWEEPS) /* finding each tap, for a run of pixels */
        return ceil(k / fmin((double)contraction->window.output[0], SWEPT_PIXELS)) * tile->panels *
               (costs->span + tile->strips * costs->register_tile);
    if (contraction->window.on_b && shape->terms == 1 &&
        contraction->window.channels % shape->lanes == 0)
        return vectors * costs->convert;
    if (contraction->window.on_b)
        return k * runs_in(&contraction->window, tile->columns) * costs->run +
               vectors * (costs->copy + shape->terms * costs->convert);
    double cycles = 0;
    if (shape->packs_b && b->k_major)
        cycles = vectors * (costs->transpose + (is_raw ? 0 : (shape->terms - 1) * costs->convert));
    else if (shape->packs_b)
        cycles = vectors * shape->terms * (is_raw ? costs->copy : costs->convert);
    else if (loop == PANELS && !is_packed_already(contraction)) /* each strip converts B anew */
        cycles = vectors * tile->strips;
    if (b->k_major || b->in_panels)
        return cycles;
    if (loop != DOT_PRODUCTS && !is_raw)
        cycles += k * (double)(contraction->n % shape->lanes) * costs->edge *
                  (loop == SWEEPS ? tile->strips : 1);
    return cycles + (tile->columns < (double)contraction->n ? k * costs->jump : 0);
}

/* Packing so many lines, alone or for so many tiles. What is shared passes through memory once
 * more, with no multiplications to hide that. */
static double shared_among(const struct largest_tile *tile, double alone, double lines,
                           int64_t tiles)
{
    const struct costs *costs = tile->costs;
    const double words = lines * tile->steps * tile->shape->bytes / 4;
    return tiles > 1 ? (alone + words * costs->shared) / (double)tiles +
                           words * costs->far_shared[tile->design->micro_kernel == AMX_TILES] +
                           costs->share * (double)tile->shape->workers
                     : alone;
}

/* What happens to the sums outside the micro-kernel, and to operands that outgrow their cache. */
static double between_blocks(const struct largest_tile *tile)
{
    const struct costs *costs = tile->costs;
    const struct cpu_design *design = tile->design;
    const struct cpu_shape *shape = tile->shape;
    const double blocks = (double)shape->blocks, sums = tile->rows * tile->vectors;
    double cycles = blocks * (costs->block + tile->strips * tile->panels * costs->register_tile);
    if (design->micro_kernel != AMX_TILES)
        cycles += blocks * sums * costs->sum[design->loop];
    if (design->loop != PANELS)
        return cycles;
    double words = (double)shape->depth / shape->terms, line_bytes = words * shape->bytes;
    double b_bytes = line_bytes * tile->columns, sum_bytes = sums * design->vector_bytes;
    double strip_bytes =
        design->rows * shape->bytes * (design->strip_k ? fmin(words, design->strip_k) : words);
    return cycles +
           (blocks - 1) * sums * costs->far_sum *
               overflow(sum_bytes + b_bytes, costs->second_level) +
           tile->steps * tile->strips * tile->vectors * costs->far_b *
               overflow(b_bytes, costs->second_level) +
           tile->steps / shape->lanes * tile->rows * tile->panels * costs->far_a *
               overflow(strip_bytes, costs->first_level);
}

static double finishing(const struct largest_tile *tile)
{
    const struct costs *costs = tile->costs;
    const struct contraction *contraction = tile->contraction;
    const int lanes = tile->shape->lanes;
    double rows = fmin(tile->rows, (double)contraction->m), vectors = ceil(tile->columns / lanes);
    double alone = contraction->out.strided ? tile->columns : (double)(contraction->n % lanes);
    return rows * (vectors * costs->finish + alone * costs->edge) +
           rows * vectors * ceil(log2(contraction->slices)) * costs->add_slice;
}

static double moving(const struct largest_tile *tile)
{
    const struct costs *costs = tile->costs;
    const struct contraction *contraction = tile->contraction;
    const struct window *window = &contraction->window;
    const struct type_facts *b = &clg_types[contraction->b.type];
    const enum loop loop = tile->design->loop;
    double k = (double)tile->shape->slice_k, rows = fmin(tile->rows, (double)contraction->m);
    double a_bytes = rows * k * type_bytes(contraction->a.type);
    double b_bytes = tile->columns * k * b->bytes / b->elements;
    /* The taps of a window mostly meet pixels that are in the cache. */
    double strides = (double)window->stride[0] * (double)window->stride[1];
    double fresh = window->rank ? fmin(1, sqrt(strides / (double)max64(tap_count(window), 1))) : 1;
    *(window->on_b ? &b_bytes : &a_bytes) *= fresh;
    /* A slice's sums are written, and read again. */
    double out_bytes =
        rows * tile->columns *
        (contraction->slices > 1 ? 2 * tile->shape->bytes : type_bytes(contraction->out.type));
    return (a_bytes * costs->a[loop] + b_bytes * costs->b[loop] + out_bytes * costs->out) / 4;
}

/* Nothing prefetches a worker's first block. Of prepared weights, only a large one counts: tiles
 * that are narrower still lose more on the output than they gain. */
static double starting(const struct largest_tile *tile)
{
    enum { SMALL_BLOCK_WORDS = 64 << 10 };
    const struct cpu_shape *shape = tile->shape;
    if (!shape->packs_b && tile->design->loop != PANELS)
        return 0;
    const double words = tile->columns * (double)shape->depth / shape->terms;
    return tile->costs->first_b * fmax(words - (shape->packs_b ? 0 : SMALL_BLOCK_WORDS), 0);
}

/* Half, if each worker has whole columns of tiles, and pairs of them where they differ. */
static double triangle_share(const struct contraction *contraction, const struct cpu_shape *shape,
                             int64_t workers)
{
    bool is_balanced = shape->tiles_n % (contraction->triangles.a ? workers : 2 * workers) == 0;
    return 0.5 + (is_balanced ? 0 : 0.5 / (double)ceil_div(shape->tiles, workers));
}

/* The share of a piece by which workers end apart. Among many, some start late or share their core,
 * which slows AMX fourfold. */
static double straggling(const struct cpu_design *design, int64_t workers)
{
    if (workers <= FEW_WORKERS)
        return workers > 1 ? 0.15 : 0;
    return design->micro_kernel == AMX_TILES ? 1 : 0.58;
}

double clg_cpu_microseconds(const struct device *device, const struct contraction *contraction,
                            const struct cpu_design *design, const struct cpu_shape *shape)
{
    const struct largest_tile tile = largest_tile(device, contraction, design, shape);
    double products = multiplying(&tile), memory = moving(&tile);
    double cycles =
        products + memory - tile.costs->overlap * fmin(products, memory) +
        shared_among(&tile, preparing_a(&tile), tile.rows, shape->shares_a ? shape->tiles_n : 1) +
        shared_among(&tile, preparing_b(&tile), tile.columns,
                     shape->shares_b ? shape->tiles_m : 1) +
        between_blocks(&tile) + finishing(&tile);
    /* Taking pieces from each other, workers even out about half of what their shares differ by.
     * With several blocks, that gains about what it costs to go through B again. */
    const int pieces = shape->blocks > 1 ? 1 : shape->pieces;
    const int64_t workers = min64(shape->tiles, shape->workers);
    double rounds = (double)ceil_div(shape->tiles * pieces, workers) / pieces;
    rounds = (rounds + (double)ceil_div(shape->tiles, workers)) / 2;
    rounds += straggling(design, workers) / pieces;
    if (has_triangles(contraction) && design->loop == PANELS)
        rounds *= triangle_share(contraction, shape, workers);
    return clg_kernel_microseconds(device, contraction, rounds * cycles + starting(&tile));
}
