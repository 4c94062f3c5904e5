/* Each line of inputs.txt: the fuzzer's starting points, and what it has found. */
#include "fuzz/readers.h"
#include "support/suite.h"

extern const struct embedded_file fuzz_inputs[];

START_TEST(no_input_upsets_its_reader)
{
    int count = 0;
    for (const char *line = (const char *)fuzz_inputs->text; *line; count++) {
        size_t length = strcspn(line, "\n");
        say("%.*s", (int)length, line);
        LLVMFuzzerTestOneInput((const uint8_t *)line, length);
        line += length + 1;
    }
    ck_assert_int_gt(count, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, no_input_upsets_its_reader);
}
