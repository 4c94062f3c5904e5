#include "support/covering.h"

#include "support/sampler.h"

#include <math.h>

enum { DRAWS = 1500 };

#define NARROW "matmul m=5 n=19 "
#define FEW_CHANNELS "conv batch=2 input=19x17 in_channels=3 out_channels=40 filter=3x3 padding=1 "
#define GRADIENT "conv filter=3x3 padding=1 pass=filter_gradient "
#define DEPTHWISE "conv in_channels=80 out_channels=80 groups=80 filter=3x3 padding=1 "

/* The problems that cases take in turn, each at least once. They are ragged and span several of
 * the largest tiles. A family's one with a `slice` is for split_k, with so much k, or so many
 * images, for each part. */
static const struct subject {
    const char *filter, *problem;
    int slice;
} subjects[] = {
    {"direct", "matmul m=37 n=43 k=29", 0},
    {"direct", NARROW "trans_b=1", 8},

    {"cpu dots=0", "matmul m=801 n=141 k=300", 0},
    {"cpu dots=0 share=1", "matmul m=301 n=141 k=300 batch=2 trans_a=1", 0},
    {"cpu dots=0 share=1 turn=0 split_m=1",
     "conv batch=9 input=6x6 in_channels=45 out_channels=50 filter=3x3 pass=filter_gradient", 0},
    {"cpu dots=1", "matmul m=27 n=141 k=4203 trans_b=1", 0},
    {"cpu dots=1", "matmul m=27 n=301 k=203", 0},
    {"cpu dots=1 turn=0",
     "conv batch=2 input=7x75 in_channels=96 out_channels=3 filter=3x5 stride=1x2 padding=2x3 "
     "pass=filter_gradient",
     0},
    {"cpu dots=0", NARROW "trans_b=1", 64},

    {"int8", "matmul m=37 n=75 k=1280 trans_b=1 b_type=q4_k math=int8", 0},

    {"amx", "matmul m=2101 n=77 k=1100 type=bf16", 0},
    {"amx", "matmul m=75 n=141 k=2203 trans_a=1 trans_b=1 type=u8 b_type=i8 zero_a=tensor", 0},
    {"amx", NARROW "trans_b=1 type=bf16 out_type=f32", 128},

    {"avx512_bf16", "matmul m=801 n=141 k=301 type=bf16", 0},
    {"avx512_bf16", NARROW "trans_b=1 type=bf16 out_type=f32", 128},

    {"tiled", "matmul m=601 n=300 k=70", 0},
    {"tiled", NARROW "trans_b=1", 32},

    {"gemv", "matmul m=19 n=75 k=2600 trans_b=1", 0},
    {"gemv", "matmul m=19 n=536 k=301", 0},
    {"gemv", "matmul m=3 n=75 k=9216 trans_b=1 b_type=q4_k", 0},
    {"gemv", NARROW "trans_b=1", 256},

    {"depthwise",
     "conv batch=2 input=9x31 in_channels=272 out_channels=272 groups=272 filter=3x3 padding=1", 0},
    {"depthwise", DEPTHWISE "batch=2 input=9x11 pass=data_gradient", 0},
    {"depthwise",
     "conv batch=2 input=9x11 in_channels=96 out_channels=48 groups=16 filter=1 pass=data_gradient",
     0},

    {"depthwise_gradient",
     "conv batch=2 input=5x131 in_channels=96 out_channels=144 groups=48 filter=2x11 padding=1x7 "
     "pass=filter_gradient",
     0},
    {"depthwise_gradient",
     "conv batch=2 input=9x11 in_channels=32 out_channels=48 groups=16 filter=1 "
     "pass=filter_gradient",
     0},
    {"depthwise_gradient", DEPTHWISE "input=1x5 pass=filter_gradient", 1},

    {"stencil", DEPTHWISE "batch=2 input=19x31", 0},
    {"stencil", DEPTHWISE "batch=2 input=19x31 stride=2 pass=data_gradient", 0},

    {"strip_gradient", DEPTHWISE "batch=2 input=19x31 pass=filter_gradient", 0},
    {"strip_gradient",
     "conv batch=3 input=6x56 in_channels=72 out_channels=72 groups=72 filter=9x11 stride=1x2 "
     "padding=4x5 pass=filter_gradient",
     0},
    {"strip_gradient", DEPTHWISE "input=32x3 pass=filter_gradient", 1},

    {"substitution", "trsm m=301 n=75", 0},

    {"overlap_add",
     "conv batch=2 input=9x7 in_channels=20 out_channels=6 filter=5x4 stride=3x2 pass=transposed",
     0},

    {"merged_groups",
     "conv batch=2 input=9x7 in_channels=72 out_channels=120 groups=24 filter=3x2 "
     "pass=filter_gradient",
     0},

    {"winograd",
     "conv batch=2 input=13x10 in_channels=38 out_channels=92 groups=2 filter=3x3 padding=1 "
     "math=winograd",
     0},

    {"mma", "matmul m=201 n=173 k=117 trans_a=1 type=f64", 0},
    {"mma", "matmul m=1100 n=520 k=520 trans_b=1 type=bf16", 0},
    {"mma", "matmul m=601 n=523 k=517 type=f16 out_type=f32", 0},
    {"mma", FEW_CHANNELS "type=bf16", 0},
    {"mma", NARROW "trans_b=1 type=bf16 out_type=f32", 128},

    {"hopper", "matmul m=1100 n=520 k=904 trans_b=1 type=bf16", 0},
    {"hopper", "matmul m=601 n=523 k=901 type=f16 out_type=f32", 0},
    {"hopper", "matmul m=40 n=24 k=904 trans_a=1 type=bf16", 0},
    {"hopper", FEW_CHANNELS "type=bf16", 0},
    {"hopper", GRADIENT "batch=5 input=13x21 in_channels=96 out_channels=264 type=f16", 0},
    {"hopper", NARROW "trans_b=1 type=bf16 out_type=f32", 128},

    {"skinny", "matmul m=37 n=250 k=4480 trans_b=1 type=bf16", 0},
    {"skinny", "matmul m=37 n=250 k=4480 trans_b=1 type=f16 b_type=q4_0 out_type=f32", 0},
    {"skinny", NARROW "trans_b=1 type=bf16 out_type=f32", 128},

    {"mixed", "matmul m=301 n=530 k=4352 trans_b=1 type=bf16 b_type=q4_k out_type=f32", 0},
    {"mixed", "matmul m=301 n=531 k=4448 trans_b=1 type=f16 b_type=q5_0 out_type=f32", 0},
    {"mixed", "matmul m=301 n=532 k=4448 trans_b=1 type=bf16 b_type=u4 zero_b=column out_type=f32",
     0},
    {"mixed", NARROW "trans_b=1 type=bf16 b_type=q4_0 out_type=f32", 256},

    {"patch", "conv batch=9 input=35x270 in_channels=3 out_channels=136 filter=3x3 type=bf16", 0},
    {"patch",
     "conv batch=9 input=35x70 in_channels=160 out_channels=160 groups=20 filter=3x3 type=f16", 0},
    {"patch",
     "conv batch=3 input=15x30 in_channels=24 out_channels=16 filter=3x3 type=f16 "
     "pass=data_gradient",
     0},

    {"patch_gradient", GRADIENT "batch=2 input=35x270 in_channels=3 out_channels=136 type=bf16", 0},
    {"patch_gradient",
     GRADIENT "batch=3 input=19x37 in_channels=72 out_channels=40 stride=2 type=f16", 0},
    {"patch_gradient",
     GRADIENT "batch=3 input=19x37 in_channels=88 out_channels=176 groups=11 type=f16", 0},
    {"patch_gradient", GRADIENT "input=3x5 in_channels=8 out_channels=8 type=bf16 out_type=f32", 1},
};

struct search {
    struct covering *covering;
    const struct device *device;
    struct sampler sampler;
    const struct subject *subject_of[MOST_COVERING_CASES];
};

static bool is_covered(const struct covering *covering, int parameter, int value)
{
    for (int i = 0; i < covering->count; i++)
        if (covering->cases[i].choice.values[parameter] == value)
            return true;
    return false;
}

static bool is_split_k(const struct parameter *parameter)
{
    return strcmp(parameter->name, "split_k") == 0;
}

/* Mostly one that no case has yet. */
static int draw_value(struct search *search, int index)
{
    const struct parameter *parameter = &search->covering->solver->parameters[index];
    int value, draws = one_in(&search->sampler, 4) ? 1 : 3 * parameter->count;
    do
        value = pick(&search->sampler, parameter->values, parameter->count);
    while (--draws && is_covered(search->covering, index, value));
    return value;
}

static struct covering_case draw_case(struct search *search, const struct subject *subject,
                                      const struct choice *compiled)
{
    const struct solver *solver = search->covering->solver;
    struct covering_case drawn = {.choice = {.solver = solver}};
    /* Chance alone seldom finds values that fit together. */
    const struct choice preset =
        clg_choice_preset(solver, (int)between(&search->sampler, 0, solver->preset_count - 1));
    const bool is_near_preset = one_in(&search->sampler, 2);
    struct choice filter;
    char text[CLGEMM_MAX_TEXT] = "";
    clg_append(text, sizeof text, "%s", subject->problem);
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        const struct parameter *parameter = &solver->parameters[i];
        int *value = &drawn.choice.values[i];
        if (!parameter->name)
            continue;
        *value = compiled && parameter->role == COMPILED         ? compiled->values[i]
                 : is_split_k(parameter) && !subject->slice      ? 1
                 : is_near_preset && one_in(&search->sampler, 2) ? preset.values[i]
                                                                 : draw_value(search, i);
        if (is_split_k(parameter) && subject->slice)
            clg_append(text, sizeof text, strstr(text, "conv") ? " batch=%d" : " k=%d",
                       subject->slice * *value);
    }
    assert_ok(clg_choice_parse(&filter, subject->filter));
    filter.solver = solver;
    clg_choice_restrict(&drawn.choice, &filter);
    drawn.problem = problem_of(text);
    return drawn;
}

/* A compiled value counts for more than all others together, since compiling is a test's cost. */
static int gain_of(const struct covering *covering, const struct choice *choice)
{
    int gain = 0;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        const struct parameter *parameter = &covering->solver->parameters[i];
        if (parameter->name && !is_covered(covering, i, choice->values[i]))
            gain += parameter->role == COMPILED ? CLG_MAX_PARAMETERS : 1;
    }
    return gain;
}

/* Adds the drawn case that gains most, and of those the quickest, unless it gains too little. It
 * keeps the compiled values of `compiled`, if that is given. */
static bool add_case(struct search *search, const struct subject *subject,
                     const struct choice *compiled, int least_gain)
{
    struct covering *covering = search->covering;
    double quickest = INFINITY;
    ck_assert_int_lt(covering->count, MOST_COVERING_CASES);
    for (int i = 0; i < (compiled ? DRAWS / 5 : DRAWS); i++) {
        const struct covering_case drawn = draw_case(search, subject, compiled);
        int gain = gain_of(covering, &drawn.choice);
        if (gain < least_gain)
            continue;
        double microseconds = estimate_of(&drawn.choice, search->device, &drawn.problem);
        if (isinf(microseconds) || (gain == least_gain && microseconds >= quickest))
            continue;
        covering->cases[covering->count] = drawn;
        least_gain = gain;
        quickest = microseconds;
    }
    if (isfinite(quickest))
        search->subject_of[covering->count++] = subject;
    return isfinite(quickest);
}

static void add_first_case(struct search *search, const struct subject *subject)
{
    if (!add_case(search, subject, NULL, 0))
        ck_abort_msg("\"%s\" must serve %s", subject->filter, subject->problem);
}

void cover_parameters(struct covering *covering, const struct solver *solver,
                      const struct device *device)
{
    struct search search = {.covering = covering, .device = device};
    const struct subject *whole[COUNT_OF(subjects)], *split = NULL;
    int count = 0;
    covering->solver = solver;
    covering->count = 0;
    for (const struct subject *each = subjects; each < subjects + COUNT_OF(subjects); each++) {
        struct choice filter;
        assert_ok(clg_choice_parse(&filter, each->filter));
        if (strcmp(filter.solver->name, solver->name) == 0)
            *(each->slice ? &split : &whole[count++]) = each;
    }
    for (int i = 0; i < count; i++)
        add_first_case(&search, whole[i]);
    for (int i = 0, misses = 0; misses < count; i++)
        misses = add_case(&search, whole[i % count], NULL, CLG_MAX_PARAMETERS) ? 0 : misses + 1;
    for (int i = 0, compiled = covering->count; i < compiled; i++)
        while (add_case(&search, search.subject_of[i], &covering->cases[i].choice, 1))
            continue;
    /* Last, since its problem is too narrow to show much of any other parameter. */
    while (split && add_case(&search, split, NULL, 1)) {
        const struct choice *compiled = &covering->cases[covering->count - 1].choice;
        while (add_case(&search, split, compiled, 1))
            continue;
    }
}

clgemm_status check_coverage(const struct covering *covering)
{
    char missing[CLG_MAX_MESSAGE] = "";
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        const struct parameter *parameter = &covering->solver->parameters[i];
        for (int j = 0; parameter->name && j < parameter->count; j++)
            if (!is_covered(covering, i, parameter->values[j]))
                clg_append(missing, sizeof missing, " %s=%d", parameter->name,
                           parameter->values[j]);
    }
    if (*missing)
        return clg_fail(CLGEMM_UNSUPPORTED, "no case of %s has%s", covering->solver->name, missing);
    return CLGEMM_SUCCESS;
}
