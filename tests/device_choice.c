/* Which device is chosen, and what is made of its answers, on a fake platform. */
#include "fake_driver.h"
#include "support/suite.h"

enum { INTEL = 0x8086, NVIDIA = 0x10DE, AMD = 0x1002 };

#define DEVICES(...) install_fake_devices((const struct fake_device *const[]){__VA_ARGS__, NULL})
#define EMBEDDED .profile = "EMBEDDED_PROFILE", .extensions = "cl_khr_icd cles_khr_int64"

static const struct fake_device
    cpu = {"Ryzen", .type = CL_DEVICE_TYPE_CPU, .units = 256, .clock_mhz = 5000},
    iris = {"Iris Xe", .vendor_id = INTEL, .units = 96, .clock_mhz = 1400, .is_integrated = true},
    large_apu = {"gfx1151", .units = 40, .clock_mhz = 2900, .is_integrated = true},
    laptop = {"RTX 3050", .vendor_id = NVIDIA, .units = 16, .clock_mhz = 1500},
    small_arc = {"Arc A380", .vendor_id = INTEL, .units = 128, .clock_mhz = 2000};

static void assert_finds(const char *selector, const struct fake_device *expected)
{
    cl_device_id id;
    unsetenv("CLGEMM_DEVICE");
    assert_ok(clgemm_device_find(&id, selector));
    ck_assert_str_eq(((const struct fake_device *)id)->name, expected->name);
}

static struct device facts_of(const struct fake_device *fake)
{
    struct device device;
    assert_ok(clg_device_query(&device, (cl_device_id)fake));
    return device;
}

START_TEST(a_discrete_gpu_comes_first_and_a_cpu_last)
{
    DEVICES(&cpu, &iris, &large_apu, &small_arc, &laptop);
    assert_finds(NULL, &laptop);
    assert_finds("gpu", &laptop);
    assert_finds("iris", &iris);
    assert_finds("cpu", &cpu);
    DEVICES(&large_apu, &small_arc);
    assert_finds(NULL, &small_arc);
    DEVICES(&cpu, &iris);
    assert_finds(NULL, &iris);
}
END_TEST

static const struct {
    struct fake_device device;
    const char *reason;
} unfit[] = {
    {{"Clover", .version = "OpenCL 1.1 Mesa 22.3.6"}, "Clover has OpenCL 1.1"},
    {{"Busy", .is_unavailable = true}, "Busy is not available"},
    {{"FPGA", .lacks_compiler = true}, "FPGA has no OpenCL C compiler"},
    {{"Big", .is_big_endian = true}, "another byte order"},
    {{"Tiny", .profile = "EMBEDDED_PROFILE"}, "without 64-bit integers"},
    {{"Tiny", EMBEDDED, .argument_bytes = 256}, "bytes of kernel arguments"},
    {{"Tiny", EMBEDDED, .f32_lacks = CL_FP_ROUND_TO_NEAREST}, "without rounding to nearest"},
    {{"Tiny", EMBEDDED, .f32_lacks = CL_FP_INF_NAN}, "without infinities"},
};

START_TEST(a_device_that_cannot_serve_is_passed_over_or_refused_with_the_reason)
{
    const struct fake_device *device = &unfit[_i].device;
    cl_device_id id;
    clgemm_context *context;
    DEVICES(device, &cpu);
    assert_finds(NULL, &cpu);
    const char *const selectors[] = {"0", "gpu", device->name};
    for (size_t i = 0; i < COUNT_OF(selectors); i++)
        assert_fails(clgemm_device_find(&id, selectors[i]), CLGEMM_UNSUPPORTED, unfit[_i].reason);
    assert_fails(clgemm_context_create(&context, NULL, (cl_device_id)device), CLGEMM_UNSUPPORTED,
                 unfit[_i].reason);
    DEVICES(device);
    assert_fails(clgemm_device_find(&id, NULL), CLGEMM_UNSUPPORTED, unfit[_i].reason);
}
END_TEST

START_TEST(an_embedded_device_with_all_that_kernels_need_is_served)
{
    const struct fake_device mali = {"Mali", EMBEDDED, .is_integrated = true};
    DEVICES(&cpu, &mali);
    assert_finds(NULL, &mali);
}
END_TEST

START_TEST(fma_is_used_where_it_is_hardware)
{
    struct device device = facts_of(&(struct fake_device){"GPU", .f32_lacks = CL_FP_FMA});
    ck_assert(!device.has_fma && device.has_f64_fma);
    device = facts_of(&(struct fake_device){"GPU", .f64_lacks = CL_FP_FMA});
    ck_assert(device.has_fma && !device.has_f64_fma);
    device = facts_of(&(struct fake_device){"GPU", .lacks_f64 = true});
    ck_assert(device.has_fma && !device.has_f64_fma);
#ifdef __x86_64__
    struct fake_device modest = cpu;
    modest.f32_lacks = modest.f64_lacks = CL_FP_FMA;
    device = facts_of(&modest);
    bool host_has_it = __builtin_cpu_supports("fma") || __builtin_cpu_supports("fma4");
    ck_assert(device.has_fma == host_has_it && device.has_f64_fma == host_has_it);
#endif
}
END_TEST

static void assert_whole_characters(const char *text)
{
    json_t *string = json_string(text);
    ck_assert_msg(string, "\"%s\" is not UTF-8", text);
    json_decref(string);
}

static const int name_lengths[] = {127, 128, 200, 2000};

START_TEST(a_long_name_is_not_cut_inside_a_character)
{
    char name[4096] = "";
    cl_device_id id;
    for (int i = 0; i < name_lengths[_i]; i++)
        clg_append(name, sizeof name, "\xC3\xA9");
    const struct fake_device accented = {.name = name};
    struct device device = facts_of(&accented);
    const char *const texts[] = {device.name, device.vendor, device.driver, device.architecture};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_whole_characters(texts[i]);
    DEVICES(&laptop, &accented);
    assert_finds(name, &accented);
    DEVICES(&laptop);
    assert_fails(clgemm_device_find(&id, name), CLGEMM_INVALID, "no device matches");
    assert_whole_characters(clgemm_error_message());
}
END_TEST

START_TEST(a_name_is_filed_without_what_changes_with_the_driver)
{
    static const char *const names[][2] = {
        {"pthread-haswell-AMD EPYC", "haswell-AMD EPYC"},
        {"gfx90a:sramecc+:xnack-", "gfx90a"},
        {"Radeon RX 6600 (navi23, LLVM 15.0.6, DRM 3.49)", "Radeon RX 6600"},
        {"Intel(R) Arc(TM) A770 Graphics", "Intel(R) Arc(TM) A770 Graphics"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct device device = facts_of(&(struct fake_device){.name = names[i][0]});
        ck_assert_str_eq(device.name, names[i][1]);
    }
}
END_TEST

#define XMX                                                                                        \
    .vendor_id = INTEL,                                                                            \
    .extensions = "cl_intel_subgroup_local_block_io cl_intel_subgroup_matrix_multiply_accumulate"

static const struct {
    struct fake_device device;
    enum matrix_unit_id unit;
    int compute_units;
} cards[] = {
    {{"gfx90a:sramecc+:xnack-", .vendor_id = AMD, .units = 104}, UNIT_gfx90a, 104},
    {{"gfx942:sramecc+:xnack-", .vendor_id = AMD, .units = 304}, UNIT_gfx942, 304},
    {{"gfx1102", .vendor_id = AMD, .units = 16}, UNIT_gfx11, 16},
    {{"gfx1201", .vendor_id = AMD, .units = 32}, UNIT_gfx12, 32},
    {{"gfx1030", .vendor_id = AMD, .units = 40}, NO_UNIT, 40},
    {{"AMD Radeon RX 7900 XTX (gfx1100, LLVM 15.0.6)", .vendor_id = AMD, .units = 96}, NO_UNIT, 96},
    {{"Arc A770", XMX, .units = 512, .least_sub_group = 8}, UNIT_dg2, 32},
    {{"Arc B580", XMX, .units = 160, .least_sub_group = 16}, UNIT_pvc, 20},
    {{"Iris Xe", .vendor_id = INTEL, .units = 96, .least_sub_group = 8}, NO_UNIT, 96},
};

START_TEST(a_card_is_known_by_its_matrix_unit_and_keeps_its_database)
{
    char path[CLG_MAX_PATH], ending[32];
    const struct device device = facts_of(&cards[_i].device);
    ck_assert_int_eq(matrix_unit_of(&device), cards[_i].unit);
    ck_assert_int_eq(device.compute_units, cards[_i].compute_units);
    clg_database_path(path, &device);
    snprintf(ending, sizeof ending, "-%ucu.json", cards[_i].device.units);
    assert_contains(path, ending);
}
END_TEST

START_TEST(a_forced_matrix_unit_must_exist)
{
    struct device device;
    setenv("CLGEMM_MATRIX_UNIT", "sm_75", 1);
    ck_assert_str_eq(facts_of(&laptop).name, "RTX 3050 as sm_75");
    setenv("CLGEMM_MATRIX_UNIT", "gfx7", 1);
    assert_fails(clg_device_query(&device, (cl_device_id)&laptop), CLGEMM_INVALID,
                 "use one of sm_75");
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, a_card_is_known_by_its_matrix_unit_and_keeps_its_database, cards);
    tcase_add_test(tests, a_forced_matrix_unit_must_exist);
    tcase_add_test(tests, a_discrete_gpu_comes_first_and_a_cpu_last);
    add_table_test(tests, a_device_that_cannot_serve_is_passed_over_or_refused_with_the_reason,
                   unfit);
    tcase_add_test(tests, an_embedded_device_with_all_that_kernels_need_is_served);
    tcase_add_test(tests, fma_is_used_where_it_is_hardware);
    add_table_test(tests, a_long_name_is_not_cut_inside_a_character, name_lengths);
    tcase_add_test(tests, a_name_is_filed_without_what_changes_with_the_driver);
}
