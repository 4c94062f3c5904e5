#include "shapes.h"

#include <math.h>

struct draft {
    char *text;
    uint64_t random;
};

#define ADD(draft, ...) clg_append((draft)->text, CLGEMM_MAX_TEXT, __VA_ARGS__)

static bool one_in(struct draft *draft, int count)
{
    return next_random(&draft->random) % (uint64_t)count == 0;
}

/* Each doubling is as likely as the next. */
static int size(struct draft *draft, double least, double most, int unit)
{
    double share = (double)(next_random(&draft->random) >> 11) * 0x1p-53;
    return (int)round_up(llround(least * pow(most / least, share)), unit);
}

/* Most lines are whole cache lines or vectors, and a few are odd. */
static int extent(struct draft *draft, double least, double most)
{
    int unit = one_in(draft, 10) ? 1 : least < 64 || one_in(draft, 3) ? 8 : 64;
    return size(draft, least, most, unit);
}

static void add_sizes(struct draft *draft, int m, int n, int k)
{
    ADD(draft, "matmul m=%d n=%d k=%d", m, n, k);
}

static void few_rows(struct draft *draft)
{
    int m = size(draft, 1, 1200, 1), n = size(draft, 700, 20000, 128);
    add_sizes(draft, m, n, size(draft, 700, 16000, 128));
    ADD(draft, " trans_b=%d", !one_in(draft, 3));
}

/* The weights are of each way to scale: by small blocks, with mins, by short runs and from a
 * tensor. */
static void quantised(struct draft *draft)
{
    static const char *const weights[] = {
        "q4_0", "q4_k", "q6_k", "u4 block=128 scale_b=block scale_type=bf16 zero_b=block"};
    int m = one_in(draft, 6) ? 1 : size(draft, 2, 2500, 1), n = size(draft, 1500, 30000, 128);
    add_sizes(draft, m, n, size(draft, 1500, 16000, 256));
    ADD(draft, " trans_b=1 b_type=%s", weights[next_random(&draft->random) % COUNT_OF(weights)]);
    ADD(draft, "%s", m > 100 && one_in(draft, 3) ? " math=rounded" : "");
}

static void general(struct draft *draft)
{
    int m = extent(draft, 64, 8000), n = extent(draft, 64, 8000);
    add_sizes(draft, m, n, extent(draft, 64, 8000));
    ADD(draft, "%s", one_in(draft, 5) ? " trans_a=1" : one_in(draft, 2) ? " trans_b=1" : "");
}

static void tall(struct draft *draft)
{
    int m = size(draft, 3000, 600000, 1), n = extent(draft, 16, 800);
    add_sizes(draft, m, n, extent(draft, 16, 800));
    ADD(draft, " trans_b=%d", one_in(draft, 2));
}

static void long_k(struct draft *draft)
{
    int m = extent(draft, 12, 300), n = one_in(draft, 2) ? m : extent(draft, 12, 800);
    add_sizes(draft, m, n, size(draft, 10000, 900000, 8));
    ADD(draft, " trans_a=%d", !one_in(draft, 4));
}

static void short_k(struct draft *draft)
{
    int m = extent(draft, 1000, 8000), n = extent(draft, 1000, 8000);
    add_sizes(draft, m, n, extent(draft, 16, 300));
    ADD(draft, " trans_b=%d", one_in(draft, 2));
}

static void batch(struct draft *draft)
{
    int side = size(draft, 6, 260, one_in(draft, 2) ? 2 : one_in(draft, 2) ? 8 : 1);
    add_sizes(draft, side, side, side);
    ADD(draft, " batch=%d", size(draft, 1e6, 2e7, 1) / (side * side) + 1);
}

static void matrix_by_vector(struct draft *draft)
{
    int m = extent(draft, 1500, 12000);
    add_sizes(draft, m, 1, extent(draft, 1500, 12000));
    ADD(draft, " trans_a=%d", one_in(draft, 2));
}

static void add_window(struct draft *draft, int side, int filter, int stride)
{
    static const char *const passes[] = {"forward", "forward", "data_gradient", "filter_gradient"};
    int images = size(draft, 1, 48, 1);
    ADD(draft, "conv batch=%d input=%dx%d filter=%d stride=%d padding=%d pass=%s", images, side,
        side, filter, stride, filter / 2, passes[next_random(&draft->random) % COUNT_OF(passes)]);
}

/* A network's layers have the more channels, the smaller their images are. */
static int channels_at(struct draft *draft, int side, int unit)
{
    return size(draft, 1500.0 / side, 16000.0 / side, unit);
}

static void dense_layer(struct draft *draft)
{
    int side = size(draft, 6, 200, 1), filter = one_in(draft, 3) ? 1 : 3;
    int unit = side > 60 || one_in(draft, 5) ? (one_in(draft, 2) ? 8 : 32) : 64;
    add_window(draft, side, filter, one_in(draft, 3) ? 2 : 1);
    ADD(draft, " in_channels=%d", channels_at(draft, side, unit));
    ADD(draft, " out_channels=%d", channels_at(draft, side, unit));
}

static void winograd_layer(struct draft *draft)
{
    int side = size(draft, 7, 100, 1), images = size(draft, 2, 48, 1);
    ADD(draft, "conv batch=%d input=%dx%d filter=3 padding=1 math=winograd", images, side, side);
    ADD(draft, " in_channels=%d", channels_at(draft, side, 32));
    ADD(draft, " out_channels=%d", channels_at(draft, side, 32));
}

static void depthwise_layer(struct draft *draft)
{
    int side = size(draft, 6, 130, 1), filter = !one_in(draft, 2) ? 3 : one_in(draft, 3) ? 7 : 5;
    int channels = channels_at(draft, side / 2, one_in(draft, 2) ? 8 : 32);
    add_window(draft, side, filter, one_in(draft, 3) ? 2 : 1);
    ADD(draft, " in_channels=%d out_channels=%d groups=%d", channels, channels, channels);
}

static void grouped_layer(struct draft *draft)
{
    int side = size(draft, 6, 70, 1), width = 4 << next_random(&draft->random) % 4;
    int groups = size(draft, 8, 48, 4);
    add_window(draft, side, 3, one_in(draft, 3) ? 2 : 1);
    ADD(draft, " in_channels=%d out_channels=%d groups=%d", groups * width, groups * width, groups);
}

static void first_layer(struct draft *draft)
{
    int side = size(draft, 90, 400, 2), filter = one_in(draft, 2) ? 3 : 7;
    if (one_in(draft, 4)) /* a transformer's patches */
        ADD(draft, "conv batch=%d input=%dx%d filter=4 stride=4", size(draft, 4, 64, 1), side,
            side);
    else
        add_window(draft, side, filter, filter == 3 && one_in(draft, 2) ? 1 : 2);
    ADD(draft, " in_channels=3 out_channels=%d", size(draft, 12, 128, 16));
}

void draw_shape(char text[CLGEMM_MAX_TEXT], int number, uint64_t *random)
{
    /* Every kind of kernel takes programs of its own, so each kind of shape has few types. */
    static const struct {
        void (*draw)(struct draft *draft);
        const char *type;
    } kinds[] = {
        {few_rows, "bf16"},        {general, "f32"},
        {dense_layer, "bf16"},     {general, "bf16"},
        {depthwise_layer, "bf16"}, {general, "f64"},
        {dense_layer, "f32"},      {tall, "bf16"},
        {dense_layer, "bf16"},     {few_rows, "f32"},
        {grouped_layer, "bf16"},   {batch, "f64"},
        {few_rows, "bf16"},        {depthwise_layer, "f32"},
        {dense_layer, "bf16"},     {tall, "f32"},
        {first_layer, "bf16"},     {long_k, "f64"},
        {general, "bf16"},         {batch, "f32"},
        {dense_layer, "bf16"},     {short_k, "f64"},
        {depthwise_layer, "bf16"}, {long_k, "f32"},
        {few_rows, "bf16"},        {tall, "f64"},
        {dense_layer, "f32"},      {matrix_by_vector, "f32"},
        {short_k, "bf16"},         {grouped_layer, "f32"},
        {long_k, "bf16"},          {matrix_by_vector, "f64"},
        {first_layer, "f32"},      {batch, "bf16"},
        {short_k, "f32"},          {dense_layer, "bf16"},
        {quantised, "bf16"},       {winograd_layer, "f32"},
        {first_layer, "bf16"},     {grouped_layer, "bf16"},
        {quantised, "bf16"},
    };
    struct draft draft = {text, *random};
    size_t kind = (size_t)number % COUNT_OF(kinds);
    *text = '\0';
    kinds[kind].draw(&draft);
    ADD(&draft, " type=%s", kinds[kind].type);
    *random = draft.random;
}
