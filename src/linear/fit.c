/* sto_fit and sto_fit_path: solves each part of the training set, and assembles the models. */
#include "base/error.h"
#include "linear/driver.h"
#include "linear/model.h"
#include "linear/training.h"
#include "optim/method.h"

typedef struct fitting {
    sto_training training;
    const sto_penalty *penalties;
    int64_t count;
    sto_model **models;
    sto_outcome *outcomes; /* parts × penalties; `engine` is NULL where a solve was not begun */
    double *seconds;       /* likewise */
    int64_t first_part;    /* of those now running */
    sto_error *errors;     /* one per thread */
} fitting;

typedef struct solve {
    fitting *job;
    int64_t part, penalty;
} solve;

static void write_part(const sto_training *training, int64_t part, const double *weights, sto_model *model) {
    const int64_t features = training->problem.features, outputs = training->problem.outputs;
    const double *intercepts = weights + features * outputs;
    double level = 0; /* softmax is blind to a shift of all its intercepts, so they are made to sum to zero */
    for (int64_t k = 0; outputs > 1 && k < outputs; k++) level += intercepts[k] / (double)outputs;
    for (int64_t o = 0; o < training->outputs; o++) {
        const sto_output_source source = training->sources[o];
        if (source.part != part) continue;
        for (int64_t j = 0; j < features; j++) {
            model->coef[o * features + j] = source.factor * weights[j * outputs + source.output] + 0.0; /* not -0 */
        }
        model->intercept[o] = source.factor * (intercepts[source.output] - level) + 0.0;
    }
}

/* Which output of an earlier model, times what, stands for output `o`. Classes go by value, and may be new. */
static sto_output_source earlier_output(const sto_training *training, const sto_model_info *earlier, int64_t o) {
    if (earlier->outputs == training->outputs) return (sto_output_source){0, o, 1};
    const double value = training->classes.values[training->outputs == 1 ? 1 : o];
    const int64_t k = sto_class_index((sto_classes){earlier->classes, earlier->class_values}, value);
    if (k < 0) return (sto_output_source){0, 0, 0};
    return earlier->outputs == 1 ? (sto_output_source){0, 0, k ? 0.5 : -0.5} : (sto_output_source){0, k, 1};
}

static void read_part(const sto_training *training, int64_t part, const sto_model_info *earlier, double *weights) {
    const int64_t features = training->problem.features, outputs = training->problem.outputs;
    const double copies = training->present == 2 && training->outputs > 1 ? 2 : 1;
    for (int64_t o = 0; o < training->outputs; o++) {
        const sto_output_source to = training->sources[o], from = earlier_output(training, earlier, o);
        if (to.part != part) continue;
        const double factor = from.factor / (copies * to.factor);
        for (int64_t j = 0; j < earlier->features; j++) {
            weights[j * outputs + to.output] += factor * earlier->coef[from.output * earlier->features + j];
        }
        weights[features * outputs + to.output] += factor * earlier->intercept[from.output];
    }
}

static sto_status check_start(const sto_training *training, const sto_model *start, sto_error *error) {
    if (!start) return STO_OK;
    const sto_model_info *info = &start->info;
    const bool alike = info->classes ? training->classes.count > 0 : info->outputs == training->outputs;
    if (!alike || info->features > training->problem.features) {
        return STO_FAIL(error, STO_ERROR_SETTING,
                        "the starting model has %lld outputs and %lld features, but the data has %lld and %lld",
                        (long long)info->outputs, (long long)info->features, (long long)training->outputs,
                        (long long)training->problem.features);
    }
    return STO_OK;
}

static void report_epoch(void *context, const sto_outcome *so_far) {
    const solve *current = context;
    fitting *job = current->job;
    sto_training *training = &job->training;
    sto_model *model = training->parts == 1 ? job->models[current->penalty] : NULL;
    if (model) write_part(training, 0, so_far->weights, model);
    sto_watch_report(&training->watch,
                     (sto_progress){.epoch = so_far->epochs,
                                    .objective = so_far->objective,
                                    .gap = sto_relative_gap(so_far->objective, sto_max(so_far->excess, 0)),
                                    .part = current->part * job->count + current->penalty,
                                    .parts = training->parts * job->count,
                                    .model = model});
}

static sto_status follow_path(fitting *job, int64_t part, sto_driver *driver, sto_error *error) {
    sto_watch *watch = &job->training.watch;
    for (solve current = {job, part, 0}; current.penalty < job->count; current.penalty++) {
        if (current.penalty + part > 0 && sto_watch_cancelled(watch)) break;
        const int64_t at = part * job->count + current.penalty;
        STO_TRY(sto_driver_solve(driver, job->penalties[current.penalty], watch->callback ? report_epoch : NULL,
                                 &current, &job->outcomes[at], error));
        write_part(&job->training, part, job->outcomes[at].weights, job->models[current.penalty]);
        job->seconds[at] = sto_watch_seconds(watch);
    }
    return STO_OK;
}

static sto_status open_driver(const sto_training *training, int64_t part, sto_pool *pool, sto_arena *arena,
                              sto_driver **driver, sto_error *error) {
    sto_problem problem;
    STO_TRY(sto_training_part(training, part, arena, &problem, error));
    problem.pool = pool;
    double *start = NULL;
    if (problem.settings->start) {
        start = STO_NEW(arena, double, sto_weight_count(&problem));
        if (!start) return STO_OUT_OF_MEMORY(error);
        read_part(training, part, &problem.settings->start->info, start);
    }
    return sto_driver_new(&problem, start, driver, error);
}

static void solve_part(void *context, int index, int count) {
    fitting *job = context;
    sto_error *error = &job->errors[index];
    const int64_t part = job->first_part + index;
    sto_arena arena = {0};
    sto_driver *driver = NULL;
    sto_pool *pool = count == 1 ? job->training.problem.pool : NULL;
    if (open_driver(&job->training, part, pool, &arena, &driver, error) == STO_OK)
        follow_path(job, part, driver, error);
    sto_driver_free(driver);
    sto_arena_free(&arena);
}

/* Each thread takes a part of its own while there are enough; then all work on one at a time. */
static sto_status solve_parts(fitting *job, sto_error *error) {
    sto_pool *pool = job->training.problem.pool;
    while (job->first_part < job->training.parts) {
        const int count = job->training.parts - job->first_part >= sto_pool_size(pool) ? sto_pool_size(pool) : 1;
        sto_pool_run(pool, count, solve_part, job);
        for (int i = 0; i < count; i++) {
            if (job->errors[i].status == STO_OK) continue;
            if (error) *error = job->errors[i];
            return job->errors[i].status;
        }
        job->first_part += count;
    }
    return STO_OK;
}

static sto_status make_model(const sto_training *training, sto_penalty penalty, sto_model **model, sto_error *error) {
    const sto_model_info info = {.features = training->problem.features,
                                 .outputs = training->outputs,
                                 .classes = training->classes.count,
                                 .class_values = training->classes.values,
                                 .penalty = penalty,
                                 .step = NAN,
                                 .rows = training->data->subset ? training->data->subset_size : training->data->x.rows};
    STO_TRY(sto_model_new(&info, training->problem.settings, model, error));
    for (int64_t o = 0; o < training->outputs; o++) {
        if (training->sources[o].part < 0) (*model)->intercept[o] = training->sources[o].factor;
    }
    return STO_OK;
}

/* The parts' objectives and gaps add up, and the worst stop is the model's. */
static void record_outcome(const fitting *job, int64_t penalty) {
    sto_model *model = job->models[penalty];
    sto_model_info *info = &model->info;
    double excess = 0;
    info->stop = job->training.parts ? STO_STOP_CONVERGED : STO_STOP_NO_FINITE_OPTIMUM;
    for (int64_t at = penalty; at < job->training.parts * job->count; at += job->count) {
        const sto_outcome *outcome = &job->outcomes[at];
        const sto_stop stop = outcome->engine ? outcome->stop : STO_STOP_CANCELLED;
        if (stop == STO_STOP_CANCELLED || (stop > info->stop && info->stop != STO_STOP_CANCELLED)) info->stop = stop;
        info->objective += outcome->engine ? outcome->objective : NAN;
        if (!outcome->engine) continue;
        excess += outcome->excess;
        info->epochs = sto_imax(info->epochs, outcome->epochs);
        info->seconds = sto_max(info->seconds, job->seconds[at]);
        info->step = outcome->step;
        sto_model_set_engine(model, outcome->engine);
    }
    info->gap = sto_relative_gap(info->objective, excess);
}

static sto_status fit_all(fitting *job, sto_error *error) {
    sto_training *training = &job->training;
    STO_TRY(check_start(training, training->problem.settings->start, error));
    job->outcomes = STO_NEW(&training->arena, sto_outcome, training->parts * job->count);
    job->seconds = STO_NEW(&training->arena, double, training->parts * job->count);
    job->errors = STO_NEW(&training->arena, sto_error, sto_pool_size(training->problem.pool));
    if (training->arena.failed) return STO_OUT_OF_MEMORY(error);
    for (int64_t p = 0; p < job->count; p++) STO_TRY(make_model(training, job->penalties[p], &job->models[p], error));
    STO_TRY(solve_parts(job, error));
    for (int64_t p = 0; p < job->count; p++) {
        record_outcome(job, p);
        if (!training->parts || job->outcomes[p].engine) continue;
        sto_model_free(job->models[p]);
        job->models[p] = NULL;
    }
    return STO_OK;
}

/* With no `penalties`, the settings give the one. */
static sto_status fit(const sto_data *data, const sto_settings *settings, const sto_penalty *penalties, int64_t count,
                      sto_model **models, sto_error *error) {
    settings = sto_settings_or_defaults(settings);
    STO_TRY(sto_check_method(settings, settings->solver, error));
    fitting job = {.count = count, .models = models};
    sto_status status = sto_training_open(&job.training, data, settings, error);
    const sto_penalty own = {job.training.problem.penalties.l2, job.training.problem.penalties.l1};
    job.penalties = penalties ? penalties : &own;
    if (status == STO_OK) status = fit_all(&job, error);
    sto_training_close(&job.training);
    for (int64_t p = 0; status != STO_OK && p < count; p++) {
        sto_model_free(models[p]);
        models[p] = NULL;
    }
    return status;
}

sto_status sto_fit(const sto_data *data, const sto_settings *settings, sto_model **model, sto_error *error) {
    *model = NULL;
    return fit(data, settings, NULL, 1, model, error);
}

sto_status sto_fit_path(const sto_data *data, const sto_settings *settings, const sto_penalty *penalties, int64_t count,
                        sto_model **models, sto_error *error) {
    if (count < 1 || !penalties) return STO_FAIL(error, STO_ERROR_SETTING, "a path needs at least one penalty");
    for (int64_t p = 0; p < count; p++) models[p] = NULL;
    for (int64_t p = 0; p < count; p++) {
        if (penalties[p].l2 >= 0 && penalties[p].l1 >= 0 && isfinite(penalties[p].l2 + penalties[p].l1)) continue;
        return STO_FAIL(error, STO_ERROR_SETTING,
                        "penalty %lld has l2 = %g and l1 = %g, but both must be finite and at least 0", (long long)p,
                        penalties[p].l2, penalties[p].l1);
    }
    return fit(data, settings, penalties, count, models, error);
}
