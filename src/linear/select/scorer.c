#include "linear/select/scorer.h"

#include "base/error.h"

/* About the time that it takes to start a thread, twice over. */
static const double PRODUCTS_PER_THREAD = 4e5;

static int count_parts(const sto_rows *rows, int64_t outputs, int64_t threads) {
    const sto_matrix *x = &rows->x;
    const double width = x->row_starts ? 3 * (double)x->entries / (double)sto_imax(x->rows, 1) : (double)x->columns;
    const double products = (double)rows->count * (width + 20) * (double)outputs;
    const double worth = sto_min(products / PRODUCTS_PER_THREAD, (double)rows->count / STO_SCORE_BLOCK);
    return worth < 2 ? 1 : (int)sto_min(worth, threads ? (double)threads : sto_cpu_count());
}

sto_status sto_scorer_init(sto_scorer *scorer, const sto_model *model, const sto_data *data, int64_t threads,
                           sto_error *error) {
    if (threads < 0)
        return STO_FAIL(error, STO_ERROR_SETTING, "threads must be at least 0, not %lld", (long long)threads);
    STO_TRY(sto_rows_init(&scorer->rows, &data->x, data->subset, data->subset_size, error));
    if (!data->x.row_starts) scorer->rows.x.columns = sto_imin(data->x.columns, model->info.features);
    scorer->model = &model->info;
    scorer->kernels = STO_PICK_ISA(sto_row_kernels);
    scorer->offsets = data->offsets;
    scorer->parts = count_parts(&scorer->rows, model->info.outputs, threads);
    atomic_init(&scorer->bad_row, -1);
    return STO_OK;
}

/* Negative numbers count as huge. */
static bool all_below(sto_format format, sto_row row, int64_t limit) {
    uint32_t outside = 0;
    if (sto_index_bytes(format) == 4) {
        const uint32_t *indices = row.indices, narrow_limit = (uint32_t)sto_imin(limit, (int64_t)INT32_MAX + 1);
        for (int64_t e = 0; e < row.count; e++) outside |= indices[e] >= narrow_limit;
    } else {
        const uint64_t *indices = row.indices;
        for (int64_t e = 0; e < row.count; e++) outside |= indices[e] >= (uint64_t)limit;
    }
    return !outside;
}

/* Whether the kernels, which trust indices, may read these rows. */
static bool within_model(const sto_scorer *scorer, sto_span span) {
    const sto_rows *rows = &scorer->rows;
    const int64_t limit = sto_imin(rows->x.columns, scorer->model->features);
    for (int64_t i = span.begin; i < span.end && !sto_is_dense(rows->format); i++) {
        if (!all_below(rows->format, sto_row_at(rows->format, rows, i), limit)) return false;
    }
    return true;
}

/* Skips the columns that the model lacks. An index outside the matrix gives NaN. */
STO_INLINE double guarded_dot(sto_format format, sto_row row, int64_t columns, const double *w, int64_t features) {
    double sum = 0;
    for (int64_t e = 0; e < row.count; e++) {
        const int64_t j = sto_row_index(format, row, e);
        if (j < 0 || j >= columns) return NAN;
        if (j < features) sum += sto_row_value(format, row, e) * w[j];
    }
    return sum;
}

static void multiply(const sto_scorer *scorer, sto_span span, const double *w, int64_t outputs, double *z) {
    const sto_rows *rows = &scorer->rows;
    const int64_t features = scorer->model->features;
    memset(z, 0, (size_t)((span.end - span.begin) * outputs) * sizeof *z);
    if (features == 0 && sto_is_dense(rows->format)) return;
    if (within_model(scorer, span)) {
        scorer->kernels->scores_by_output(rows, span, w, outputs, features, z);
        return;
    }
    for (int64_t i = span.begin; i < span.end; i++) {
        const sto_row row = sto_row_at(rows->format, rows, i);
        for (int64_t k = 0; k < outputs; k++) {
            *z++ = STO_BY_FORMAT(rows->format, guarded_dot, row, rows->x.columns, w + k * features, features);
        }
    }
}

bool sto_score(sto_scorer *scorer, sto_span span, sto_span outputs, double *z) {
    const sto_model_info *model = scorer->model;
    multiply(scorer, span, model->coef + outputs.begin * model->features, outputs.end - outputs.begin, z);
    for (int64_t i = span.begin; i < span.end; i++) {
        const int64_t row = sto_row_number(&scorer->rows, i);
        const double offset = scorer->offsets ? scorer->offsets[row] : 0;
        for (int64_t k = outputs.begin; k < outputs.end; k++, z++) {
            if (!isfinite(*z + offset)) {
                atomic_store(&scorer->bad_row, row);
                return false;
            }
            *z += offset + model->intercept[k];
        }
    }
    return true;
}

static sto_status name_fault(const sto_scorer *scorer, int64_t row, sto_error *error) {
    STO_TRY(sto_rows_find_fault(&scorer->rows, error));
    if (scorer->offsets && !isfinite(scorer->offsets[row])) {
        return STO_FAIL_AT(error, row, "the offset is %g", scorer->offsets[row]);
    }
    return STO_FAIL_AT(error, row, "the values are so large that the score overflows");
}

sto_status sto_scorer_run(sto_scorer *scorer, sto_task task, void *context, sto_error *error) {
    sto_pool *pool = NULL;
    if (scorer->parts > 1) STO_TRY(sto_pool_new(scorer->parts, &pool, error));
    sto_pool_run(pool, scorer->parts, task, context);
    sto_pool_free(pool);
    const int64_t row = atomic_load(&scorer->bad_row);
    return row < 0 ? STO_OK : name_fault(scorer, row, error);
}
