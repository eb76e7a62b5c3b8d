/* Regret, against its bound and against closed forms. */
#include "support/sample.h"

enum { D = 4, ROUNDS = 4096 };

static sto_regret regret_of(const sto_online *online, const sto_data *data) {
    sto_regret regret;
    assert_ok(sto_online_regret(online, data, nullptr, &regret, &error));
    return regret;
}

static void draw_unit_row(double *x) {
    double squares = 0;
    for (int j = 0; j < D; j++) x[j] = draw_normal(), squares += x[j] * x[j];
    for (int j = 0; j < D; j++) x[j] /= sqrt(squares);
}

/* Unit rows and slopes of at most 1 make G = 1, and the unit ball has a diameter of 2. The adversary sees each
 * prediction, and then picks the other class. */
TEST(online_gradient_descent_stays_within_its_bound) {
    for (int adversary = 0; adversary < 3; adversary++) {
        seed_draws(1);
        sto_online *online =
            learner("solver=sgd step=1 schedule=inverse_sqrt constraint=l2_ball intercept=false classes=0,1");
        double *x = SCRATCH(double, ROUNDS *D), *y = SCRATCH(double, ROUNDS), first_scaled = 0;
        for (int64_t t = 1, horizon = 64; t <= ROUNDS; t++) {
            double *row = x + (t - 1) * D, guess;
            draw_unit_row(row);
            sto_data round = {.x = {.rows = 1, .columns = D, .values = row}};
            assert_ok(sto_online_learn(online, &round, &guess, nullptr, &error));
            y[t - 1] = adversary == 0   ? row[0] + draw_normal() > 0
                       : adversary == 1 ? 1 - guess
                                        : (row[0] > 0) == (t / 24 % 2);
            round.y = y + t - 1;
            assert_ok(sto_online_learn(online, &round, nullptr, nullptr, &error));
            if (t < horizon) continue;
            horizon *= 4;
            const sto_regret regret =
                regret_of(online, &(sto_data){.x = {.rows = t, .columns = D, .values = x}, .y = y});
            const double root = sqrt((double)t);
            assert_true(regret.slack < 1e-3 * regret.best);
            assert_true(regret.regret + regret.slack <= 4 * root / 2 + (root - 0.5));
            if (t == 64) first_scaled = regret.average * root;
            if (adversary == 0) assert_true(regret.average > 0 && regret.average * root <= 1.5 * first_scaled);
        }
        sto_online_free(online);
    }
}

static double regret_after(const sample *problem, int64_t rows, const char *words) {
    sto_online *online = learner(words);
    sto_data data = data_of(problem, CSR);
    data.x.rows = rows;
    assert_ok(sto_online_learn(online, &data, nullptr, nullptr, &error));
    const double regret = regret_of(online, &data).regret;
    sto_online_free(online);
    return regret;
}

TEST(the_default_has_an_average_regret_that_falls_as_the_root) {
    const sample problem = sample_of((recipe){.seed = 2, .loss = LOGISTIC, .rows = 16000, .columns = 5});
    const double early = regret_after(&problem, 250, ""), late = regret_after(&problem, 16000, "");
    assert_true(late > 0 && late / 16000 <= early / 250 / sqrt(16000. / 250));
}

/* Duchi, Hazan and Singer's setting: a few features are in most rows, and the many rare ones tell as much. */
TEST(adagrad_has_less_regret_than_gradient_descent_on_sparse_rows) {
    sample problem = sample_of((recipe){3, LOGISTIC, 5000, 400, .per_row = 4, .binary = true});
    for (int64_t i = 0; i < problem.rows; i++) {
        const int64_t last = problem.starts[i + 1] - 1;
        problem.y[i] = last >= problem.starts[i] && problem.indices[last] % 2;
    }
    static const char *const tries[][2] = {
        {"solver=adagrad step=0.25 lower=-2 upper=2", "solver=sgd schedule=inverse_sqrt step=1 lower=-2 upper=2"},
        {"solver=adagrad step=0.5 lower=-2 upper=2", "solver=sgd schedule=inverse_sqrt step=4 lower=-2 upper=2"},
        {"solver=adagrad step=1 lower=-2 upper=2", "solver=sgd schedule=inverse_sqrt step=16 lower=-2 upper=2"},
        {"solver=adagrad step=2 lower=-2 upper=2", "solver=sgd schedule=inverse_sqrt step=64 lower=-2 upper=2"}};
    double best[2] = {INFINITY, INFINITY};
    for (int i = 0; i < 8; i++) best[i % 2] = fmin(best[i % 2], regret_after(&problem, 5000, tries[i / 2][i % 2]));
    require(best[0] < best[1], "adagrad has %g and sgd %g", best[0], best[1]);
}

/* With x = 1 and the loss (y - w)²/2 + w²/2, the best w is half the mean. */
TEST(the_penalty_counts_on_both_sides) {
    const double x[] = {1, 1, 1}, y[] = {2, 6, 4};
    const sto_data data = {.x = {.rows = 3, .columns = 1, .values = x}, .y = y};
    sto_online *online = learner("loss=squared solver=sgd step=0.5 l2=1 intercept=false regret=true");
    assert_ok(sto_online_learn(online, &data, nullptr, nullptr, &error));
    const sto_regret regret = regret_of(online, &data); /* w was 0, 1 and 3 */
    assert_near(regret.suffered, 2 + (12.5 + 0.5) + (0.5 + 4.5), 1e-12);
    assert_near(regret.best, (0 + 8 + 2) + 3 * 2, 1e-9);
    assert_near(regret.average, 4. / 3, 1e-9);
    sto_online_free(online);
}

static int distance_to_round(const double *x, const int64_t *rounds, int64_t count, double *value, double *gradient,
                             void *) {
    for (int64_t i = 0; i < count; i++) {
        *value += pow(*x - (double)rounds[i], 2) / (double)count;
        *gradient += 2 * (*x - (double)rounds[i]) / (double)count;
    }
    return 0;
}

TEST(the_callers_own_losses_get_the_same_account) {
    sto_settings *settings = settings_of("upper=1");
    double x = 0;
    sto_regret regret;
    assert_ok(
        sto_measure_regret(&(sto_objective){1, 5, .batch = distance_to_round}, settings, 30, &x, &regret, &error));
    assert_near(x, 1, 1e-6);
    assert_near(regret.regret, 30 - (1 + 0 + 1 + 4 + 9), 1e-5);
    assert_near(regret.average, 3, 1e-5);
    sto_settings_free(settings);
}

int main() {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(online_gradient_descent_stays_within_its_bound),
        SAMPLE_TEST(the_default_has_an_average_regret_that_falls_as_the_root),
        SAMPLE_TEST(adagrad_has_less_regret_than_gradient_descent_on_sparse_rows),
        SAMPLE_TEST(the_penalty_counts_on_both_sides),
        SAMPLE_TEST(the_callers_own_losses_get_the_same_account),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
