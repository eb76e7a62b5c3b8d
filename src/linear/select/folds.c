#include "linear/select/folds.h"

#include <math.h>

#include "base/error.h"
#include "base/numeric.h"
#include "base/random.h"
#include "linear/model.h"

/* Solvers number their streams of random numbers upwards from 0. */
static constexpr int64_t SPLIT_STREAM = INT64_MIN;

/* The positions of the rows that have weight, in groups. A row of weight 0 is as good as absent, and moves no other. */
typedef struct strata {
    sto_classes classes; /* a group each; with none, there is one group */
    int64_t count;
    int64_t *starts, *members;
} strata;

static int64_t class_of(sto_classes classes, const sto_data *data, int64_t row) {
    return classes.count ? sto_class_index(classes, data->y[row]) : 0;
}

static sto_status weigh(sto_folds *folds, const sto_settings *settings, sto_arena *arena, sto_error *error) {
    const sto_data *data = folds->data;
    const sto_classes classes = folds->classes;
    double *weights = STO_NEW(arena, double, data->x.rows), *multipliers = STO_NEW(arena, double, classes.count + 1);
    if (!weights || !multipliers) return STO_OUT_OF_MEMORY(error);
    multipliers[0] = 1;
    if (classes.count)
        STO_TRY(sto_class_multipliers(data, &folds->rows, classes, settings, folds->link, multipliers, error));
    for (int64_t row = 0; row < data->x.rows; row++) {
        weights[row] = (data->weights ? data->weights[row] : 1) * multipliers[class_of(classes, data, row)];
    }
    folds->weights = weights;
    return STO_OK;
}

sto_status sto_folds_init(sto_folds *folds, const sto_data *data, const sto_settings *settings, sto_link *link,
                          sto_arena *arena, sto_error *error) {
    *folds = (sto_folds){.data = data, .link = link};
    STO_TRY(sto_rows_init(&folds->rows, &data->x, data->subset, data->subset_size, error));
    STO_TRY((link ? sto_check_each_label : sto_check_labels)(data, &folds->rows, settings->loss, error));
    if (sto_loss_classifies(settings->loss)) STO_TRY(sto_find_classes(data, link, arena, &folds->classes, error));
    folds->fold = STO_NEW(arena, int64_t, folds->rows.count);
    if (!folds->fold) return STO_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < folds->rows.count; i++) folds->fold[i] = -1;
    return weigh(folds, settings, arena, error);
}

static sto_status group(strata *groups, const sto_folds *folds, const sto_settings *settings, sto_arena *arena,
                        sto_error *error) {
    groups->count = sto_imax(groups->classes.count, 1);
    int64_t *starts = groups->starts = STO_NEW(arena, int64_t, groups->count + 2);
    int64_t *members = groups->members = STO_NEW(arena, int64_t, folds->rows.count);
    if (!starts || !members) return STO_OUT_OF_MEMORY(error);

    /* A counting sort, in which starts[k + 1] moves from the start of group k to its end. */
    for (int64_t i = 0; i < folds->rows.count; i++) {
        const int64_t row = sto_row_number(&folds->rows, i);
        if (folds->weights[row] > 0) starts[class_of(groups->classes, folds->data, row) + 2]++;
    }
    for (int64_t k = 2; k <= groups->count; k++) starts[k] += starts[k - 1];
    for (int64_t i = 0; i < folds->rows.count; i++) {
        const int64_t row = sto_row_number(&folds->rows, i);
        if (folds->weights[row] > 0) members[starts[class_of(groups->classes, folds->data, row) + 1]++] = i;
    }
    for (int64_t k = 0; k < groups->count && !settings->ordered; k++) {
        sto_shuffle(sto_random_key(settings->seed, SPLIT_STREAM + k), members + starts[k], starts[k + 1] - starts[k]);
    }
    return STO_OK;
}

static sto_status check_sizes(const strata *groups, long long folds, sto_error *error) {
    const long long rows = groups->starts[groups->count];
    if (rows < folds)
        return STO_FAIL(error, STO_ERROR_DATA, "%lld folds need %lld rows, but there are %lld", folds, folds, rows);
    for (int64_t k = 0; k < groups->classes.count; k++) {
        const long long size = groups->starts[k + 1] - groups->starts[k];
        if (size == 0 || size >= folds) continue;
        return STO_FAIL(error, STO_ERROR_DATA, "class %.15g has only %lld row%s, too few for %lld folds",
                        groups->classes.values[k], size, size == 1 ? "" : "s", folds);
    }
    return STO_OK;
}

sto_status sto_folds_deal(sto_folds *folds, const sto_settings *settings, sto_arena *arena, sto_error *error) {
    strata groups = {.classes = folds->classes};
    STO_TRY(group(&groups, folds, settings, arena, error));
    STO_TRY(check_sizes(&groups, settings->folds, error));
    for (int64_t k = 0; k < groups.count; k++) {
        const int64_t begin = groups.starts[k], end = groups.starts[k + 1], count = settings->folds;
        for (int64_t m = begin; m < end; m++) {
            /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the setting is at least 2 */
            folds->fold[groups.members[m]] = settings->ordered ? (m - begin) * count / (end - begin) : m % count;
        }
    }
    return STO_OK;
}

sto_split sto_folds_split(const sto_folds *folds, int64_t fold, int64_t *numbers) {
    sto_split split = {*folds->data, *folds->data};
    int64_t training = 0;
    for (int64_t i = 0; i < folds->rows.count; i++) {
        if (folds->fold[i] != fold) numbers[training++] = sto_row_number(&folds->rows, i);
    }
    for (int64_t i = 0, next = training; i < folds->rows.count; i++) {
        if (folds->fold[i] == fold) numbers[next++] = sto_row_number(&folds->rows, i);
    }
    split.training.subset = numbers;
    split.training.subset_size = training;
    split.held_out.subset = numbers + training;
    split.held_out.subset_size = folds->rows.count - training;
    return split;
}

/* Puts the tail of each group in fold 0. Rounding is carried from group to group, and each keeps a row to train on. */
static sto_status hold_out(sto_folds *folds, const sto_settings *settings, double fraction, sto_arena *arena,
                           sto_error *error) {
    strata groups = {.classes = settings->ordered ? (sto_classes){} : folds->classes};
    STO_TRY(group(&groups, folds, settings, arena, error));
    int64_t held = 0;
    for (int64_t k = 0; k < groups.count; k++) {
        const int64_t end = groups.starts[k + 1], wanted = llround(fraction * (double)end);
        for (int64_t m = end - 1; m > groups.starts[k] && held < wanted; m--, held++)
            folds->fold[groups.members[m]] = 0;
    }
    if (sto_link_any(folds->link, held > 0)) return STO_OK;
    const double rows = sto_link_total(folds->link, (double)groups.starts[groups.count]);
    return STO_FAIL(error, STO_ERROR_DATA, "%.0f rows are too few to hold out %g of them", rows, fraction);
}

sto_status sto_holdout(const sto_data *data, const sto_settings *settings, double fraction, int64_t *rows,
                       sto_split *split, sto_error *error) {
    if (!(fraction > 0 && fraction < 1)) {
        return STO_FAIL(error, STO_ERROR_SETTING, "the share to hold out must be above 0 and below 1, not %g",
                        fraction);
    }
    sto_arena arena = {};
    sto_folds folds;
    settings = sto_settings_or_defaults(settings);
    sto_link storage, *link;
    sto_status status = sto_link_open(settings->team, &storage, &link, error);
    if (status == STO_OK && link && settings->ordered)
        status = STO_FAIL(error, STO_ERROR_SETTING,
                          "several workers each hold out rows of their own, which ordered cannot do");
    if (status == STO_OK) status = sto_folds_init(&folds, data, settings, link, &arena, error);
    if (status == STO_OK) status = hold_out(&folds, settings, fraction, &arena, error);
    if (status == STO_OK) *split = sto_folds_split(&folds, 0, rows);
    sto_arena_free(&arena);
    return sto_link_close(link, status, error);
}
