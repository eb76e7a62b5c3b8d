#include "linear/labels.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/numeric.h"
#include "linear/model.h"

/* Past this, a sum of squares could overflow. */
static constexpr double LARGEST_LABEL = 1e100;

static sto_status check_label(double y, int64_t row, sto_loss_id loss, sto_error *error) {
    if (!isfinite(y)) return STO_FAIL_AT(error, row, "the label is %s", isnan(y) ? "NaN" : "infinity");
    if (fabs(y) > LARGEST_LABEL) return STO_FAIL_AT(error, row, "the label %g is beyond ±%g", y, LARGEST_LABEL);
    if (loss == STO_LOSS_POISSON && y < 0) {
        return STO_FAIL_AT(error, row, "the label is %g, but the poisson loss needs labels of at least 0", y);
    }
    return STO_OK;
}

sto_status sto_check_each_label(const sto_data *data, const sto_rows *rows, sto_loss_id loss, sto_error *error) {
    const int64_t targets = sto_target_count(data);
    if (!data->y && (rows->count > 0 || data->x.rows > 0))
        return STO_FAIL(error, STO_ERROR_DATA, "there are no labels");
    if (targets < 1 || (targets > 1 && sto_loss_classifies(loss))) {
        return STO_FAIL(error, STO_ERROR_DATA, "the %s loss cannot take %lld labels in a row",
                        sto_choice_name("loss", (int)loss), (long long)targets);
    }
    for (int64_t i = 0; i < rows->count; i++) {
        const int64_t row = sto_row_number(rows, i);
        for (int64_t t = 0; t < targets; t++) STO_TRY(check_label(data->y[row * targets + t], row, loss, error));
        const double weight = data->weights ? data->weights[row] : 1;
        if (!(weight >= 0 && isfinite(weight))) {
            return STO_FAIL_AT(error, row, "the weight is %g, but must be finite and not negative", weight);
        }
        if (data->offsets && !isfinite(data->offsets[row])) {
            return STO_FAIL_AT(error, row, "the offset is %g", data->offsets[row]);
        }
    }
    return STO_OK;
}

sto_status sto_check_labels(const sto_data *data, const sto_rows *rows, sto_loss_id loss, sto_error *error) {
    if (rows->count == 0) return STO_FAIL(error, STO_ERROR_DATA, "there are no rows");
    STO_TRY(sto_check_each_label(data, rows, loss, error));
    for (int64_t i = 0; i < rows->count; i++) {
        if (!data->weights || data->weights[sto_row_number(rows, i)] > 0) return STO_OK;
    }
    return STO_FAIL(error, STO_ERROR_DATA, "every row weight is zero");
}

static void insert_rising(double *values, int64_t count, double value) {
    int64_t place = count;
    while (place > 0 && values[place - 1] > value) place--;
    memmove(values + place + 1, values + place, (size_t)(count - place) * sizeof *values);
    values[place] = value + 0.0; /* -0 is 0 */
}

static sto_status find_distinct(const double *y, int64_t rows, sto_arena *arena, sto_classes *classes,
                                sto_error *error) {
    double *values = STO_NEW(arena, double, sto_imin(rows, STO_MOST_CLASSES));
    if (!values) return STO_OUT_OF_MEMORY(error);
    *classes = (sto_classes){0, values};
    for (int64_t row = 0; row < rows; row++) {
        if (classes->count && sto_class_index(*classes, y[row]) >= 0) continue;
        STO_TRY(check_label(y[row], row, STO_LOSS_LOGISTIC, error));
        if (classes->count == STO_MOST_CLASSES) {
            return STO_FAIL(error, STO_ERROR_LIMIT,
                            "the labels have more than %d classes; for amounts, choose a loss "
                            "such as squared",
                            STO_MOST_CLASSES);
        }
        insert_rising(values, classes->count++, y[row]);
    }
    return STO_OK;
}

sto_status sto_find_classes(const sto_data *data, sto_link *link, sto_arena *arena, sto_classes *classes,
                            sto_error *error) {
    STO_TRY(find_distinct(data->y, data->x.rows, arena, classes, error));
    sto_bytes all = {classes->values, classes->count * (int64_t)sizeof(double)};
    STO_TRY(sto_link_gather(link, &all, arena, error));
    if (link) STO_TRY(find_distinct(all.data, all.size / (int64_t)sizeof(double), arena, classes, error));
    if (classes->count >= 2) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DATA, "the labels hold only one class, and a classifier needs two");
}

static void balance(const sto_data *data, const sto_rows *rows, sto_classes classes, sto_link *link,
                    double *multipliers) {
    double total = 0, present = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        const int64_t row = sto_row_number(rows, i);
        multipliers[sto_class_index(classes, data->y[row])] += data->weights ? data->weights[row] : 1;
    }
    sto_link_sum(link, multipliers, classes.count);
    for (int64_t k = 0; k < classes.count; k++) {
        total += multipliers[k];
        present += multipliers[k] > 0;
    }
    for (int64_t k = 0; k < classes.count; k++) {
        if (multipliers[k] > 0) multipliers[k] = total / (present * multipliers[k]);
    }
}

sto_status sto_class_multipliers(const sto_data *data, const sto_rows *rows, sto_classes classes,
                                 const sto_settings *settings, sto_link *link, double *multipliers, sto_error *error) {
    const sto_array given = settings->class_weights;
    if (given.count && given.count != classes.count) {
        return STO_FAIL(error, STO_ERROR_SETTING, "class_weights has %lld values, but there are %lld classes",
                        (long long)given.count, (long long)classes.count);
    }
    for (int64_t k = 0; k < classes.count; k++) multipliers[k] = settings->balanced ? 0 : 1;
    if (settings->balanced) balance(data, rows, classes, link, multipliers);
    for (int64_t k = 0; k < given.count; k++) multipliers[k] *= given.values[k];
    return STO_OK;
}
