/* The loop over rows: predict, suffer, learn. */
#include "base/error.h"
#include "linear/online/intake.h"

/* In entries. A chunk stays in the nearest caches, unless it has to pay for passing from one thread to the other. */
enum { CHUNK = 1 << 11, SHARED_CHUNK = 1 << 17, WORTH_A_THREAD = 1 << 20 };

typedef struct lesson {
    sto_online *online;
    const sto_data *data;
    sto_rows rows;
    double *predictions, *probabilities;
    sto_chunk *taking, *learning;
    sto_status status;
    sto_error *error;
} lesson;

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
    const int64_t classes = online->info.classes, scores = online->outputs == 1 ? 2 : online->outputs;
    const int64_t best = sto_argmax(z, sto_imin(classes, scores));
    if (job->predictions) job->predictions[position] = classes ? sto_class_at(online, best)->value : NAN;
    if (!job->probabilities) return;
    double odds = 0;
    for (int64_t k = 0; k < scores; k++) odds += z[k] == z[best] ? 1 : exp(z[k] - z[best]);
    job->probabilities[position] = classes ? 1 / odds : NAN;
}

static void announce(const lesson *job, int64_t position) {
    const sto_online *online = job->online;
    if (online->loss.classifies) {
        announce_class(job, position);
        return;
    }
    for (int64_t k = 0; job->predictions && k < online->outputs; k++) {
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
    const double *y = example->weight > 0 ? job->data->y + first : nullptr;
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
    const int64_t scratch = sto_padded_count(example) * online->outputs;
    if (scratch > online->by_entry.capacity && !sto_room_reserve(&online->by_entry, scratch, 0, 3 * sizeof(double)))
        return STO_OUT_OF_MEMORY(error);
    online->engine->score(online, example);
    if (wanted && foreseen) announce(job, position);
    STO_TRY(suffer_and_update(online, example, online->loss.classifies ? (double)index : *y, error));
    if (online->loss.classifies) sto_class_at(online, index)->rows++;
    return STO_OK;
}

static sto_status learn_chunk(const lesson *job, const sto_chunk *chunk, sto_error *error) {
    sto_example *examples = chunk->examples.items;
    for (int64_t i = 0; i < chunk->taken; i++) {
        const sto_status status = learn_row(job, chunk->span.begin + i, &examples[i], error);
        if (status == STO_OK) continue;
        sto_error_set_row(error, sto_row_number(&job->rows, chunk->span.begin + i));
        return status;
    }
    return STO_OK;
}

static void learn_and_take(void *context, int part, int parts) {
    lesson *job = context;
    if (part == 0) job->status = learn_chunk(job, job->learning, job->error);
    if (part == parts - 1) sto_take_chunk(job->online, job->data, &job->rows, job->taking);
}

/* Predicting looks at the table of slots, which taking in changes, so then they go in turn. */
static int count_parts(const lesson *job) {
    const sto_matrix *x = &job->rows.x;
    const int64_t entries = x->row_starts ? sto_row_start(x, x->rows) - sto_row_start(x, 0) : x->rows * x->columns;
    if (job->predictions || job->probabilities || entries < WORTH_A_THREAD) return 1;
    return (int)sto_imin(sto_pool_size(job->online->pool), 2);
}

/* Each chunk is learned while the next is taken in. */
static sto_status learn_rows(lesson *job, sto_error *error) {
    sto_online *online = job->online;
    const int parts = count_parts(job);
    online->chunks[0].taken = 0;
    for (int64_t next = 0, turn = 0; turn == 0 || job->taking->taken > 0; turn++) {
        job->learning = &online->chunks[turn % 2];
        job->taking = &online->chunks[1 - turn % 2];
        STO_TRY(sto_plan_chunk(online, &job->rows, next, parts > 1 ? SHARED_CHUNK : CHUNK, job->taking, error));
        sto_pool_run(online->pool, parts, learn_and_take, job);
        online->slots = job->taking->slots;
        STO_TRY(job->status);
        next += job->taking->taken;
        if (job->taking->failure.status == STO_OK) continue;
        STO_TRY(learn_chunk(job, job->taking, error));
        if (error) *error = job->taking->failure;
        return job->taking->failure.status;
    }
    return STO_OK;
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
    lesson job = {.online = online, .data = data, .error = error};
    job.predictions = predictions;
    job.probabilities = probabilities;
    STO_TRY(sto_rows_init(&job.rows, &data->x, data->subset, data->subset_size, error));
    STO_TRY(fit_shape(online, data, error));
    const sto_status status = learn_rows(&job, error);
    sto_online_summarise(online);
    return status;
}
