/* A learner that release 0.1.0 stored from C. tests/cli/test_released_files.py has the other kinds of file. */
#include <stdio.h>

#include "support/check.h"

static void learn_rows(sto_online *online, int first, int end) {
    for (int i = first; i < end; i++) {
        const double x[] = {i % 3 - 1, (i * 7 % 11) / 4.0, i % 4 == 0}, y = (i + i / 7) % 3;
        const sto_data row = {.x = {.rows = 1, .columns = 3, .values = x}, .y = &y};
        assert_ok(sto_online_learn(online, &row, nullptr, nullptr, &error));
    }
}

TEST(it_goes_on_as_it_did_in_that_release) {
    static char bytes[4096];
    FILE *file = fopen(TESTS_FOLDER "/store/0.1.0/learner.bytes", "rb");
    require(file, "the file is missing");
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    sto_online *online;
    assert_ok(sto_online_from_bytes(bytes, size, &online, &error));
    const sto_online_info *info = sto_online_describe(online);
    assert_true(info->rows == 20 && info->classes == 3);
    assert_near(info->progressive_loss, 1.2387436471894686, 1e-15);
    learn_rows(online, 20, 40);
    assert_near(info->progressive_loss, 1.2232932540214994, 1e-6);
    sto_online_free(online);
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_goes_on_as_it_did_in_that_release)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
