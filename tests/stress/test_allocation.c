/* Each request for memory or a thread is refused in turn. The job says so or does without, and keeps nothing. */
#include <stdio.h>

#include "stress/jobs.h"
#include "stress/shortage.h"

static void survive(job run, job_input input, const char *words) {
    sto_settings *settings = settings_of(words);
    input.settings = settings;
    double expected = 0;
    assert_ok(run(&input, &expected, &error));
    const long held = resources_held();
    long failures = 0;
    bool refused = true;
    for (long request = 1; refused; request++) {
        double answer = 0;
        sto_error error = {};
        refuse_request(request);
        const sto_status status = run(&input, &answer, &error);
        refused = was_refused();
        refuse_request(0);
        const bool explained = (status == STO_ERROR_MEMORY || status == STO_ERROR_FILE) && error.status == status &&
                               strstr(error.message, "memory");
        require(status == STO_OK ? answer == expected : explained, "'%s' without request %ld gave %.17g for %.17g: %s",
                words, request, answer, expected, error.message);
        require(resources_held() == held, "'%s' leaks without request %ld", words, request);
        failures += status != STO_OK;
    }
    assert_true(failures > 0);
    sto_settings_free(settings);
}

TEST(fits) {
    const char *const problems[] = {"",
                                    "l1=0.01",
                                    "l2=0",
                                    "loss=hinge",
                                    "loss=quantile l1=0.01",
                                    "lower=0 balanced=true",
                                    "solver=sdca",
                                    "solver=cd l1=0.01",
                                    "solver=gd",
                                    "solver=sgd average=true",
                                    "solver=sag sampling=weighted",
                                    "solver=saga l1=0.01",
                                    "solver=svrg",
                                    "solver=adagrad constraint=l1_ball",
                                    "solver=adam",
                                    "solver=momentum"};
    const job_input small = matrix_input((recipe){1, LOGISTIC, 20, 4, .per_row = 2}, CSR | UNTIDY);
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++) {
        char words[128];
        snprintf(words, sizeof words, "epochs=4 %s", problems[i]);
        survive(fit_job, small, words);
    }
    const job_input classes = matrix_input((recipe){2, LOGISTIC, 20, 3, .outputs = 3}, DENSE);
    survive(fit_job, classes, "epochs=3");
    survive(fit_job, classes, "epochs=2 loss=squared_hinge threads=2");
    survive(fit_job, matrix_input((recipe){3, SQUARED, 8, .columns = 150}, DENSE | FLOAT32), "loss=squared epochs=2");
    survive(fit_job, matrix_input((recipe){4, LOGISTIC, 600, 3000, .per_row = 4}, CSR), "epochs=2");
}

TEST(resumed_fits) {
    const job_input classes = matrix_input((recipe){2, LOGISTIC, 20, 3, .outputs = 3}, CSR);
    survive(resume_job, classes, "");
    survive(resume_job, classes, "loss=hinge solver=sdca");
}

TEST(choosing) {
    const job_input small = matrix_input((recipe){1, LOGISTIC, 20, .columns = 1}, DENSE);
    survive(path_job, small, "epochs=2");
    survive(tune_job, small, "epochs=1 grid=2 folds=2");
    survive(compare_job, small, "epochs=1");
}

TEST(learning_row_by_row) {
    const job_input classes = matrix_input((recipe){2, LOGISTIC, 12, 3, .outputs = 4}, CSR);
    survive(online_job, classes, "epochs=1 l2=0.1 regret=true");
    survive(online_job, classes, "epochs=1 solver=adagrad constraint=l2_ball");
}

static void reading_and_storing(void **path) {
    char *texts[] = {table_text(12), libsvm_text(12), vw_text(12)};
    const char *const words[] = {"epochs=1 label=y weight=w text=note cross=city:size grow=true hash_bits=0 keep=city",
                                 "epochs=1", "epochs=1 cross=a:b hash_bits=4"};
    for (int i = 0; i < 3; i++) survive(read_job, (job_input){.text = texts[i], .path = *path}, words[i]);
    survive(cache_job, (job_input){.text = texts[0], .path = *path}, words[0]);
    for (int i = 0; i < 3; i += 2) survive(stream_job, (job_input){.text = texts[i], .path = *path}, words[i]);
    for (int i = 0; i < 3; i++) free(texts[i]);
}

TEST(the_callers_own_parameters) {
    const job_input few = {.data.x.columns = 5}, many = {.data.x.columns = 300000};
    survive(optimizer_job, few, "amsgrad=true constraint=simplex clip_norm=1");
    survive(optimizer_job, many, "solver=adagrad threads=2 lower=0");
    survive(minimize_job, few, "epochs=2");
    survive(minimize_job, few, "epochs=2 solver=sag sampling=weighted");
    survive(minimize_job, few, "epochs=2 solver=adam average=true constraint=l1_ball");
}

int main() {
    const struct CMUnitTest tests[] = {SAMPLE_TEST(fits),
                                       SAMPLE_TEST(resumed_fits),
                                       SAMPLE_TEST(choosing),
                                       SAMPLE_TEST(learning_row_by_row),
                                       SAMPLE_TEST(reading_and_storing),
                                       SAMPLE_TEST(the_callers_own_parameters)};
    return cmocka_run_group_tests(tests, make_scratch_file, remove_scratch_file);
}
