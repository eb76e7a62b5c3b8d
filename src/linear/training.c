#include "linear/training.h"

#include "base/error.h"
#include "linear/columns.h"
#include "linear/model.h"
#include "linear/newton/repair.h"
#include "linear/team/terms.h"

static sto_status check_length(const char *name, sto_array array, int64_t features, sto_error *error) {
    if (array.count <= 1 || array.count == features) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "%s has %lld values, but there are %lld features", name,
                    (long long)array.count, (long long)features);
}

static sto_status check_penalties(const sto_penalties *penalties, sto_error *error) {
    STO_TRY(check_length("penalty_factors", penalties->factors, penalties->features, error));
    STO_TRY(check_length("penalty_scales", penalties->scales, penalties->features, error));
    STO_TRY(check_length("lower", penalties->lower, penalties->features, error));
    STO_TRY(check_length("upper", penalties->upper, penalties->features, error));
    for (int64_t j = 0; j < sto_imax(penalties->lower.count, penalties->upper.count); j++) {
        const double lower = sto_array_at(penalties->lower, j, -INFINITY);
        const double upper = sto_array_at(penalties->upper, j, INFINITY);
        if (lower <= upper && lower < INFINITY && upper > -INFINITY) continue;
        return STO_FAIL(error, STO_ERROR_SETTING, "the bounds of feature %lld are crossed: lower is %g and upper is %g",
                        (long long)j, lower, upper);
    }
    return STO_OK;
}

/* Keeps the rows whose weight, in `share`, is positive. */
static sto_status drop_weightless_rows(sto_training *training, double *share, int64_t kept, sto_error *error) {
    int64_t *subset = STO_NEW(&training->arena, int64_t, kept), count = 0;
    if (!subset) return STO_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < training->used.count; i++) {
        if (share[i] == 0) continue;
        subset[count] = sto_row_number(&training->used, i);
        share[count++] = share[i];
    }
    training->used.subset = subset;
    training->used.count = count;
    return STO_OK;
}

/* Also sets `has_weight` to 1 for the classes that have. */
static sto_status weigh_rows(sto_training *training, const double *multipliers, double *has_weight, sto_error *error) {
    const sto_data *data = training->data;
    sto_problem *problem = &training->problem;
    double *share = STO_NEW(&training->arena, double, training->used.count), total = 0, least = INFINITY, most = 0;
    if (!share) return STO_OUT_OF_MEMORY(error);
    int64_t kept = 0;
    for (int64_t i = 0; i < training->used.count; i++) {
        const int64_t row = sto_row_number(&training->used, i);
        const int64_t label = multipliers ? sto_class_index(training->classes, data->y[row]) : 0;
        share[i] = (data->weights ? data->weights[row] : 1) * (multipliers ? multipliers[label] : 1);
        if (share[i] == 0) continue;
        if (multipliers) has_weight[label] = 1;
        total += share[i];
        least = sto_min(least, share[i]);
        most = sto_max(most, share[i]);
        kept++;
    }
    const double own = total;
    total = sto_link_total(problem->link, own);
    problem->all_rows = (int64_t)sto_link_total(problem->link, (double)kept);
    STO_TRY(sto_link_status(problem->link, error));
    if (problem->all_rows == 0)
        return STO_FAIL(error, STO_ERROR_DATA, "every row weight times its class weight is zero");
    if (!isnormal(total)) return STO_FAIL(error, STO_ERROR_LIMIT, "the row weights add up to %g", total);
    if (kept < training->used.count) STO_TRY(drop_weightless_rows(training, share, kept, error));
    for (int64_t i = 0; i < kept; i++) share[i] /= total;
    problem->share = share;
    problem->total_weight = total;
    problem->own_share = own / total;
    problem->equal_shares = least == most;
    return STO_OK;
}

static sto_status weigh_classes(sto_training *training, const sto_settings *settings, sto_error *error) {
    sto_link *link = training->problem.link;
    STO_TRY(sto_find_classes(training->data, link, &training->arena, &training->classes, error));
    double *multipliers = STO_NEW(&training->arena, double, training->classes.count);
    double *has_weight = STO_NEW(&training->arena, double, training->classes.count);
    training->ranks = STO_NEW(&training->arena, int64_t, training->classes.count);
    if (training->arena.failed) return STO_OUT_OF_MEMORY(error);
    STO_TRY(
        sto_class_multipliers(training->data, &training->used, training->classes, settings, link, multipliers, error));
    STO_TRY(weigh_rows(training, multipliers, has_weight, error));
    sto_link_sum(link, has_weight, training->classes.count);
    STO_TRY(sto_link_status(link, error));

    /* With no intercept to send to infinity, two classes stay two. */
    const bool keep_both = training->classes.count == 2 && !settings->intercept;
    for (int64_t k = 0; k < training->classes.count; k++) {
        training->ranks[k] = has_weight[k] > 0 || keep_both ? training->present++ : -1;
    }
    return STO_OK;
}

/* Classes without weight are fitted as if their rows were absent, which may leave two, or one. */
static sto_output_source source_of_class(const sto_training *training, int64_t k, bool softmax) {
    const int64_t rank = training->ranks[k];
    if (rank < 0) return (sto_output_source){-1, 0, -INFINITY};
    if (training->present == 1) return (sto_output_source){-1, 0, training->outputs == 1 ? INFINITY : 0};
    if (training->binary) {
        return (sto_output_source){0, 0, (rank ? 1 : -1) * (softmax && training->outputs > 1 ? 0.5 : 1)};
    }
    return softmax ? (sto_output_source){0, rank, 1} : (sto_output_source){rank, 0, 1};
}

static sto_status plan_outputs(sto_training *training, const sto_settings *settings, sto_error *error) {
    const int64_t classes = training->classes.count;
    const bool softmax = settings->loss == STO_LOSS_LOGISTIC;
    training->outputs = classes == 0 ? sto_target_count(training->data) : classes == 2 ? 1 : classes;
    /* Two outputs that mirror each other could not both keep within bounds. */
    training->binary = training->present == 2 && (classes == 2 || !(settings->lower.count || settings->upper.count));
    training->sources = STO_NEW(&training->arena, sto_output_source, training->outputs);
    if (!training->sources) return STO_OUT_OF_MEMORY(error);
    for (int64_t o = 0; o < training->outputs; o++) {
        training->sources[o] =
            classes ? source_of_class(training, classes == 2 ? 1 : o, softmax) : (sto_output_source){o, 0, 1};
        training->parts = sto_imax(training->parts, training->sources[o].part + 1);
    }
    training->problem.loss = sto_loss_of(settings, training->present >= 2 && !training->binary ? training->present : 1);
    training->problem.outputs = training->problem.loss.outputs;
    return STO_OK;
}

/* A system lends more memory than it has, and ends the process that uses it. One stray index could ask for that. */
static sto_status check_room(const sto_training *training, sto_error *error) {
    const int64_t features = training->problem.features;
    const double least = (double)features * (sizeof(sto_column) + sizeof(double) * (double)training->outputs);
    if (least <= sto_physical_memory()) return STO_OK;
    return STO_FAIL(error, STO_ERROR_LIMIT, "%lld features would take over %.0f GB, more than this machine's memory",
                    (long long)features, floor(least / 1e9));
}

static sto_status gather_offsets(sto_training *training, sto_error *error) {
    training->problem.offsets = training->data->offsets;
    if (!training->data->offsets || !training->used.subset) return STO_OK;
    double *offsets = STO_NEW(&training->arena, double, training->used.count);
    if (!offsets) return STO_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < training->used.count; i++) offsets[i] = training->data->offsets[training->used.subset[i]];
    training->problem.offsets = offsets;
    return STO_OK;
}

static sto_status take_rows(sto_training *training, const sto_settings *settings, sto_error *error) {
    const sto_data *data = training->data;
    STO_TRY(sto_rows_init(&training->used, &data->x, data->subset, data->subset_size, error));
    if (data->x.columns >= INT32_MAX) {
        return STO_FAIL(error, STO_ERROR_LIMIT, "there are %lld features, and the limit is %d",
                        (long long)data->x.columns, INT32_MAX - 1);
    }
    sto_link *link = training->problem.link;
    STO_TRY((link ? sto_check_each_label : sto_check_labels)(data, &training->used, settings->loss, error));
    STO_TRY(sto_agree_on_terms(link, data, settings, error));
    training->given_rows = (int64_t)sto_link_total(link, (double)training->used.count);
    if (training->given_rows == 0) return STO_FAIL(error, STO_ERROR_DATA, "no worker has any rows");
    if (sto_loss_classifies(settings->loss)) return weigh_classes(training, settings, error);
    if (settings->balanced || settings->class_weights.count) {
        return STO_FAIL(error, STO_ERROR_SETTING, "the %s loss has no classes to weight",
                        sto_choice_name("loss", settings->loss));
    }
    return weigh_rows(training, nullptr, nullptr, error);
}

sto_status sto_training_open_fit(sto_training *training, const sto_data *data, const sto_settings *settings,
                                 sto_link *link, sto_narrowing_way way, sto_error *error) {
    *training = (sto_training){.data = data};
    if (settings->team && !link) return STO_FAIL(error, STO_ERROR_SETTING, "several workers can only fit");
    sto_watch_start(&training->watch, settings);
    sto_link_watch(link, &training->watch);
    sto_problem *problem = &training->problem;
    *problem = (sto_problem){.features = data->x.columns,
                             .penalties = {.l2 = settings->l2,
                                           .l1 = settings->l1,
                                           .factors = settings->penalty_factors,
                                           .scales = settings->penalty_scales,
                                           .lower = settings->lower,
                                           .upper = settings->upper,
                                           .features = data->x.columns,
                                           .intercept = settings->intercept},
                             .settings = settings,
                             .row_kernels = STO_PICK_ISA(sto_row_kernels),
                             .loss_kernels = STO_PICK_ISA(sto_loss_kernels),
                             .watch = &training->watch,
                             .link = link};
    STO_TRY(take_rows(training, settings, error));
    STO_TRY(check_penalties(&problem->penalties, error));
    if (isnan(settings->l2)) problem->penalties.l2 = settings->l1 > 0 ? 0 : 1 / problem->total_weight;
    STO_TRY(plan_outputs(training, settings, error));
    STO_TRY(check_room(training, error));
    STO_TRY(gather_offsets(training, error));
    STO_TRY(sto_pool_new(settings->threads, &problem->pool, error));
    sto_pool_set_watch(problem->pool, &training->watch);
    problem->rows = training->used;
    STO_TRY(sto_narrow(problem, way, &training->arena, &training->narrowing, error));
    STO_TRY(sto_measure_columns(problem, &training->arena, error));
    problem->raw_above = sto_raw_threshold(problem);
    return STO_OK;
}

sto_status sto_training_open(sto_training *training, const sto_data *data, const sto_settings *settings,
                             sto_error *error) {
    return sto_training_open_fit(training, data, settings, nullptr, STO_KEEP_COLUMNS, error);
}

void sto_training_close(sto_training *training) {
    sto_pool_free(training->problem.pool);
    sto_arena_free(&training->arena);
}

static double label_in_part(const sto_training *training, int64_t part, int64_t row) {
    const sto_data *data = training->data;
    if (training->classes.count == 0) return data->y[row * training->outputs + part];
    const int64_t rank = training->ranks[sto_class_index(training->classes, data->y[row])];
    if (training->problem.outputs > 1) return (double)rank;
    return 2 * (double)(rank == (training->binary ? 1 : part)) - 1;
}

sto_status sto_training_part(const sto_training *training, int64_t part, sto_arena *arena, sto_problem *problem,
                             sto_error *error) {
    double *y = STO_NEW(arena, double, training->used.count);
    if (!y) return STO_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < training->used.count; i++)
        y[i] = label_in_part(training, part, sto_row_number(&training->used, i));
    *problem = training->problem;
    problem->y = y;
    return STO_OK;
}
