/* Very wide sparse rows, which a fit narrows before it solves. */
#include "support/reference.h"

/* Most columns are empty, and many of the rest are in one row. */
static sample wide_problem(loss_kind loss, int64_t outputs) {
    return sample_of((recipe){5, loss, 200, 12000, outputs, .per_row = 20});
}

TEST(narrowed_rows_reach_the_optimum) {
    for (int run = 0; run < 6; run++) {
        sample problem = wide_problem((loss_kind[]){LOGISTIC, SQUARED, SQUARED_HINGE}[run % 3], run == 3 ? 3 : 1);
        problem.l1 = run == 4 ? 1e-2 : 0;
        problem.intercept = run != 2;
        problem.weights = run == 5 ? filled(problem.rows, 1) : nullptr;
        for (int64_t i = 0; problem.weights && i < problem.rows; i += 3) problem.weights[i] = (double)(i % 4);
        round_to_float32(&problem);
        const double best = newton_optimum(&problem).objective;
        for (unsigned layout = 0; layout < LAYOUTS; layout += FLOAT32 + WIDE_INDICES) {
            const sto_model *model = fit(&problem, layout, "tol=1e-7");
            const char *fault = fault_in(model, &problem, best);
            require(!fault && succeeded(sto_model_describe(model)->stop), "run %d: %s", run, fault ? fault : "stopped");
        }
    }
}

TEST(a_path_that_gains_l1_is_not_folded) {
    sample problem = wide_problem(LOGISTIC, 1);
    const sto_data data = data_of(&problem, CSR);
    sto_model *models[2];
    assert_ok(sto_fit_path(&data, nullptr, (sto_penalty[]){{1e-2, 0}, {1e-3, 1e-3}}, 2, models, &error));
    keep_model(models[0]);
    problem.l2 = problem.l1 = 1e-3;
    assert_optimal(keep_model(models[1]), &problem, 1e-4);
}

TEST(a_start_passes_through_the_narrowing) {
    const sample problem = wide_problem(LOGISTIC, 1);
    const sto_data data = data_of(&problem, CSR);
    const sto_model *cold = fit(&problem, CSR, "tol=1e-10");
    sto_settings *settings = settings_for(&problem, "epochs=1");
    sto_settings_set_start(settings, cold);
    assert_near(sto_model_describe(fit_data(&data, settings))->objective, sto_model_describe(cold)->objective, 1e-9);
}

TEST(a_fault_is_named_by_the_callers_column) {
    sample problem = wide_problem(LOGISTIC, 1);
    const int64_t last = problem.starts[problem.rows] - 1;
    problem.indices[last] = 11999;
    problem.values[last] = NAN;
    const sto_data data = data_of(&problem, CSR);
    sto_model *model;
    assert_refused(sto_fit(&data, nullptr, &model, &error), STO_ERROR_DATA, "column 11999 is NaN");
}

int main() {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(narrowed_rows_reach_the_optimum),
        SAMPLE_TEST(a_path_that_gains_l1_is_not_folded),
        SAMPLE_TEST(a_start_passes_through_the_narrowing),
        SAMPLE_TEST(a_fault_is_named_by_the_callers_column),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
