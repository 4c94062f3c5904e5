#include "solvers/gpu_core.h"

#include "solvers/costs.h"

#include <pthread.h>
#include <string.h>

enum core_id {
    PASCAL,
    VOLTA,
    TURING,
    A100,
    AMPERE,
    ADA,
    GCN,
    CDNA_2,
    CDNA_3,
    RDNA_2,
    RDNA_3,
    RDNA_4,
    XE_HPG,
    XE_HPC,
    H100,
    CORES
};

#define KI(count) ((count) << 10)

/* A compute unit of RDNA is a work-group processor, and one of Intel's is an Xe-core. The cards are
 * GTX 1080 Ti, V100, RTX 2080 Ti, A100, RTX 3090 and 4090; Radeon VII, MI210, MI300X, RX 6900 XT,
 * 7900 XTX and 9070 XT; Arc A770 and Max 1100; and H100, with the products that mma.sync reaches.
 */
/* clang-format off */
static const struct gpu_core cores[CORES] = {
    /* lanes, schedulers, warp_size, items, registers, local_bytes, register_step, local_rate,
     * products, byte_products, card */
    [PASCAL] = {128,  4, 32, 2048, KI(64),  KI(96),  8,   128, 0,    0,    {28,  1582, 484}},
    [VOLTA]  = {64,   4, 32, 2048, KI(64),  KI(96),  8,   128, 0,    0,    {80,  1530, 900}},
    [TURING] = {64,   4, 32, 1024, KI(64),  KI(64),  8,   64,  256,  1024, {68,  1545, 616}},
    [A100]   = {64,   4, 32, 2048, KI(64),  KI(164), 8,   128, 1024, 2048, {108, 1410, 1555}},
    [AMPERE] = {128,  4, 32, 1536, KI(64),  KI(100), 8,   128, 256,  1024, {82,  1695, 936}},
    [ADA]    = {128,  4, 32, 1536, KI(64),  KI(100), 8,   128, 256,  1024, {128, 2520, 1008}},
    [GCN]    = {64,   4, 64, 2560, KI(64),  KI(64),  8,   128, 0,    0,    {60,  1750, 1024}},
    [CDNA_2] = {64,   4, 64, 2048, KI(128), KI(64),  8,   128, 512,  512,  {104, 1700, 1638}},
    [CDNA_3] = {64,   4, 64, 2048, KI(128), KI(64),  8,   128, 1024, 2048, {304, 2100, 5300}},
    [RDNA_2] = {128,  4, 32, 2048, KI(128), KI(128), 8,   256, 0,    0,    {40,  2250, 512}},
    [RDNA_3] = {128,  4, 32, 2048, KI(192), KI(128), 8,   256, 512,  512,  {48,  2500, 960}},
    [RDNA_4] = {128,  4, 32, 2048, KI(192), KI(128), 8,   256, 1024, 2048, {32,  2970, 640}},
    [XE_HPG] = {128, 16, 8,  1024, KI(128), KI(128), 128, 128, 1024, 2048, {32,  2100, 560}},
    [XE_HPC] = {128,  8, 16, 1024, KI(128), KI(128), 128, 256, 2048, 4096, {56,  1550, 1229}},
    [H100]   = {128,  4, 32, 2048, KI(64),  KI(228), 8,   128, 1100, 2200, {132, 1980, 3350}},
};
/* clang-format on */

static const struct gpu_core *nvidia_core(int capability)
{
    if (capability >= 90 && capability < 120)
        return NULL;
    return &cores[capability < 70    ? PASCAL
                  : capability < 75  ? VOLTA
                  : capability < 80  ? TURING
                  : capability == 80 ? A100
                  : capability < 89  ? AMPERE
                                     : ADA];
}

const struct gpu_core *clg_gpu_core(const struct device *device)
{
    static const enum core_id with_unit[MATRIX_UNITS] = {
        [UNIT_gfx90a] = CDNA_2, [UNIT_gfx942] = CDNA_3, [UNIT_gfx11] = RDNA_3,
        [UNIT_gfx12] = RDNA_4,  [UNIT_dg2] = XE_HPG,    [UNIT_pvc] = XE_HPC};
    if (device->is_cpu)
        return NULL;
    if (device->compute_capability)
        return nvidia_core(device->compute_capability);
    if (with_unit[device->matrix_unit])
        return &cores[with_unit[device->matrix_unit]];
    if (strncmp(device->architecture, "gfx", 3) != 0)
        return NULL;
    return &cores[device->architecture[3] == '1' ? RDNA_2 : GCN];
}

static double memory_rate(const struct gpu_core *core)
{
    return 1e3 * core->card.gigabytes_per_second / core->card.compute_units / core->card.clock_mhz;
}

static bool ends_in(const char *name, const char *end)
{
    return strlen(name) >= strlen(end) && strcmp(strchr(name, '\0') - strlen(end), end) == 0;
}

/* A cost's name says what it goes by. Makers balance their caches against their lanes, and a wait
 * for memory takes a time, whatever the clock. The other costs count instructions. */
static double conversion(const char *name, const struct gpu_core *core)
{
    const struct gpu_core *fitted = &cores[H100];
    if (strcmp(name, "memory_rate") == 0)
        return memory_rate(core) / memory_rate(fitted);
    if (strcmp(name, "local_rate") == 0 || strcmp(name, "read_rate") == 0)
        return (double)core->local_rate / fitted->local_rate;
    if (core->products && (strcmp(name, "multiplying") == 0 || strcmp(name, "warp_product") == 0))
        return (double)fitted->products / core->products;
    if (ends_in(name, "_rate"))
        return (double)core->lanes / fitted->lanes;
    if (ends_in(name, "latency") || ends_in(name, "_cycles") || strcmp(name, "start") == 0)
        return (double)core->card.clock_mhz / fitted->card.clock_mhz;
    return 1;
}

static struct fitted_costs converted[CORES];

static void convert_costs(void)
{
    const struct cost_table *table;
    for (int core = 0; core < CORES; core++) {
        clg_set_default_costs(&converted[core]);
        for (int row = 0; (table = clg_cost_table(row)); row++)
            for (int i = 0; i < table->count; i++)
                converted[core].values[row][i] *= (float)conversion(table->names[i], &cores[core]);
    }
}

const struct fitted_costs *clg_costs_of_core(const struct gpu_core *core)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, convert_costs);
    return &converted[core - cores];
}
