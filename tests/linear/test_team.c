/* What a team adds to a fit. test_random_problems_isa.c checks its answers on many more problems. */
#include "support/reference.h"
#include "support/team.h"

static const double EVEN[] = {1, 1, 1, 1}, UNEVEN[] = {0, 20, 1, 5};

static sample wide_problem(loss_kind loss, int64_t outputs) {
    return sample_of(
        (recipe){.seed = 1, .loss = loss, .rows = 12000, .columns = 2000, .outputs = outputs, .per_row = 20});
}

static const sto_model_info *fit_by_label(const sample *problem, const double *sizes, const sto_model *start) {
    shard *shards = shards_of(problem, CSR, "", BY_LABEL, sizes, 4);
    for (int rank = 0; rank < 4; rank++) sto_settings_set_start(shards[rank].settings, start);
    fit_shards(shards, 4);
    for (int rank = 0; rank < 4; rank++) {
        require(shards[rank].status == STO_OK, "%s", shards[rank].error.message);
        assert_same_bits(shards[rank].model, shards->model);
    }
    return sto_model_describe(shards->model);
}

static void assert_ascends(const sample *problem, const double *sizes, const sto_model *start) {
    const double best = sto_model_describe(fit(problem, CSR, "tol=1e-8"))->objective;
    const sto_model_info *info = fit_by_label(problem, sizes, start);
    assert_int_equal(info->stop, STO_STOP_CONVERGED);
    assert_string_equal(info->engine, "sdca");
    assert_near(plain_objective(problem, info->coef, info->intercept), best, 1e-4 * best);
    assert_between(info->epochs, 1, 20);
}

/* Without the allowances, the softmax fit takes over twice the epochs. */
TEST(dual_ascent_converges_when_each_worker_sees_one_class) {
    sample problem = wide_problem(LOGISTIC, 1);
    problem.l2 = 1e-3;
    assert_ascends(&problem, EVEN, nullptr);
    assert_ascends(&problem, UNEVEN, nullptr);
    assert_ascends(&problem, EVEN, fit(&problem, CSR, "epochs=2"));
    problem = wide_problem(LOGISTIC, 4);
    problem.l2 = 1e-3;
    assert_ascends(&problem, EVEN, nullptr);
}

/* Unguarded, the ascent overflows here, and leaves Newton's method a hopeless start. */
TEST(large_counts_with_uneven_weights_converge) {
    sample problem = sample_of((recipe){.seed = 2, .loss = POISSON, .rows = 600, .columns = 600, .per_row = 12});
    problem.l2 = NAN;
    problem.weights = SCRATCH(double, problem.rows);
    for (int64_t i = 0; i < problem.rows; i++) {
        problem.weights[i] = exp(1.5 * draw_normal());
        problem.y[i] = floor(pow(problem.y[i], 3));
    }
    const double best = sto_model_describe(fit(&problem, CSR, "tol=1e-6"))->objective;
    const sto_model_info *info = fit_by_label(&problem, EVEN, nullptr);
    assert_int_equal(info->stop, STO_STOP_CONVERGED);
    assert_near(info->objective, best, 1e-4 * best);
    assert_between(info->epochs, 1, 100);
}

TEST(workers_may_differ_in_their_threads_and_layouts) {
    const sample problem = sample_of((recipe){.seed = 2, .rows = 30000, .columns = 3000, .per_row = 40});
    shard *shards = shards_of(&problem, CSR, "", AS_GIVEN, EVEN, 2);
    shards[1] = shards_of(&problem, WIDE_INDICES | UNTIDY, "threads=2", AS_GIVEN, EVEN, 2)[1];
    fit_shards(shards, 2);
    assert_int_equal(shards->status, STO_OK);
    assert_same_bits(shards[1].model, shards->model);
    const sto_model_info *info = sto_model_describe(shards->model);
    const double best = sto_model_describe(fit(&problem, CSR, "tol=1e-6"))->objective;
    assert_near(plain_objective(&problem, info->coef, info->intercept), best, 1e-4 * best);
}

enum { PATH_LENGTH = 4 };
static const sto_penalty PATH[PATH_LENGTH] = {{0, 4e-3}, {0, 3e-3}, {0, 2e-3}, {0, 1e-3}};

typedef struct path_job {
    shard *shards;
    sto_model *models[4][PATH_LENGTH];
} path_job;

static void follow_path(const sto_team *team, void *context) {
    path_job *job = context;
    shard *own = &job->shards[team->rank];
    sto_settings_set_team(own->settings, team);
    own->status = sto_fit_path(&own->data, own->settings, PATH, PATH_LENGTH, job->models[team->rank], &own->error);
}

TEST(a_path_is_followed_together) {
    sample problem = wide_problem(LOGISTIC, 1);
    path_job job = {.shards = shards_of(&problem, CSR, "", BY_LABEL, UNEVEN, 4)};
    run_team(4, follow_path, &job);
    for (int p = 0; p < PATH_LENGTH; p++) {
        for (int rank = 0; rank < 4; rank++) {
            require(job.shards[rank].status == STO_OK, "%s", job.shards[rank].error.message);
            assert_same_bits(keep_model(job.models[rank][p]), job.models[0][p]);
        }
        problem.l1 = PATH[p].l1;
        const sto_model_info *info = sto_model_describe(job.models[0][p]);
        const double best = sto_model_describe(fit(&problem, CSR, "tol=1e-6"))->objective;
        assert_int_equal(info->stop, STO_STOP_CONVERGED);
        assert_near(plain_objective(&problem, info->coef, info->intercept), best, 1e-4 * best);
    }
}

static bool cancel_after_two(const sto_progress *progress, void *) { return progress->epoch >= 2; }

TEST(one_worker_cancels_for_all) {
    const sample problem = wide_problem(LOGISTIC, 1);
    shard *shards = shards_of(&problem, CSR, "", BY_LABEL, UNEVEN, 4);
    sto_settings_set_progress(shards[2].settings, cancel_after_two, nullptr);
    fit_shards(shards, 4);
    for (int rank = 0; rank < 4; rank++) {
        assert_int_equal(shards[rank].status, STO_OK);
        const sto_model_info *info = sto_model_describe(shards[rank].model);
        assert_int_equal(info->stop, STO_STOP_CANCELLED);
        assert_int_equal(info->epochs, 2);
        assert_same_bits(shards[rank].model, shards->model);
    }
}

static void assert_all_fail(shard *shards, sto_status status, const char *own_message, const char *others_message) {
    fit_shards(shards, 4);
    for (int rank = 0; rank < 4; rank++) {
        assert_int_equal(shards[rank].status, status);
        assert_null(shards[rank].model);
        assert_string_equal(shards[rank].error.message, rank == 2 ? own_message : others_message);
    }
}

TEST(one_worker_fails_for_all) {
    const sample problem = sample_of((recipe){.seed = 3, .rows = 200, .columns = 5});
    shard *shards = shards_of(&problem, DENSE, "", BY_LABEL, UNEVEN, 4);
    ((double *)shards[2].data.x.values)[6] = NAN;
    assert_all_fail(shards, STO_ERROR_DATA, "row 1: column 1 is NaN", "worker 2: row 1: column 1 is NaN");
    assert_int_equal(shards[2].error.row, 1);
    assert_int_equal(shards[0].error.row, -1);

    shards = shards_of(&problem, DENSE, "", BY_LABEL, UNEVEN, 4);
    shards[2].settings = settings_for(&problem, "tol=0.5");
    const char *message = "workers 0 and 2 differ in their settings or starting model";
    assert_all_fail(shards, STO_ERROR_DATA, message, message);
}

int main() {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(dual_ascent_converges_when_each_worker_sees_one_class),
        SAMPLE_TEST(large_counts_with_uneven_weights_converge),
        SAMPLE_TEST(workers_may_differ_in_their_threads_and_layouts),
        SAMPLE_TEST(a_path_is_followed_together),
        SAMPLE_TEST(one_worker_cancels_for_all),
        SAMPLE_TEST(one_worker_fails_for_all),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
