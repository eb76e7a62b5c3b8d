/* sto_fit and sto_fit_path: solves each part of the training set, and records how it went. */
#include "base/error.h"
#include "linear/assemble.h"
#include "linear/driver.h"
#include "linear/resume.h"
#include "optim/method.h"

/* What is known of one model while its parts are being solved. */
typedef struct record {
    double excess;
    int64_t parts_done;
} record;

/* One thread's part. */
typedef struct task {
    struct fitting *job;
    int64_t part, penalty;
    sto_outcome *outcomes; /* one per penalty; `engine` is null where a solve was not begun */
    double *seconds;       /* likewise */
    sto_error error;
} task;

typedef struct fitting {
    sto_training training;
    const sto_penalty *penalties;
    int64_t count;
    sto_model **models;
    pthread_mutex_t writing; /* held to write weights to a model, or to show it to the caller */
    record *records;
    task *tasks;
    int64_t first_part; /* of those now running */
    double *starts;     /* each part's first weights, or null */
    sto_stamp stamp;
    sto_keeper resume;
} fitting;

static double *start_of(const fitting *job, int64_t part) {
    return job->starts ? job->starts + part * sto_weight_count(&job->training.problem) : nullptr;
}

static bool allocate_starts(fitting *job) {
    job->starts =
        STO_NEW(&job->training.arena, double, (job->training.parts * sto_weight_count(&job->training.problem)));
    return job->starts;
}

/* The starting model is gone by the time of a resume, when some of several parts may have yet to begin. */
static void keep_starts(fitting *job, sto_keeper *keeper) {
    if (!sto_keep_count(keeper, job->starts && job->training.parts > 1, 1)) return;
    if (job->starts || allocate_starts(job))
        STO_KEEP_ARRAY(keeper, job->starts, job->training.parts * sto_weight_count(&job->training.problem));
}

/* The parts that are finished, and their sums. */
static void keep_finished(fitting *job, sto_keeper *keeper) {
    sto_model *model = job->models[0];
    sto_model_info *info = &model->info;
    const int64_t finished = sto_keep_count(keeper, job->first_part, job->training.parts - 1);
    if (keeper->loading)
        job->first_part = job->records->parts_done = finished; /* other threads read it during a save */
    if (finished == 0) return;
    info->stop = (sto_stop)sto_keep_count(keeper, info->stop, STO_STOP_NO_FINITE_OPTIMUM);
    STO_KEEP(keeper, info->objective);
    STO_KEEP(keeper, info->epochs);
    STO_KEEP(keeper, job->records->excess);
    STO_KEEP_ARRAY(keeper, model->coef, info->outputs * info->features);
    STO_KEEP_ARRAY(keeper, model->intercept, info->outputs);
}

/* Parts that ran out of epochs are not finished if there are now more, and then the whole fit starts again. */
static void resume_finished(fitting *job) {
    sto_model_info *info = &job->models[0]->info;
    const sto_model_info blank = *info;
    keep_finished(job, &job->resume);
    if (info->stop != STO_STOP_EPOCH_LIMIT || info->epochs == job->training.problem.settings->epochs) return;
    *info = blank;
    *job->records = (record){};
    job->first_part = 0;
    job->resume.loading = false;
}

/* The other threads' parts start again on a resume, and so end the same. */
static void save_state(fitting *job, sto_driver *driver) {
    sto_keeper *state = &job->models[0]->state;
    state->size = 0;
    STO_KEEP(state, job->stamp);
    keep_starts(job, state);
    keep_finished(job, state);
    sto_driver_keep(driver, state);
}

static void report_epoch(void *context, sto_driver *driver, const sto_outcome *so_far) {
    const task *own = context;
    fitting *job = own->job;
    sto_training *training = &job->training;
    sto_model *model = job->models[own->penalty];
    pthread_mutex_lock(&job->writing);
    sto_write_part(training, own->part, so_far->weights, model);
    if (training->problem.settings->keep_state && !training->problem.link) save_state(job, driver);
    const sto_model_info finished = model->info;
    model->info.objective = so_far->objective;
    model->info.gap = sto_relative_gap(so_far->objective, so_far->excess);
    model->info.epochs = so_far->epochs;
    model->info.stop = STO_STOP_CANCELLED; /* as it would be if it were saved now */
    sto_watch_report(&training->watch, (sto_progress){.epoch = so_far->epochs,
                                                      .objective = so_far->objective,
                                                      .gap = model->info.gap,
                                                      .part = own->part * job->count + own->penalty,
                                                      .parts = training->parts * job->count,
                                                      .model = model});
    model->info = finished;
    pthread_mutex_unlock(&job->writing);
}

static sto_status follow_path(task *own, sto_driver *driver) {
    fitting *job = own->job;
    sto_watch *watch = &job->training.watch;
    const bool leads = own == job->tasks,
               observed = leads && (watch->callback || job->training.problem.settings->keep_state);
    for (own->penalty = 0; own->penalty < job->count; own->penalty++) {
        if (own->penalty + own->part > 0 && sto_watch_cancelled(watch)) break;
        const sto_solve solve = {job->penalties[own->penalty], observed ? report_epoch : nullptr, own,
                                 leads && job->resume.loading ? &job->resume : nullptr};
        const sto_status status = sto_driver_solve(driver, solve, &own->outcomes[own->penalty], &own->error);
        if (!own->outcomes[own->penalty].engine) return status;
        pthread_mutex_lock(&job->writing);
        sto_write_part(&job->training, own->part, own->outcomes[own->penalty].weights, job->models[own->penalty]);
        pthread_mutex_unlock(&job->writing);
        own->seconds[own->penalty] = sto_watch_seconds(watch);
        STO_TRY(status);
    }
    return STO_OK;
}

static sto_status open_driver(task *own, sto_pool *pool, sto_arena *arena, sto_driver **driver) {
    const sto_training *training = &own->job->training;
    sto_problem problem;
    STO_TRY(sto_training_part(training, own->part, arena, &problem, &own->error));
    problem.pool = pool;
    return sto_driver_new(&problem, start_of(own->job, own->part), driver, &own->error);
}

static void solve_part(void *context, int index, int count) {
    fitting *job = context;
    task *own = &job->tasks[index];
    own->part = job->first_part + index;
    memset(own->outcomes, 0, (size_t)job->count * sizeof *own->outcomes);
    sto_arena arena = {};
    sto_driver *driver = nullptr;
    if (open_driver(own, count == 1 ? job->training.problem.pool : nullptr, &arena, &driver) == STO_OK)
        follow_path(own, driver);
    sto_driver_free(driver);
    sto_arena_free(&arena);
}

/* The parts' objectives and gaps add up, and the worst stop is the model's. */
static void record_part(fitting *job, const task *own) {
    for (int64_t p = 0; p < job->count && own->outcomes[p].engine; p++) {
        const sto_outcome *outcome = &own->outcomes[p];
        sto_model_info *info = &job->models[p]->info;
        if (info->stop != STO_STOP_CANCELLED && (outcome->stop > info->stop || outcome->stop == STO_STOP_CANCELLED))
            info->stop = outcome->stop;
        info->objective += outcome->objective;
        info->epochs = sto_imax(info->epochs, outcome->epochs);
        info->seconds = sto_max(info->seconds, own->seconds[p]);
        info->step = outcome->step;
        sto_model_set_engine(job->models[p], outcome->engine);
        job->records[p].excess += outcome->excess;
        job->records[p].parts_done++;
    }
}

/* Each thread takes a part of its own while there are enough; then all work on one at a time. */
static sto_status solve_parts(fitting *job, sto_error *error) {
    sto_pool *pool = job->training.problem.pool;
    while (job->first_part < job->training.parts) {
        const bool enough = job->training.parts - job->first_part >= sto_pool_size(pool);
        const int count = enough && !job->training.problem.link ? sto_pool_size(pool) : 1;
        sto_pool_run(pool, count, solve_part, job);
        for (const task *own = job->tasks; own < job->tasks + count; own++) {
            if (error && own->error.status != STO_OK) *error = own->error;
            record_part(job, own);
            STO_TRY(own->error.status);
        }
        job->first_part += count;
        job->resume.loading = false;
        if (sto_watch_cancelled(&job->training.watch)) break;
    }
    return job->models[0]->state.failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}

static void finish_model(fitting *job, int64_t p) {
    sto_model *model = job->models[p];
    sto_model_info *info = &model->info;
    if (job->training.parts == 0) info->stop = STO_STOP_NO_FINITE_OPTIMUM;
    if (job->records[p].parts_done < job->training.parts) {
        info->stop = STO_STOP_CANCELLED;
        info->objective = NAN;
    }
    info->gap = sto_relative_gap(info->objective, job->records[p].excess);
    if (info->stop != STO_STOP_CANCELLED && info->stop != STO_STOP_EPOCH_LIMIT) sto_model_drop_state(model);
    if (job->training.parts == 0 || job->records[p].parts_done > 0) return;
    sto_model_free(model);
    job->models[p] = nullptr;
}

/* Until a part begins, the model so far holds its start. */
static sto_status find_starts(fitting *job, const sto_model *start, sto_error *error) {
    const sto_training *training = &job->training;
    if (job->resume.loading) {
        keep_starts(job, &job->resume);
    } else if (start && allocate_starts(job)) {
        for (int64_t part = 0; part < training->parts; part++)
            sto_read_part(training, part, &start->info, start_of(job, part));
    }
    for (int64_t part = 0; job->starts && part < training->parts; part++)
        sto_write_part(training, part, start_of(job, part), job->models[0]);
    return training->arena.failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}

static sto_status prepare(fitting *job, sto_error *error) {
    sto_training *training = &job->training;
    const sto_settings *settings = training->problem.settings;
    const int threads = (int)sto_imin(sto_pool_size(training->problem.pool), training->parts);
    job->records = STO_NEW(&training->arena, record, job->count);
    job->tasks = STO_NEW(&training->arena, task, threads);
    for (int t = 0; t < threads && !training->arena.failed; t++) {
        job->tasks[t] = (task){.job = job,
                               .outcomes = STO_NEW(&training->arena, sto_outcome, job->count),
                               .seconds = STO_NEW(&training->arena, double, job->count)};
    }
    if (training->arena.failed) return STO_OUT_OF_MEMORY(error);
    for (int64_t p = 0; p < job->count; p++)
        STO_TRY(sto_blank_model(training, job->penalties[p], &job->models[p], error));

    /* A team keeps only the weights, which suit any number of workers. */
    if ((settings->keep_state || settings->resume) && !training->problem.link) {
        job->stamp = sto_stamp_of(training);
        STO_TRY(sto_open_state(settings, job->stamp, &job->resume, error));
    }
    STO_TRY(sto_check_start(training, settings->start, error));
    STO_TRY(find_starts(job, settings->start, error));
    if (job->resume.loading) resume_finished(job);
    return STO_OK;
}

static sto_status fit_all(fitting *job, sto_error *error) {
    STO_TRY(prepare(job, error));
    const sto_status status = solve_parts(job, error);
    for (int64_t p = 0; p < job->count; p++) finish_model(job, p);
    return status;
}

static sto_narrowing_way narrowing_for(const sto_settings *settings, const sto_penalty *penalties, int64_t count) {
    bool has_l1 = !penalties && settings->l1 > 0;
    for (int64_t p = 0; penalties && p < count; p++) has_l1 |= penalties[p].l1 > 0;
    return has_l1 ? STO_DROP_EMPTY : STO_DROP_AND_FOLD;
}

/* With no `penalties`, the settings give the one. */
static sto_status fit(const sto_data *data, const sto_settings *settings, const sto_penalty *penalties, int64_t count,
                      sto_model **models, sto_error *error) {
    settings = sto_settings_or_defaults(settings);
    fitting job = {.count = count, .models = models, .writing = PTHREAD_MUTEX_INITIALIZER};
    sto_link storage, *link;
    sto_status status = sto_link_open(settings->team, &storage, &link, error);
    if (status == STO_OK) status = sto_check_method(settings, settings->solver, error);
    if (status == STO_OK)
        status = sto_training_open_fit(&job.training, data, settings, link, narrowing_for(settings, penalties, count),
                                       error);
    const sto_penalty own = {job.training.problem.penalties.l2, job.training.problem.penalties.l1};
    job.penalties = penalties ? penalties : &own;
    if (status == STO_OK) status = fit_all(&job, error);
    status = sto_link_close(link, status, error);
    sto_training_close(&job.training);
    const bool has_models = status == STO_OK || (status == STO_ERROR_DIVERGED && !penalties);
    for (int64_t p = 0; !has_models && p < count; p++) {
        sto_model_free(models[p]);
        models[p] = nullptr;
    }
    return status;
}

sto_status sto_fit(const sto_data *data, const sto_settings *settings, sto_model **model, sto_error *error) {
    *model = nullptr;
    return fit(data, settings, nullptr, 1, model, error);
}

sto_status sto_fit_path(const sto_data *data, const sto_settings *settings, const sto_penalty *penalties, int64_t count,
                        sto_model **models, sto_error *error) {
    if (count < 1 || !penalties) return STO_FAIL(error, STO_ERROR_SETTING, "a path needs at least one penalty");
    for (int64_t p = 0; p < count; p++) models[p] = nullptr;
    if (settings && (settings->keep_state || settings->resume))
        return STO_FAIL(error, STO_ERROR_SETTING, "a path cannot keep its state or resume");
    for (int64_t p = 0; p < count; p++) {
        if (penalties[p].l2 >= 0 && penalties[p].l1 >= 0 && isfinite(penalties[p].l2 + penalties[p].l1)) continue;
        return STO_FAIL(error, STO_ERROR_SETTING,
                        "penalty %lld has l2 = %g and l1 = %g, but both must be finite and at least 0", (long long)p,
                        penalties[p].l2, penalties[p].l1);
    }
    STO_TRY(fit(data, settings, penalties, count, models, error));
    for (int64_t p = 0; p < count && models[p]; p++) {
        sto_settings *own = models[p]->settings; /* so that a refit with them solves the same problem */
        own->l2 = penalties[p].l2;
        own->l1 = penalties[p].l1;
        own->given.l2 = own->given.l1 = true;
    }
    return STO_OK;
}
