/* A method that is saved and loaded between epochs goes on as if it had not been. */
#include "linear/solver.h"
#include "linear/training.h"
#include "optim/plain.h"

/* The larger count of rows is enough for a second thread to run an epoch ahead. */
enum { FEW = 100, MANY = 9000, COLUMNS = 64, PER_ROW = 32, EPOCHS = 3 };

static sto_data sparse_rows(int rows) {
    static double values[MANY * PER_ROW], y[MANY];
    static int32_t indices[MANY * PER_ROW], starts[MANY + 1];
    for (int e = 0; e < rows * PER_ROW; e++)
        values[e] = noise(0, e), indices[e] = 2 * (e % PER_ROW) + (noise(1, e) > 0);
    for (int i = 0; i < rows; i++) y[i] = values[i * PER_ROW] > noise(2, i), starts[i + 1] = (i + 1) * PER_ROW;
    return (sto_data){.x = {.rows = rows,
                            .columns = COLUMNS,
                            .values = values,
                            .row_starts = starts,
                            .indices = indices,
                            .entries = starts[rows]},
                      .y = y};
}

static sto_solver *solver_from(const sto_problem *problem, const double *start, sto_arena *arena) {
    const sto_solver_setup setup = {
        .problem = problem, .passes = sto_passes_new(problem, arena), .start = start, .arena = arena};
    sto_solver *solver;
    assert_ok(sto_method_new(&setup, &solver, &error));
    return solver;
}

static sto_solver *reloaded(sto_solver *solver, const sto_problem *problem, const double *start, sto_arena *arena) {
    sto_keeper saved = {};
    solver->keep(solver, &saved);
    sto_solver *fresh = solver_from(problem, start, arena);
    sto_keeper loader = {.loading = true, .bytes = saved.bytes, .room = saved.size};
    fresh->keep(fresh, &loader);
    assert_true(!saved.failed && !loader.failed && loader.size == saved.size);
    free(saved.bytes);
    return fresh;
}

static void compare(const sto_data *data, const char *words) {
    sto_settings *settings = settings_from("threads=2", words);
    sto_arena arena = {};
    sto_training training;
    sto_problem problem;
    assert_ok(sto_training_open(&training, data, settings, &error));
    assert_ok(sto_training_part(&training, 0, &arena, &problem, &error));
    problem.penalties.l2 = 0.01, problem.penalties.l1 = settings->l1;
    const double zeros[COLUMNS + 1] = {};
    sto_solver *whole = solver_from(&problem, zeros, &arena), *broken = solver_from(&problem, zeros, &arena);
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        sto_offer expected = {}, actual = {};
        assert_ok(whole->epoch(whole, epoch, &expected, &error));
        assert_ok(broken->epoch(broken, epoch, &actual, &error));
        assert_memory_equal(actual.weights, expected.weights, sizeof zeros);
        broken = reloaded(broken, &problem, actual.weights, &arena);
    }
    sto_arena_free(&arena);
    sto_training_close(&training);
    sto_settings_free(settings);
}

TEST(every_method_resumes_to_the_same_bits) {
    const char *const methods[] = {"solver=sgd average=true", "solver=sag count_seen=true", "solver=gd",
                                   "solver=momentum",         "solver=saga l1=0.01",        "solver=svrg batch=3",
                                   "solver=adagrad",          "solver=adam amsgrad=true"};
    const sto_data few = sparse_rows(FEW);
    for (int i = 0; i < COUNT(methods); i++) compare(&few, methods[i]);
    const sto_data many = sparse_rows(MANY);
    for (int i = 0; i < 2; i++) compare(&many, methods[i]);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_resumes_to_the_same_bits),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
