/* The loop over rows: predict, suffer, learn. Each row is taken in one turn early, so that its cells are on their way
 * from memory while the row before it is learned. */
#include "base/error.h"
#include "linear/online/learner.h"

typedef struct lesson {
    sto_online *online;
    const sto_data *data;
    sto_rows rows;
    double *predictions, *probabilities;
} lesson;

/* ---- Taking a row in ---- */

static sto_status find_fault(const lesson *job, int64_t position, sto_error *error) {
    const int64_t number = sto_row_number(&job->rows, position);
    const sto_rows one = {job->rows.x, job->rows.format, &number, 1};
    return sto_rows_find_fault(&one, error);
}

STO_INLINE bool is_sound(sto_format format, sto_row row, int64_t columns) {
    int faults = 0;
#pragma omp simd reduction(| : faults)
    for (int64_t e = 0; e < row.count; e++) {
        const int64_t j = sto_row_index(format, row, e);
        faults |= sto_index_bytes(format) == 4 ? (uint32_t)j >= (uint32_t)columns : (uint64_t)j >= (uint64_t)columns;
        faults |= !isfinite(sto_row_value(format, row, e));
    }
    return !faults;
}

static sto_status make_room(sto_online *online, sto_example *example, int64_t count, sto_error *error) {
    if (count > sto_imin(example->room.capacity, online->by_entry.capacity)) {
        if (!sto_room_reserve(&online->by_entry, count, 0, 2 * sizeof(float)) ||
            !sto_room_reserve(&example->room, count, 0, sizeof *example->x + sizeof *example->slots)) {
            return STO_OUT_OF_MEMORY(error);
        }
        example->x = example->room.items;
        example->slots = (int32_t *)(example->x + example->room.capacity);
    }
    const int64_t most = sto_imin(online->slots + count, online->columns + 1);
    return most <= online->feature_of.capacity ? STO_OK : sto_online_reserve_slots(online, most, error);
}

STO_INLINE sto_status take_entries(sto_format format, const lesson *job, int64_t position, sto_example *example,
                                   sto_error *error) {
    sto_online *online = job->online;
    const sto_row row = sto_row_at(format, &job->rows, position);
    if (!is_sound(format, row, job->rows.x.columns)) return find_fault(job, position, error);
    if (example->weight == 0) return STO_OK;
    STO_TRY(make_room(online, example, row.count + 1, error));
    const int32_t *slot_of = online->slot_of.items;
    const char *cells = sto_plane_at(online, 0)->cells.items;
    const size_t cell_size = online->cell_size;
    int32_t *slots = example->slots;
    double *x = example->x;
    int64_t count = online->penalties.intercept;
    slots[0] = STO_INTERCEPT_SLOT;
    x[0] = 1;
    for (int64_t e = 0; e < row.count; e++) {
        const int64_t j = sto_row_index(format, row, e);
        const double value = sto_row_value(format, row, e);
        if (value == 0) continue;
        const int32_t slot = slot_of[j] ? slot_of[j] : sto_online_admit(online, j);
        __builtin_prefetch(cells + (size_t)slot * cell_size, 1);
        slots[count] = slot;
        x[count++] = value;
    }
    example->count = count;
    example->live = online->slots;
    return STO_OK;
}

static double class_weight(const sto_settings *settings, double label) {
    if (settings->class_weights.count == 0) return 1;
    const int64_t index = sto_class_index((sto_classes){settings->classes.count, settings->classes.values}, label);
    return index < 0 ? 1 : settings->class_weights.values[index];
}

/* A weight of 0 marks a row that is only predicted. */
static sto_status take(const lesson *job, int64_t position, sto_example *example, sto_error *error) {
    const sto_data *data = job->data;
    const sto_settings *settings = job->online->settings;
    const int64_t number = sto_row_number(&job->rows, position);
    example->offset = data->offsets ? data->offsets[number] : 0;
    if (!isfinite(example->offset)) return STO_FAIL_AT(error, number, "the offset is %g", example->offset);
    example->weight = 0;
    if (sto_teaches(data, number)) {
        STO_TRY(sto_check_labels(data, &(sto_rows){.subset = &number, .count = 1}, settings->loss, error));
        example->weight = (data->weights ? data->weights[number] : 1) * class_weight(settings, data->y[number]);
    }
    return STO_BY_FORMAT(job->rows.format, take_entries, job, position, example, error);
}

/* ---- Predicting ---- */

/* Scores a row with the model as it stands. */
static void look(const lesson *job, int64_t position, double offset) {
    sto_online *online = job->online;
    const sto_format format = job->rows.format;
    const sto_row row = sto_row_at(format, &job->rows, position);
    for (int64_t k = 0; k < online->outputs; k++) {
        const sto_plane *plane = sto_plane_at(online, k);
        double z = offset + online->engine->weight(online, plane, STO_INTERCEPT_SLOT);
        for (int64_t e = 0; e < row.count; e++) {
            const int64_t j = sto_row_index(format, row, e), slot = ((const int32_t *)online->slot_of.items)[j];
            const double w = slot ? online->engine->weight(online, plane, slot) : sto_unseen_weight(online, j);
            z += sto_row_value(format, row, e) * w;
        }
        online->scores[k] = z;
    }
}

static void announce_class(const lesson *job, int64_t position) {
    const sto_online *online = job->online;
    const double pair[] = {0, online->totals.favours * online->scores[0]},
                 *z = online->outputs == 1 ? pair : online->scores;
    const int64_t classes = online->info.classes;
    int64_t best = 0;
    for (int64_t k = 1; k < classes; k++) best = z[k] > z[best] ? k : best;
    if (job->predictions) job->predictions[position] = classes ? sto_class_at(online, best)->value : NAN;
    if (!job->probabilities) return;
    double odds = 0;
    for (int64_t k = 0; k < sto_imax(classes, 2); k++) odds += z[k] == z[best] ? 1 : exp(z[k] - z[best]);
    job->probabilities[position] = classes ? 1 / odds : NAN;
}

static void announce(const lesson *job, int64_t position) {
    const sto_online *online = job->online;
    if (online->loss.classifies) {
        announce_class(job, position);
        return;
    }
    for (int64_t k = 0; k < online->outputs; k++) {
        const double z = online->scores[k];
        job->predictions[position * online->outputs + k] = online->loss.family == STO_POISSON ? exp(z) : z;
    }
}

/* ---- Learning ---- */

static const double *class_labels(sto_online *online, int64_t index) {
    if (online->outputs == 1) {
        online->labels[0] = online->totals.favours * (double)(2 * index - 1);
    } else if (online->loss.family == STO_SOFTMAX) {
        online->labels[0] = (double)index;
    } else {
        for (int64_t k = 0; k < online->outputs; k++) online->labels[k] = k == index ? 1 : -1;
    }
    return online->labels;
}

static double penalty_of(const sto_online *online, int64_t live) {
    double sum = 0;
    for (int64_t k = 0; k < online->outputs; k++) {
        for (int64_t slot = 1; slot < live; slot++) {
            const double w = online->engine->weight(online, sto_plane_at(online, k), slot);
            sum += sto_term_value(sto_slot_term(online, slot), w);
        }
    }
    return sum;
}

static sto_status suffer_and_update(sto_online *online, const sto_example *example, double label, sto_error *error) {
    const double loss = sto_example_loss(online, example, online->scores, online->slopes);
    const double penalty = online->settings->regret && online->settles ? penalty_of(online, example->live) : 0;
    STO_TRY(online->engine->update(online, example, error));
    sto_totals *totals = &online->totals;
    totals->rises += totals->rows > 0 && label > totals->last_label;
    totals->falls += totals->rows > 0 && label < totals->last_label;
    totals->last_label = label;
    totals->rows++;
    totals->weight += example->weight;
    totals->loss += example->weight * loss;
    totals->penalty += example->weight * penalty;
    return STO_OK;
}

static sto_status learn_row(const lesson *job, int64_t position, sto_example *example, sto_error *error) {
    sto_online *online = job->online;
    const bool wanted = job->predictions || job->probabilities;
    const int64_t first = sto_row_number(&job->rows, position) * sto_target_count(job->data);
    const double *y = example->weight > 0 ? job->data->y + first : NULL;
    int64_t index = y && online->loss.classifies ? sto_find_seen_class(online, *y) : 0;
    const bool foreseen = y && index >= 0; /* a class that is new must not be predicted */
    if (wanted && !foreseen) {
        look(job, position, example->offset);
        announce(job, position);
    }
    if (!y) return STO_OK;
    if (index < 0) {
        index = online->info.classes;
        STO_TRY(sto_online_add_class(online, *y, error));
        STO_TRY(sto_online_project(online, example->live, error));
    }
    example->y = online->loss.classifies ? class_labels(online, index) : y;
    online->engine->score(online, example);
    if (wanted && foreseen) announce(job, position);
    STO_TRY(suffer_and_update(online, example, online->loss.classifies ? (double)index : *y, error));
    if (online->loss.classifies) sto_class_at(online, index)->rows++;
    return STO_OK;
}

static sto_status learn_rows(const lesson *job, sto_error *error) {
    sto_example *examples = job->online->examples;
    sto_status taken = take(job, 0, &examples[0], error);
    for (int64_t i = 0; taken == STO_OK && i < job->rows.count; i++) {
        if (i + 1 < job->rows.count) taken = take(job, i + 1, &examples[(i + 1) % 2], error);
        const sto_status learned = learn_row(job, i, &examples[i % 2], error);
        if (learned == STO_OK) continue;
        sto_error_set_row(error, sto_row_number(&job->rows, i));
        return learned;
    }
    return taken;
}

/* The simplex, and perhaps the caller's own set, gives weight to features that no row has had. */
static sto_status admit_all(sto_online *online, sto_error *error) {
    const bool needed = online->ball.id == STO_CONSTRAINT_SIMPLEX || online->ball.id == STO_CONSTRAINT_OWN;
    if (!needed || online->slots > online->columns) return STO_OK;
    STO_TRY(sto_online_reserve_slots(online, online->columns + 1, error));
    while (online->slots <= online->columns) sto_online_admit(online, online->slots - 1);
    return sto_online_project(online, online->slots, error);
}

static sto_status fit_shape(sto_online *online, const sto_data *data, sto_error *error) {
    const int64_t targets = sto_target_count(data);
    if (online->outputs == 0 && targets > 0) STO_TRY(sto_online_add_outputs(online, targets, error));
    const int64_t expected = online->loss.classifies ? 1 : sto_imax(online->outputs, 1);
    if (targets != expected) {
        return STO_FAIL(error, STO_ERROR_DATA, "the rows have %lld labels each, but the learner takes %lld",
                        (long long)targets, (long long)expected);
    }
    STO_TRY(sto_online_widen(online, data->x.columns, error));
    return admit_all(online, error);
}

sto_status sto_online_learn(sto_online *online, const sto_data *data, double *predictions, double *probabilities,
                            sto_error *error) {
    if (probabilities && online->settings->loss != STO_LOSS_LOGISTIC) {
        return STO_FAIL(error, STO_ERROR_SETTING, "only the logistic loss gives probabilities");
    }
    lesson job = {.online = online, .data = data};
    job.predictions = predictions;
    job.probabilities = probabilities;
    STO_TRY(sto_rows_init(&job.rows, &data->x, data->subset, data->subset_size, error));
    STO_TRY(fit_shape(online, data, error));
    const sto_status status = job.rows.count > 0 ? learn_rows(&job, error) : STO_OK;
    sto_online_summarise(online);
    return status;
}
