/* Fits a line through noisy points with sto_minimize, which chooses the method and its step. */
#include <math.h>
#include <stdio.h>

#include "stochopt.h"

enum { POINTS = 1000 };

typedef struct point {
    double t, y;
} point;

/* The mean of ½(slope·t + intercept - y)² over a batch of points, and its gradient. */
static int squared_error(const double *x, const int64_t *samples, int64_t count, double *value, double *gradient,
                         void *user) {
    const point *points = user;
    for (int64_t i = 0; i < count; i++) {
        const point p = points[samples[i]];
        const double residual = x[0] * p.t + x[1] - p.y;
        *value += residual * residual / 2 / (double)count;
        gradient[0] += residual * p.t / (double)count;
        gradient[1] += residual / (double)count;
    }
    return 0;
}

int main() {
    static point points[POINTS];
    for (int i = 0; i < POINTS; i++) points[i] = (point){i / 500.0, 3 * (i / 500.0) + 5 + 0.2 * sin(i * i)};

    const sto_objective objective = {.dimension = 2, .samples = POINTS, .batch = squared_error, .user = points};
    double x[2] = {0, 0};
    sto_gradient_check check;
    sto_result result;
    sto_error error;
    if (sto_check_gradient(&objective, x, (int64_t[]){1, 500, 999}, 3, &check, &error) != STO_OK ||
        sto_minimize(&objective, nullptr, x, &result, &error) != STO_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("error of the gradient: %.1e\n", check.error);
    printf("%s with step %.3g: %s after %d epochs\n", result.solver, result.step, sto_stop_name(result.stop),
           (int)result.epochs);
    printf("y = %.3f t + %.3f\n", x[0], x[1]);
    return check.error < 1e-6 && fabs(x[0] - 3) < 0.03 && fabs(x[1] - 5) < 0.03 ? 0 : 1;
}
