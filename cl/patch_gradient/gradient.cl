/* A filter's gradient on tensor cores. A tile is all the taps of TILE_CHANNELS inputs by TILE_ROWS
 * outputs, for each of TILE_GROUPS groups. Every tap reads the one patch, so the input comes from
 * memory once, and not once for each tap.
 *
 * A product has two octets of the input for its 16 lines, one of the gradient for its 8, and 16
 * pixels for k. A warp's job is WARP_PAIRS by WARP_BLOCKS of those, for every SHARES-th slice. */

#define TAPS (FILTER_X * FILTER_Y)
#define OCTETS (TAPS * TAP_OCTETS)
#define PAIR_JOBS (((OCTETS + 1) / 2 + WARP_PAIRS - 1) / WARP_PAIRS)
#define BLOCK_JOBS ((ROW_OCTETS + WARP_BLOCKS - 1) / WARP_BLOCKS)
#define JOBS (TILE_GROUPS * PAIR_JOBS * BLOCK_JOBS)
#define SHARES (GROUP_SIZE / 32 / JOBS)

#define ALL_ROWS (TILE_GROUPS * TILE_ROWS)
#define ROW_VECTORS ((TAPS * TILE_CHANNELS + 3) / 4)
#define SUMS_PITCH (4 * (ROW_VECTORS | 1)) /* so that a warp's sums lie in different banks */

typedef float job_sums[WARP_PAIRS][WARP_BLOCKS][4];

struct job {
    uint share, group, first_octet, first_block;
    uint
        taps[WARP_PAIRS]; /* in the patch, from a pixel's first tap to the lane's octet of a pair */
};

INLINE struct job job_of(uint warp)
{
    struct job job = {warp / JOBS, warp % JOBS / (PAIR_JOBS * BLOCK_JOBS),
                      warp % PAIR_JOBS * 2 * WARP_PAIRS,
                      warp / PAIR_JOBS % BLOCK_JOBS * WARP_BLOCKS};
#pragma unroll
    for (int pair = 0; pair < WARP_PAIRS; pair++) {
        uint own = min(job.first_octet + 2 * pair + lane_id() / 8 % 2, OCTETS - 1U),
             tap = own / TAP_OCTETS;
        job.taps[pair] = place_in_patch(tap % FILTER_X * DILATION_X, tap / FILTER_X * DILATION_Y) +
                         job.group * TAP_OCTETS + own % TAP_OCTETS;
    }
    return job;
}

/* Eight lanes each name one pixel of: two octets for the first eight pixels, then for the others.
 */
INLINE void load_octets(uint *parts, __local const octet *own)
{
    const uint address = (uint)(size_t)own;
    load_matrices(parts, 0, &address, true);
}

INLINE void multiply(job_sums sums, const struct job *job, __local const octet *stage,
                     struct corner corner)
{
#pragma unroll 1
    for (uint first = 16 * job->share; first < corner.inside.y * TILE_X; first += 16 * SHARES) {
        const uint pixel = first + lane_id() / 16 * 8 + lane_id() % 8;
        __local const octet *gradients =
            stage + PATCH_OCTETS + pixel * GRADIENT_PITCH + job->group * ROW_OCTETS;
        __local const octet *inputs =
            stage + place_in_patch(pixel % TILE_X * STRIDE_X, pixel / TILE_X * STRIDE_Y);
        uint blocks[(WARP_BLOCKS + 1) / 2][4], pairs[WARP_PAIRS][4];
#pragma unroll
        for (int block = 0; block < WARP_BLOCKS; block += 2)
            load_octets(blocks[block / 2],
                        gradients +
                            min(job->first_block + block + lane_id() / 8 % 2, ROW_OCTETS - 1U));
            /* Past the output, the gradient's zeros stand in for the input, which may be infinite.
             */
#pragma unroll
        for (int pair = 0; pair < WARP_PAIRS; pair++)
            load_octets(pairs[pair],
                        is_output(corner, pixel) ? inputs + job->taps[pair] : gradients);
#pragma unroll
        for (int pair = 0; pair < WARP_PAIRS; pair++)
#pragma unroll
            for (int block = 0; block < WARP_BLOCKS; block++) {
                const uint *parts = blocks[block / 2] + block % 2, b[2] = {parts[0], parts[2]};
                add_product(sums[pair][block], pairs[pair], b);
            }
    }
}

INLINE void share_sums(__local float *shares, job_sums sums, const struct job *job)
{
    shares +=
        (job->share * ALL_ROWS + job->group * TILE_ROWS + 8 * job->first_block + own_column()) *
            SUMS_PITCH +
        job->first_octet * SMALLER(TILE_CHANNELS, 8) + own_row();
#pragma unroll
    for (int i = 0; i < 2 * WARP_PAIRS; i++)
#pragma unroll
        for (int j = 0; j < 2 * WARP_BLOCKS; j++)
            if (job->first_octet + i < OCTETS && job->first_block + j / 2 < ROW_OCTETS &&
                own_row() < TILE_CHANNELS)
                shares[(j / 2 * 8 + j % 2) * SUMS_PITCH + i * SMALLER(TILE_CHANNELS, 8)] =
                    sums[i / 2][j / 2][i % 2 * 2 + j % 2];
}

INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    const struct arguments *sizes = call->sizes;
    const int slices = sizes->tiling.slices.value, channels = sizes->window.channels;
    const int group = tile->batch * TILE_GROUPS + (uint)row / TILE_ROWS;
    const int channel = tile->n * TILE_CHANNELS + (uint)column % TILE_CHANNELS;
    return (struct place){
        tile->out_batch + (group - tile->batch) * slices,
        group < sizes->batch ? tile->m * TILE_ROWS + (uint)row % TILE_ROWS : sizes->m,
        channel < channels ? (uint)column / TILE_CHANNELS * channels + channel : sizes->n};
}

INLINE void write_totals(const struct call *call, const struct tile *tile,
                         __local const float *shares)
{
#pragma unroll 1
    for (uint at = get_local_id(0); at < ALL_ROWS * ROW_VECTORS; at += GROUP_SIZE) {
        const uint row = at / ROW_VECTORS, column = at % ROW_VECTORS * 4;
        float4 total = 0;
#pragma unroll
        for (int share = 0; share < SHARES; share++)
            total +=
                *(__local const float4 *)(shares + (share * ALL_ROWS + row) * SUMS_PITCH + column);
        deliver_vector(call, tile, total, row, column);
    }
}

KERNEL
{
    __local octet memory[LARGER(STAGES * STAGE_OCTETS, SHARES * ALL_ROWS * SUMS_PITCH / 4)];
    const struct call call = THIS_CALL;
    const struct tile tile = slice_at(&arguments, get_group_id(0));
    const struct job job = job_of(warp_id());
    job_sums sums = {{{0}}};
    uint loaded = 0; /* the stage before that of the step */
#pragma unroll 1
    for (int step = tile.first_step - (STAGES - 1); step < tile.end_step; step++) {
        const uint ready = loaded + 1 < STAGES ? loaded + 1 : 0;
        const bool loads = step < tile.end_step - (STAGES - 1);
        __local octet *stage = memory + loaded * STAGE_OCTETS;
        struct pixels_in_flight held;
        await_copies(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (loads) {
            const struct corner corner = corner_of(&arguments, step + STAGES - 1);
            start_patch(&held, stage, &call, &tile, corner);
            start_gradients(stage, &call, &tile, corner);
        }
        commit_copies();
        if (step >= tile.first_step)
            multiply(sums, &job, memory + ready * STAGE_OCTETS, corner_of(&arguments, step));
        if (loads)
            finish_patch(&held, stage);
        loaded = ready;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    share_sums((__local float *)memory, sums, &job);
    barrier(CLK_LOCAL_MEM_FENCE);
    write_totals(&call, &tile, (__local const float *)memory);
    join_slices(&call, &tile, (__local int *)memory);
}
