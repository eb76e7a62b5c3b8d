/* Several jobs at once, for `make test-threads` to run under ThreadSanitizer. Each is large enough to share out. */
#include <pthread.h>
#include <stdio.h>

#include "stress/jobs.h"

typedef struct runner {
    job run;
    job_input input;
    char path[128];
    double answer;
    sto_error error;
} runner;

static void *run_job(void *argument) {
    runner *self = argument;
    self->run(&self->input, &self->answer, &self->error);
    return nullptr;
}

/* Reads the model so far, as a caller that saves it would. */
static bool cancel_at_nan(const sto_progress *progress, void *) {
    const sto_model_info *info = progress->model ? sto_model_describe(progress->model) : nullptr;
    return info && isnan(info->intercept[info->outputs - 1]);
}

/* The runs share their settings and data, and each has threads of its own. */
static void run_at_once(job run, job_input input, const char *words) {
    enum { RUNS = 2 };
    sto_settings *settings = settings_of(words);
    assert_ok(sto_settings_set(settings, "threads", "3", &error));
    sto_settings_set_progress(settings, cancel_at_nan, nullptr);
    runner runs[RUNS];
    pthread_t threads[RUNS];
    for (int i = 0; i < RUNS; i++) {
        runs[i] = (runner){.run = run, .input = {settings, input.data, input.text, runs[i].path}};
        if (input.path) snprintf(runs[i].path, sizeof runs[i].path, "%s-%d", input.path, i);
        assert_int_equal(pthread_create(&threads[i], nullptr, run_job, &runs[i]), 0);
    }
    for (int i = 0; i < RUNS; i++) pthread_join(threads[i], nullptr);
    sto_settings_free(settings);
    for (const runner *each = runs; each < runs + RUNS; each++) {
        if (input.path) remove(each->path);
        require(each->error.status == STO_OK, "'%s': %s", words, each->error.message);
        require(each->answer == runs->answer, "'%s' gave %.17g and %.17g", words, runs->answer, each->answer);
    }
}

TEST(fits_at_once) {
    const job_input sparse = matrix_input((recipe){1, LOGISTIC, 30000, 3000, .per_row = 20}, CSR);
    run_at_once(fit_job, sparse, "epochs=2");
    run_at_once(fit_job, sparse, "epochs=2 l1=1e-4 solver=cd");
    run_at_once(fit_job, sparse, "epochs=2 solver=saga");
    run_at_once(online_job, sparse, "epochs=1 l2=0.01 regret=true");
    run_at_once(fit_job, matrix_input((recipe){2, LOGISTIC, 15000, 20, .outputs = 3}, DENSE), "epochs=2");
    run_at_once(fit_job, matrix_input((recipe){3, SQUARED, 100, .columns = 400}, DENSE), "epochs=1 loss=squared");
}

TEST(parts_folds_and_races_at_once) {
    const job_input classes = matrix_input((recipe){4, LOGISTIC, 200, 5, .outputs = 4}, CSR);
    run_at_once(resume_job, classes, "loss=hinge");
    run_at_once(path_job, classes, "loss=squared_hinge");
    run_at_once(tune_job, classes, "grid=3");
    run_at_once(compare_job, classes, "epochs=3");
}

static void reads_at_once(void **path) {
    char *text = table_text(15000);
    const job job_kinds[] = {read_job, cache_job, stream_job};
    for (int i = 0; i < 3; i++)
        run_at_once(job_kinds[i], (job_input){.text = text, .path = *path}, "epochs=1 label=y text=note hash_bits=0");
    free(text);
}

TEST(steps_at_once) {
    const job_input wide = {.data.x.columns = 200000};
    run_at_once(optimizer_job, wide, "clip_norm=1");
    run_at_once(minimize_job, wide, "solver=adam step=0.1 epochs=1");
}

int main() {
    const struct CMUnitTest tests[] = {SAMPLE_TEST(fits_at_once), SAMPLE_TEST(parts_folds_and_races_at_once),
                                       SAMPLE_TEST(reads_at_once), SAMPLE_TEST(steps_at_once)};
    return cmocka_run_group_tests(tests, make_scratch_file, remove_scratch_file);
}
