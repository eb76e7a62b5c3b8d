/* p is the projection of y exactly when it is in the set and  Σ h·(y - p)·(q - p) ≤ 0  for every q in the set. For
 * these sets the worst q is known in closed form, so the test needs no second solver. */
#include "optim/plain.h"
#include "optim/projection.h"

enum { LONGEST = 40 };

static double norm_for(sto_constraint_id id, const double *p, int size) {
    double sum = 0;
    for (int j = 0; j < size; j++) sum += id == STO_CONSTRAINT_L2_BALL ? p[j] * p[j] : fabs(p[j]);
    return id == STO_CONSTRAINT_L2_BALL ? sqrt(sum) : sum;
}

/* The most that pull · q can be, over the set of radius 1. */
static double support(sto_constraint_id id, const double *pull, int size) {
    if (id == STO_CONSTRAINT_L2_BALL) return norm_for(id, pull, size);
    double most = -INFINITY;
    for (int j = 0; j < size; j++) most = fmax(most, id == STO_CONSTRAINT_SIMPLEX ? pull[j] : fabs(pull[j]));
    return most;
}

static void assert_projection(const sto_set *set, const double *y, const double *h, const double *p, int size) {
    double pull[LONGEST], along = 0, scale = 0;
    for (int j = 0; j < size; j++) {
        pull[j] = (h ? h[j] : 1) * (y[j] - p[j]);
        along += pull[j] * p[j];
        scale += (h ? h[j] : 1) * (fabs(y[j]) + fabs(p[j])) * set->radius;
        if (set->id == STO_CONSTRAINT_SIMPLEX) assert_true(p[j] >= 0);
    }
    assert_true(norm_for(set->id, p, size) <= set->radius * (1 + 1e-11));
    if (set->id == STO_CONSTRAINT_SIMPLEX) assert_near(norm_for(set->id, p, size), set->radius, 1e-11 * set->radius);
    assert_near(set->radius * support(set->id, pull, size), along, 1e-12 * scale);
}

TEST(weighted_projections_satisfy_their_optimality_conditions) {
    for (int trial = 0; trial < 3000; trial++) {
        const int size = 1 + trial % LONGEST;
        const sto_set set = {.id = STO_CONSTRAINT_L2_BALL + trial % 3, .radius = pow(10, 2 * noise(0, trial))};
        const double spread = trial % 7 * 1.5;
        double y[LONGEST], h[LONGEST], p[LONGEST];
        for (int j = 0; j < size; j++) {
            p[j] = y[j] = trial % 11 ? noise(trial, j) : round(noise(trial, j));
            h[j] = pow(10, spread * noise(-trial, j));
        }
        assert_ok(sto_project(&set, p, spread ? h : nullptr, size, &error));
        assert_projection(&set, y, spread ? h : nullptr, p, size);
    }
}

static void compare_in_own_norm(const char *solver, const char *constraint) {
    sto_settings *s = settings_from(solver, constraint);
    const sto_set set = sto_set_of(s);
    double x[6] = {}, g[6], y[6], h[6];
    plain state[6] = {};
    sto_tensor tensor = {.type = STO_FLOAT64, .size = 6, .values = x, .gradient = g};
    sto_optimizer *optimizer;
    assert_ok(sto_optimizer_new(s, &optimizer, &error));
    for (int t = 1; t <= 10; t++) {
        for (int j = 0; j < 6; j++) {
            g[j] = (noise(t, j) - 0.5) * pow(3, j);
            y[j] = x[j] + plain_move(s, &state[j], g[j], s->step, t);
            h[j] = state[j].h;
        }
        assert_ok(sto_optimizer_step(optimizer, &tensor, 1, nullptr, &error));
        assert_projection(&set, y, h, x, 6);
    }
    sto_optimizer_free(optimizer);
    sto_settings_free(s);
}

TEST(adagrad_and_adam_project_in_their_own_norms) {
    const char *const solvers[] = {"solver=adagrad step=1", "solver=adam step=1",
                                   "solver=adam amsgrad=1 beta2=0.5 step=1"};
    const char *const sets[] = {"constraint=l2_ball", "constraint=l1_ball radius=2", "constraint=simplex"};
    for (int i = 0; i < 9; i++) compare_in_own_norm(solvers[i / 3], sets[i % 3]);
}

/* Onto the line on which all coordinates are equal. */
static int equalise(double *x, const double *metric, int64_t size, void *user) {
    double sum = 0, weight = 0;
    for (int64_t j = 0; j < size; j++) sum += metric[j] * x[j], weight += metric[j];
    for (int64_t j = 0; j < size; j++) x[j] = sum / weight;
    return *(int *)user;
}

TEST(the_callers_projection_gets_the_metric_and_can_fail) {
    float x[2] = {}, g[2] = {3, -1};
    int code = 0;
    sto_tensor tensor = {.type = STO_FLOAT32, .size = 2, .values = x, .gradient = g};
    sto_settings *settings = settings_of("solver=adagrad step=1");
    sto_settings_set_projection(settings, equalise, &code);
    sto_optimizer *optimizer;
    assert_ok(sto_optimizer_new(settings, &optimizer, &error));
    assert_ok(sto_optimizer_step(optimizer, &tensor, 1, nullptr, &error));
    assert_true(x[0] == -0.5 && x[1] == -0.5);
    code = 7;
    assert_refused(sto_optimizer_step(optimizer, &tensor, 1, nullptr, &error), STO_ERROR_CALLBACK, "returned 7");
    sto_optimizer_free(optimizer);
    sto_settings_free(settings);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weighted_projections_satisfy_their_optimality_conditions),
        cmocka_unit_test(adagrad_and_adam_project_in_their_own_norms),
        cmocka_unit_test(the_callers_projection_gets_the_metric_and_can_fail),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
