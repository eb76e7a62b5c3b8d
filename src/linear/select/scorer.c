#include "linear/select/scorer.h"

#include <float.h>

#include "base/error.h"

/* The most weights to copy, unless the rows have even more entries. */
enum { MOST_COPIED = 1 << 25 };

/* About the time that it takes to start a thread, twice over. */
static constexpr double PRODUCTS_PER_THREAD = 4e5;

static int count_threads(const sto_rows *rows, int64_t outputs, int64_t threads) {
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
    scorer->own_kernels = STO_PICK_ISA(sto_score_kernels);
    scorer->weights = (sto_weight_table){model->coef, model->info.features, 1, model->info.features};
    scorer->copy = nullptr;
    scorer->parts = scorer->threads = count_threads(&scorer->rows, model->info.outputs, threads);
    atomic_init(&scorer->bad_row, -1);
    return STO_OK;
}

/* Whether the kernels that trust indices may read these rows. */
static bool within_model(const sto_scorer *scorer, sto_span span) {
    const int64_t limit = sto_imin(scorer->rows.x.columns, scorer->model->features);
    return sto_is_dense(scorer->rows.format) || scorer->own_kernels->indices_below(&scorer->rows, span, limit);
}

static void multiply(const sto_scorer *scorer, sto_span span, sto_span outputs, double *z) {
    const sto_rows *rows = &scorer->rows;
    const int64_t count = outputs.end - outputs.begin;
    sto_weight_table w = scorer->weights;
    w.values += outputs.begin * w.output_pitch;
    if ((sto_is_dense(rows->format) || scorer->model->outputs == 1) && within_model(scorer, span)) {
        memset(z, 0, (size_t)((span.end - span.begin) * count) * sizeof *z);
        if (w.features > 0) scorer->kernels->scores_by_output(rows, span, w.values, count, w.output_pitch, z);
    } else if (scorer->copy && within_model(scorer, span)) {
        scorer->own_kernels->interleaved(rows, span, w, count, z);
    } else {
        scorer->own_kernels->guarded(rows, span, w, count, z);
    }
}

/* Adds the offset and the intercepts. Returns false if a score was not finite without the intercept. */
static bool complete(double *restrict z, int64_t count, double offset, const double *intercepts) {
    bool finite = true;
    for (int64_t k = 0; k < count; k++) {
        finite &= fabs(z[k] + offset) <= DBL_MAX;
        z[k] += offset + intercepts[k];
    }
    return finite;
}

bool sto_score(sto_scorer *scorer, sto_span span, sto_span outputs, double *z) {
    const int64_t count = outputs.end - outputs.begin;
    multiply(scorer, span, outputs, z);
    for (int64_t i = span.begin; i < span.end; i++, z += count) {
        const long long row = sto_row_number(&scorer->rows, i);
        if (complete(z, count, scorer->offsets ? scorer->offsets[row] : 0, scorer->model->intercept + outputs.begin))
            continue;
        long long known = -1; /* the first is reported, whichever thread meets it */
        while (!atomic_compare_exchange_weak(&scorer->bad_row, &known, row) && (known < 0 || row < known)) continue;
        return false;
    }
    return true;
}

static void copy_weights(void *context, int part, int parts) {
    const sto_scorer *scorer = context;
    const sto_model_info *model = scorer->model;
    const sto_span features = sto_share(model->features, part, parts);
    for (int64_t j = features.begin; j < features.end; j++) {
        double *weights = scorer->copy + j * scorer->weights.feature_pitch;
        for (int64_t k = 0; k < model->outputs; k++) weights[k] = model->coef[k * model->features + j];
    }
}

/* With a feature's weights side by side, an entry of a sparse row costs a few vectors and not a cache line for each
 * output. That repays a copy if the features recur. */
static void interleave_weights(sto_scorer *scorer, sto_pool *pool, sto_arena *arena) {
    const sto_rows *rows = &scorer->rows;
    const int64_t features = scorer->model->features, outputs = scorer->model->outputs;
    if (sto_is_dense(rows->format) || outputs == 1 || rows->count < STO_SCORE_BLOCK) return;
    const int64_t entries = sto_row_start(&rows->x, rows->x.rows) - sto_row_start(&rows->x, 0);
    const int64_t pitch = outputs <= 4 ? 4 : (outputs + 7) / 8 * 8;
    if ((double)entries * (double)rows->count < 3 * (double)features * (double)rows->x.rows) return;
    if (features * pitch > sto_imax(entries, MOST_COPIED)) return;
    scorer->copy = STO_NEW(arena, double, features *pitch + STO_TABLE_SLACK);
    if (!scorer->copy) return;
    scorer->weights = (sto_weight_table){scorer->copy, features, pitch, 1};
    sto_pool_run(pool, scorer->parts, copy_weights, scorer);
}

static sto_status name_fault(const sto_scorer *scorer, int64_t row, sto_error *error) {
    STO_TRY(sto_rows_find_fault(&scorer->rows, error));
    if (scorer->offsets && !isfinite(scorer->offsets[row])) {
        return STO_FAIL_AT(error, row, "the offset is %g", scorer->offsets[row]);
    }
    return STO_FAIL_AT(error, row, "the values are so large that the score overflows");
}

sto_status sto_scorer_run(sto_scorer *scorer, sto_task task, void *context, sto_error *error) {
    sto_pool *pool = nullptr;
    if (scorer->threads > 1) STO_TRY(sto_pool_new(scorer->threads, &pool, error));
    sto_arena arena = {};
    interleave_weights(scorer, pool, &arena);
    sto_pool_run(pool, scorer->parts, task, context);
    sto_pool_free(pool);
    sto_arena_free(&arena);
    const int64_t row = atomic_load(&scorer->bad_row);
    return row < 0 ? STO_OK : name_fault(scorer, row, error);
}
