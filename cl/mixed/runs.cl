/* The scales of the mixed family's weights. A RUN of them is `scale` times its codes, plus `min`.
 * Four lanes share a line, and each works out the coefficients of every fourth run of a step. */

#define STRIPS (WARP_N / 16) /* of 16 lines, in a warp */
#define LINES (2 * STRIPS)   /* of a lane */
#define RUNS (STEP / RUN)
#define OWN_RUNS LARGER(RUNS / 4, 1)
#define SCALES_SUMS (SCALING == SCALED_SUMS || SCALING == SCALED_CODES)

typedef float strip_sums[LARGER(TILE_M, 8) / 2];

struct coefficients {
    float scale, min;
    uint bias;
};

/* What a lane knows of a step. */
struct step {
    uint lines[LINES];
    struct coefficients own[LINES][OWN_RUNS];
    float block_scales[LINES]; /* with SCALED_CODES */
};

/* In the tile. */
INLINE int line_number(uint warp, int line)
{
    return warp * WARP_N + 8 * line + own_row();
}

INLINE uint own_k(int run)
{
    return (4 * run + lane_id() % 4) % RUNS * RUN;
}

/* Scales and zero points that lie apart from the weights. They are loaded a step early, and
 * converting them then would wait for them. */
struct side_tensors {
    STORAGE(B_SCALE_TYPE) scale[LINES][OWN_RUNS];
    int zero[LINES][OWN_RUNS];
    __global const STORAGE(B_SCALE_TYPE) * scales_of[LINES];
    __global const STORAGE(B_ZERO_TYPE) * zeros_of[LINES];
};

#define SCALE_FROM_f32(stored) (stored)
#define SCALE_FROM_f16(stored) from_f16_pair(stored).x
#define SCALE_FROM_bf16(stored) from_bf16_pair(stored).x

INLINE struct line line_of(const struct call *call, const struct tile *tile, int number)
{
    return line_at(call, SIDE_B, tile->batch, min(tile->n * TILE_N + number, call->sizes->n - 1));
}

INLINE void find_side_tensors(struct side_tensors *found, const struct call *call,
                              const struct tile *tile, uint warp)
{
#pragma unroll
    for (int j = 0; j < LINES * (B_BLOCK_SCALE || B_ZERO); j++) {
        const struct line line = line_of(call, tile, line_number(warp, j));
        found->scales_of[j] = AUX(call, SLOT_B_SCALE, B_SCALE_TYPE) +
                              coding_index(call, SIDE_B, CLGEMM_PER_BLOCK, &line, 0);
        found->zeros_of[j] =
            AUX(call, SLOT_B_ZERO, B_ZERO_TYPE) + coding_index(call, SIDE_B, B_ZERO, &line, 0);
        /* Or the compiler would work them out again in each step. */
        if (B_BLOCK_SCALE)
            PTX("" : "+l"(found->scales_of[j]));
        if (B_ZERO)
            PTX("" : "+l"(found->zeros_of[j]));
    }
}

INLINE void load_side_tensors(struct side_tensors *loaded, const struct arguments *sizes, int step)
{
#pragma unroll
    for (int run = 0; run < OWN_RUNS; run++) {
        const uint k = min((uint)step * STEP + own_k(run), (uint)sizes->k - 1);
        const uint block = divide_whole(k, &sizes->block);
#pragma unroll
        for (int j = 0; j < LINES; j++) {
            if (B_BLOCK_SCALE)
                loaded->scale[j][run] = loaded->scales_of[j][block];
            if (B_ZERO)
                loaded->zero[j][run] = loaded->zeros_of[j][B_ZERO == CLGEMM_PER_BLOCK ? block : 0];
        }
    }
}

/* Later, they would queue up behind the weights. */
INLINE void prefetch_side_tensors(const struct call *call, const struct tile *tile, uint item,
                                  uint items)
{
    const uint apart = 32 * RUN, first = tile->first_step * STEP;
    const uint end = min((uint)tile->end_step * STEP, (uint)call->sizes->k);
#pragma unroll 1
    for (; B_BLOCK_SCALE && first < end && first + item / TILE_N * apart < end + apart;
         item += items) {
        const struct line line = line_of(call, tile, item % TILE_N);
        const long index = coding_index(call, SIDE_B, CLGEMM_PER_BLOCK, &line,
                                        min(first + item / TILE_N * apart, end - 1));
        prefetch_into_l2(AUX(call, SLOT_B_SCALE, B_SCALE_TYPE) + index);
        if (B_ZERO == CLGEMM_PER_BLOCK)
            prefetch_into_l2(AUX(call, SLOT_B_ZERO, B_ZERO_TYPE) + index);
    }
}

#if B_PACKED == GGUF_BLOCKS
#define LOCAL_HALF(from) from_f16_pair(*(__local const ushort *)(from)).x

INLINE struct coefficients coefficients_at(uint line, const struct side_tensors *loaded, int j,
                                           int run)
{
    const uint k = own_k(run);
    const struct gguf_weight at = FORMAT_AT(k % FORMAT.block_weights);
    __local const uchar *block =
        (__local const uchar *)(size_t)(line + k / FORMAT.block_weights * FORMAT.block_bytes);
    const float d = at.d_is_exponent ? power_of_exponent(block[at.d]) : LOCAL_HALF(block + at.d);
    return (struct coefficients){(SCALING == SCALED_CODES ? 1 : d) * INTEGER_IN(block, at.scale),
                                 HAS_MIN ? at.min_sign * CODE_UNIT * LOCAL_HALF(block + at.dmin) *
                                               INTEGER_IN(block, at.min)
                                         : 0};
}

#define block_scale_at(line) LOCAL_HALF((__local const uchar *)(size_t)(line) + FORMAT.d)
#else
#define block_scale_at(line) 0

INLINE struct coefficients coefficients_at(uint line, const struct side_tensors *loaded, int j,
                                           int run)
{
    struct coefficients found = {.bias = B_ZERO ? bias_of(loaded->zero[j][run]) : 0};
#if B_BLOCK_SCALE
    found.scale = JOIN(SCALE_FROM_, B_SCALE_TYPE)(loaded->scale[j][run]);
#endif
    return found;
}
#endif

/* Once the step's weights are in `slot`. */
INLINE void enter_step(struct step *entered, const struct side_tensors *loaded,
                       const struct call *call, const struct tile *tile, uint warp, uint slot,
                       int step)
{
    __global const input *first =
        first_line(call, tile, SIDE_B).start + (long)step * STEP_BYTES_OF_B;
    slot = after_arrival(slot);
#pragma unroll
    for (int j = 0; j < LINES; j++) {
        const int number = line_number(warp, j);
        entered->lines[j] =
            slot + number * LINE_PITCH + misalignment(first + number * call->sizes->b.ld);
        if (SCALING == SCALED_CODES)
            entered->block_scales[j] = block_scale_at(entered->lines[j]);
#pragma unroll
        for (int run = 0; run < OWN_RUNS; run++) {
            struct coefficients own = coefficients_at(entered->lines[j], loaded, j, run);
            const float leading = from_bf16_pair(pair_of(own.scale)).x;
            if (SCALING == SCALED_TWICE)
                own.scale = as_float(to_bf16_pair((float2)(leading, own.scale - leading)));
            if (SCALING == SCALED_PAIRS || SCALING == SCALED_CODES)
                own.scale = as_float(pair_of(own.scale));
            if (SCALING == SCALED_PAIRS)
                own.min = as_float(pair_of(own.min));
            entered->own[j][run] = own;
        }
    }
}

INLINE float from_owner(float own, int k)
{
    return as_float(from_lane(as_uint(own), k / RUN % 4));
}

/* Those of each of the lane's lines, for the run that starts at k. A single row's sums are scaled
 * by the lane that has the scale. */
INLINE void share_run(struct coefficients *run, const struct step *step, int k)
{
#pragma unroll
    for (int j = 0; j < LINES; j++) {
        const struct coefficients own = step->own[j][k / RUN / 4];
        run[j].scale = SCALING != NO_SCALES && TILE_M > 1 ? from_owner(own.scale, k) : 0;
        run[j].min = HAS_MIN && !SCALES_SUMS ? from_owner(own.min, k) : 0;
        run[j].bias = B_ZERO == CLGEMM_PER_BLOCK ? from_lane(own.bias, k / RUN % 4) : own.bias;
    }
}

INLINE uint scaled(uint pair, const struct coefficients *run)
{
    if (SCALING == SCALED_PAIRS || SCALING == SCALED_CODES)
        return fma_pairs(pair, as_uint(run->scale),
                         HAS_MIN && !SCALES_SUMS ? as_uint(run->min) : SIGN_BITS);
    if (SCALING == SCALED_TWICE) {
        uint leading, rest;
        __asm__("{.reg .b16 low, high; mov.b32 {low, high}, %2; mov.b32 %0, {low, low};"
                "mov.b32 %1, {high, high};}"
                : "=r"(leading), "=r"(rest)
                : "r"(as_uint(run->scale)));
        return fma_pairs(pair, leading, fma_pairs(pair, rest, SIGN_BITS));
    }
    if (SCALING != SCALED_FLOATS)
        return pair;
    const float2 codes = JOIN(JOIN(from_, A_TYPE), _pair)(pair);
    return TO_PAIR(A_TYPE)(HAS_MIN ? fma(codes, (float2)run->scale, (float2)run->min)
                                   : codes * run->scale);
}

/* The lane's share of a strip's 16 weights from k on, as the wide operand of an instruction. */
INLINE void decode_slice(uint *fragment, const struct step *step, const struct coefficients *run,
                         int strip, int k)
{
#pragma unroll
    for (int i = 0; i < 2; i++) {
        const int j = 2 * strip + i;
        uint pairs[2];
        decode_codes(pairs, step->lines[j], k, run[j].bias);
        fragment[i] = scaled(pairs[0], &run[j]);
        fragment[2 + i] = scaled(pairs[1], &run[j]);
    }
}
