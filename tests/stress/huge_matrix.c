/* Matrices of more than 2^31 entries, in little memory: one block of rows is mapped again and again, and a last block,
 * which begins at entry 2^31, is different. The same problem with row weights in place of the repeats is the check. */
#include <stdio.h>
#include <sys/mman.h>

#include "support/sample.h"

enum { PER_ROW = 512, BLOCK_ROWS = 4096, BLOCK = PER_ROW * BLOCK_ROWS, REPEATS = (1LL << 31) / BLOCK };
enum { ROWS = (REPEATS + 1) * BLOCK_ROWS, LAST_WEIGHT = 100, SPREAD = 16, ITEM = 4 };

/* Makes REPEATS copies of the first of two blocks, and then the second. */
static void *stretch(const void *blocks) {
    const size_t size = (size_t)BLOCK * ITEM;
    FILE *file = tmpfile();
    require(file && fwrite(blocks, size, 2, file) == 2 && fflush(file) == 0, "cannot write a temporary file");
    char *all = mmap(nullptr, (REPEATS + 1) * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(all != MAP_FAILED, "there is no address space");
    for (size_t i = 0; i <= REPEATS; i++) {
        const off_t offset = i < REPEATS ? 0 : (off_t)size;
        require(mmap(all + i * size, size, PROT_READ, MAP_SHARED | MAP_FIXED, fileno(file), offset) != MAP_FAILED,
                "cannot map block %zu", i);
    }
    fclose(file);
    return all;
}

static const int64_t *even_starts() {
    int64_t *starts = SCRATCH(int64_t, ROWS + 1);
    for (int64_t i = 0; i <= ROWS; i++) starts[i] = i * PER_ROW;
    return starts;
}

static sto_data two_blocks(bool sparse) {
    float *values = SCRATCH(float, 2 * BLOCK);
    int32_t *indices = SCRATCH(int32_t, 2 * BLOCK);
    double *y = filled(2 * BLOCK_ROWS, 0), *weights = filled(2 * BLOCK_ROWS, REPEATS);
    seed_draws(1);
    for (int e = 0; e < 2 * BLOCK; e++) {
        values[e] = (float)(draw_normal() / sqrt(PER_ROW));
        indices[e] = e % PER_ROW * SPREAD + (int32_t)draw_below(SPREAD);
        y[e / PER_ROW] += e < BLOCK ? values[e] : -values[e];
    }
    for (int i = BLOCK_ROWS; i < 2 * BLOCK_ROWS; i++) weights[i] = LAST_WEIGHT;
    const sto_matrix dense = {2 * BLOCK_ROWS, PER_ROW, STO_FLOAT32, .values = values};
    const sto_matrix csr = {2 * BLOCK_ROWS,
                            PER_ROW * SPREAD,
                            STO_FLOAT32,
                            values,
                            .row_starts = even_starts(),
                            .indices = indices,
                            .entries = 2 * BLOCK,
                            .start_type = STO_INT64};
    return (sto_data){.x = sparse ? csr : dense, .y = y, .weights = weights};
}

static int64_t row_behind(int64_t row) { return row % BLOCK_ROWS + (row < ROWS - BLOCK_ROWS ? 0 : BLOCK_ROWS); }

static sto_data stretched(const sto_data *small) {
    double *y = filled(ROWS, 0), *weights = filled(ROWS, 1);
    for (int64_t i = 0; i < ROWS; i++) y[i] = small->y[row_behind(i)];
    for (int64_t i = ROWS - BLOCK_ROWS; i < ROWS; i++) weights[i] = LAST_WEIGHT;
    sto_data huge = {.x = small->x, .y = y, .weights = weights};
    huge.x.rows = ROWS;
    huge.x.values = stretch(small->x.values);
    if (!small->x.indices) return huge;
    huge.x.indices = stretch(small->x.indices);
    huge.x.entries = (int64_t)ROWS * PER_ROW;
    return huge;
}

static const double *scores_of(const sto_model *model, const sto_data *data) {
    double *scores = filled(data->x.rows, NAN);
    assert_ok(sto_predict(model, &data->x, nullptr, STO_PREDICT_SCORES, 0, scores, &error));
    return scores;
}

static void check_layout(bool sparse) {
    const sto_data small = two_blocks(sparse), huge = stretched(&small);
    sto_settings *settings = settings_of("loss=squared l2=0.001 threads=0");
    const sto_model *model = fit_data(&huge, settings);
    const sto_model_info *info = sto_model_describe(model);
    const double optimum = sto_model_describe(fit_data(&small, settings))->objective;
    sto_settings_free(settings);
    assert_int_equal(info->stop, STO_STOP_CONVERGED);
    assert_near(info->objective, optimum, 1e-4 * optimum);

    const double *scores = scores_of(model, &huge), *expected = scores_of(model, &small);
    for (int64_t i = 0; i < ROWS; i++) assert_near(scores[i], expected[row_behind(i)], 1e-12);
}

TEST(dense_rows) { check_layout(false); }
TEST(sparse_rows) { check_layout(true); }

int main() {
    const struct CMUnitTest tests[] = {SAMPLE_TEST(dense_rows), SAMPLE_TEST(sparse_rows)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
