/* Cross-validation: each thread takes a fold, walks its path of penalties, and keeps only the scores. */
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/cpu.h"
#include "base/error.h"
#include "base/numeric.h"
#include "base/pool.h"
#include "base/watch.h"
#include "linear/model.h"
#include "linear/select/folds.h"

/* A path is fitted in pieces whose models hold this many weights, or one for every four entries of the data. */
static constexpr double WEIGHTS_IN_A_PIECE = 1 << 22;

typedef struct fold_result {
    sto_error error;
    double weight;           /* of its held-out rows */
    sto_curve_point *points; /* one per penalty, and then the constant model's */
} fold_result;

typedef struct tuning {
    const sto_settings *settings;
    const sto_penalty *penalties;
    int64_t count;
    const sto_split *splits; /* the caller's folds, or null */
    int64_t fold_count;
    sto_folds folds;
    int64_t threads;
    fold_result *results;
    int64_t *numbers; /* each thread's list of rows */
    sto_watch watch;
    atomic_llong folds_begun, folds_ended, fits_ended;
    atomic_bool failed;
} tuning;

/* One fold's way along the path. */
typedef struct walk {
    tuning *job;
    sto_settings settings;
    sto_split split;
    sto_rows held_out;
    sto_span piece;
    int64_t fits_ended;
    sto_curve_point *points;
} walk;

static void note_fits_ended(walk *fold, int64_t fits) {
    atomic_fetch_add(&fold->job->fits_ended, fits - fold->fits_ended);
    fold->fits_ended = fits;
}

/* Passes on a fit's progress as one part of the whole. Only the caller's thread is heard. */
static bool relay(tuning *job, sto_progress progress) {
    progress.part = atomic_load(&job->fits_ended);
    progress.parts = job->fold_count * job->count + 1;
    if (progress.epoch_ended) sto_watch_report(&job->watch, progress);
    return sto_watch_cancelled(&job->watch) || atomic_load(&job->failed);
}

static bool relay_refit(const sto_progress *progress, void *job) { return relay(job, *progress); }

static bool relay_fold(const sto_progress *progress, void *user) {
    walk *fold = user;
    const int64_t length = fold->piece.end - fold->piece.begin;
    note_fits_ended(fold, fold->piece.begin + progress->part * length / sto_imax(progress->parts, 1));
    sto_progress shown = *progress;
    shown.model = nullptr; /* it has seen only some of the rows */
    return relay(fold->job, shown);
}

static sto_status measure(const walk *fold, const sto_model *model, sto_curve_point *point, sto_error *error) {
    if (!model || model->info.stop == STO_STOP_CANCELLED || sto_watch_cancelled(&fold->job->watch))
        return STO_CANCELLED(error);
    int64_t nonzeros = 0;
    for (int64_t j = 0; j < model->info.outputs * model->info.features; j++) nonzeros += model->info.coef[j] != 0;
    point->nonzeros = (double)nonzeros;
    point->short_of_tol = model->info.stop == STO_STOP_EPOCH_LIMIT || model->info.stop == STO_STOP_NO_FINITE_OPTIMUM;
    return sto_evaluate(model, &fold->split.held_out, fold->settings.threads, &point->held_out, error);
}

/* Fits and scores the current piece, starting from *last, which it replaces by the piece's own last model. */
static sto_status walk_piece(walk *fold, sto_model **last, sto_error *error) {
    const int64_t first = fold->piece.begin, length = fold->piece.end - first;
    sto_model **models = calloc((size_t)length, sizeof(sto_model *));
    if (!models) return STO_OUT_OF_MEMORY(error);
    fold->settings.start = *last;
    sto_status status =
        sto_fit_path(&fold->split.training, &fold->settings, fold->job->penalties + first, length, models, error);
    for (int64_t p = 0; p < length; p++) {
        sto_model_free(*last);
        *last = models[p];
        if (status == STO_OK) status = measure(fold, models[p], &fold->points[first + p], error);
    }
    free(models);
    note_fits_ended(fold, fold->piece.end);
    return status;
}

static int64_t piece_length(const sto_matrix *x, int64_t outputs) {
    const double entries = x->row_starts ? (double)x->entries : (double)x->rows * (double)x->columns;
    const double weights = (double)(x->columns + 1) * (double)outputs;
    return (int64_t)sto_max(1, sto_max(WEIGHTS_IN_A_PIECE, entries / 4) / weights);
}

/* Such a class would make the loss infinite at every penalty. */
static sto_status check_classes_seen(const walk *fold, const sto_model_info *constant, sto_error *error) {
    for (int64_t i = 0; constant->classes && i < fold->held_out.count; i++) {
        const int64_t row = sto_row_number(&fold->held_out, i);
        const double label = fold->split.held_out.y[row];
        const int64_t k = sto_class_index(fold->job->folds.classes, label);
        const double score = constant->outputs > 1 ? constant->intercept[k] : constant->intercept[0] * (k ? 1 : -1);
        if (score > -INFINITY || fold->job->folds.weights[row] == 0) continue;
        return STO_FAIL(error, STO_ERROR_DATA, "class %.15g has only held-out rows in one of the folds", label);
    }
    return STO_OK;
}

static sto_status walk_path(walk *fold, sto_error *error) {
    const int64_t count = fold->job->count;
    sto_model *last = nullptr;
    STO_TRY(sto_fit_constant(&fold->split.training, &fold->settings, &last, error));
    const int64_t length = piece_length(&fold->split.training.x, last->info.outputs);
    sto_status status = measure(fold, last, &fold->points[count], error);
    if (status == STO_OK) status = check_classes_seen(fold, &last->info, error);
    sto_model_free(last);
    last = nullptr;
    for (int64_t first = 0; first < count && status == STO_OK; first += length) {
        fold->piece = (sto_span){first, sto_imin(first + length, count)};
        status = walk_piece(fold, &last, error);
    }
    sto_model_free(last);
    return status;
}

/* Folds run a thread each, in waves. Those of a last, short wave share out the threads that would stand idle. */
static int64_t threads_for_fold(const tuning *job, int64_t index) {
    const int64_t left_over = job->fold_count % job->threads;
    return index < job->fold_count - left_over ? 1 : job->threads / left_over;
}

static sto_split split_of(const tuning *job, int64_t index, int64_t *numbers) {
    if (!job->splits) return sto_folds_split(&job->folds, index, numbers);
    sto_split split = {*job->folds.data, *job->folds.data};
    split.training.subset = job->splits[index].training.subset;
    split.training.subset_size = job->splits[index].training.subset_size;
    split.held_out.subset = job->splits[index].held_out.subset;
    split.held_out.subset_size = job->splits[index].held_out.subset_size;
    return split;
}

static sto_status run_fold(tuning *job, int64_t index, int64_t *numbers) {
    fold_result *result = &job->results[index];
    if (atomic_load(&job->failed) || sto_watch_cancelled(&job->watch)) return STO_CANCELLED(&result->error);
    walk fold = {job, *job->settings, split_of(job, index, numbers), .points = result->points};
    fold.settings.threads = threads_for_fold(job, index);
    sto_settings_set_progress(&fold.settings, relay_fold, &fold);
    sto_data *held_out = &fold.split.held_out;
    held_out->weights = job->folds.weights;
    STO_TRY(sto_rows_init(&fold.held_out, &held_out->x, held_out->subset, held_out->subset_size, &result->error));
    for (int64_t i = 0; i < fold.held_out.count; i++)
        result->weight += held_out->weights[sto_row_number(&fold.held_out, i)];
    return walk_path(&fold, &result->error);
}

static void run_folds(void *context, int part, int parts) {
    tuning *job = context;
    const int64_t folds = job->fold_count;
    for (int64_t index; (index = atomic_fetch_add(&job->folds_begun, 1)) < folds;) {
        if (run_fold(job, index, job->numbers + part * job->folds.rows.count) != STO_OK)
            atomic_store(&job->failed, true);
        atomic_fetch_add(&job->folds_ended, 1);
    }
    /* The caller's thread alone can hear a cancellation, so it listens while other threads end the folds they took. */
    for (long pause = 10000; part == 0 && parts > 1 && atomic_load(&job->folds_ended) < folds; pause += pause / 8) {
        sto_watch_cancelled(&job->watch);
        pause = (long)sto_imin(pause, 5000000);
        nanosleep(&(struct timespec){.tv_nsec = pause}, nullptr);
    }
}

/* One fold's failure cancels the others, so it is the one to report. */
static sto_status outcome(const tuning *job, sto_error *error) {
    for (int64_t f = 0; f < job->fold_count; f++) {
        const sto_error *cause = &job->results[f].error;
        if (cause->status == STO_OK || cause->status == STO_ERROR_CANCELLED) continue;
        if (error) *error = *cause;
        return cause->status;
    }
    return atomic_load(&job->failed) || atomic_load(&job->watch.cancelled) ? STO_CANCELLED(error) : STO_OK;
}

static sto_status cross_validate(tuning *job, sto_arena *arena, sto_error *error) {
    const int64_t folds = job->fold_count, parts = sto_imin(job->threads, folds);
    job->results = STO_NEW(arena, fold_result, folds);
    job->numbers = STO_NEW(arena, int64_t, parts * job->folds.rows.count);
    sto_curve_point *points = STO_NEW(arena, sto_curve_point, folds * (job->count + 1));
    if (!job->results || arena->failed) return STO_OUT_OF_MEMORY(error);
    for (int64_t f = 0; f < folds; f++) job->results[f].points = points + f * (job->count + 1);

    sto_pool *pool;
    STO_TRY(sto_pool_new(parts, &pool, error));
    sto_pool_run(pool, (int)parts, run_folds, job);
    sto_pool_free(pool);
    return outcome(job, error);
}

static void add_metrics(sto_metrics *sum, double share, const sto_metrics *term) {
    sum->loss += share * term->loss;
    sum->accuracy += share * term->accuracy;
    sum->auc += share * term->auc;
    sum->rmse += share * term->rmse;
    sum->mae += share * term->mae;
    sum->r2 += share * term->r2;
    sum->coverage += share * term->coverage;
}

/* Each fold counts by the weight of its rows. */
static sto_curve_point mean_over_folds(const tuning *job, int64_t index) {
    const fold_result *begin = job->results, *end = begin + job->fold_count;
    sto_curve_point mean = {};
    double weight = 0, variance = 0;
    for (const fold_result *fold = begin; fold < end; fold++) weight += fold->weight;
    for (const fold_result *fold = begin; fold < end; fold++) {
        add_metrics(&mean.held_out, fold->weight / weight, &fold->points[index].held_out);
        mean.nonzeros += fold->points[index].nonzeros;
        mean.short_of_tol += fold->points[index].short_of_tol;
    }
    for (const fold_result *fold = begin; fold < end; fold++) {
        variance += fold->weight / weight * sto_square(fold->points[index].held_out.loss - mean.held_out.loss);
    }
    mean.nonzeros /= (double)(end - begin);
    mean.loss_error = sqrt(variance / (double)(end - begin - 1));
    return mean;
}

static sto_status draw_curve(const tuning *job, sto_curve **curve, sto_error *error) {
    *curve = malloc(sizeof **curve + (size_t)job->count * sizeof(sto_curve_point));
    if (!*curve) return STO_OUT_OF_MEMORY(error);
    sto_curve_point *points = (sto_curve_point *)(*curve + 1);
    int64_t best = 0;
    for (int64_t p = 0; p < job->count; p++) {
        points[p] = mean_over_folds(job, p);
        points[p].penalty = job->penalties[p];
        if (points[p].held_out.loss < points[best].held_out.loss) best = p;
    }
    **curve = (sto_curve){job->fold_count, job->count, points, best, mean_over_folds(job, job->count).held_out};
    return STO_OK;
}

static sto_status refit(tuning *job, sto_penalty penalty, sto_model **model, sto_error *error) {
    sto_settings settings = *job->settings;
    settings.l2 = penalty.l2;
    settings.l1 = penalty.l1;
    settings.given.l2 = settings.given.l1 = true;
    if (settings.progress) sto_settings_set_progress(&settings, relay_refit, job);
    return sto_fit(job->folds.data, &settings, model, error);
}

static sto_status propose_penalties(tuning *job, sto_arena *arena, sto_error *error) {
    sto_penalty *grid = STO_NEW(arena, sto_penalty, job->settings->grid);
    if (!grid) return STO_OUT_OF_MEMORY(error);
    job->penalties = grid;
    job->count = job->settings->grid;
    return sto_penalty_grid(job->folds.data, job->settings, job->settings->l1_ratio, job->count, grid, error);
}

static sto_status tune(tuning *job, const sto_data *data, sto_arena *arena, sto_curve **curve, sto_model **model,
                       sto_error *error) {
    if (job->settings->given.l2 || job->settings->given.l1) {
        return STO_FAIL(error, STO_ERROR_SETTING,
                        "tuning chooses l2 and l1, so they cannot be set; l1_ratio mixes them");
    }
    if (job->penalties && job->count < 1) return STO_FAIL(error, STO_ERROR_SETTING, "there are no penalties to try");
    if (job->fold_count < 1) return STO_FAIL(error, STO_ERROR_SETTING, "there are no folds");
    STO_TRY(sto_folds_init(&job->folds, data, job->settings, nullptr, arena, error));
    if (!job->splits) STO_TRY(sto_folds_deal(&job->folds, job->settings, arena, error));
    if (!job->penalties) STO_TRY(propose_penalties(job, arena, error));
    job->watch.latest.parts = job->fold_count * job->count + 1;
    STO_TRY(cross_validate(job, arena, error));
    STO_TRY(draw_curve(job, curve, error));
    return refit(job, job->penalties[(*curve)->best], model, error);
}

sto_status sto_tune_splits(const sto_data *data, const sto_settings *settings, const sto_split *splits, int64_t folds,
                           const sto_penalty *penalties, int64_t count, sto_curve **curve, sto_model **model,
                           sto_error *error) {
    *curve = nullptr;
    *model = nullptr;
    settings = sto_settings_or_defaults(settings);
    if (settings->team) return STO_FAIL(error, STO_ERROR_SETTING, "several workers can fit, but not tune");
    tuning job = {settings, penalties, count,
                  splits,   folds,     .threads = settings->threads ? settings->threads : sto_cpu_count()};
    sto_watch_start(&job.watch, settings);
    sto_arena arena = {};
    const sto_status status = tune(&job, data, &arena, curve, model, error);
    sto_arena_free(&arena);
    if (status == STO_OK) return STO_OK;
    sto_curve_free(*curve);
    sto_model_free(*model);
    *curve = nullptr;
    *model = nullptr;
    return status;
}

sto_status sto_tune(const sto_data *data, const sto_settings *settings, const sto_penalty *penalties, int64_t count,
                    sto_curve **curve, sto_model **model, sto_error *error) {
    const int64_t folds = sto_settings_or_defaults(settings)->folds;
    return sto_tune_splits(data, settings, nullptr, folds, penalties, count, curve, model, error);
}

void sto_curve_free(sto_curve *curve) { free(curve); }
