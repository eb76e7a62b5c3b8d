/* Finds the proportions of a blend from its spectrum. They are not negative and add up to 1: the simplex. */
#include <math.h>
#include <stdio.h>

#include "stochopt.h"

enum { INGREDIENTS = 5, WAVELENGTHS = 400 };

static const double RECIPE[INGREDIENTS] = {0.5, 0, 0.3, 0.2, 0};

/* Each ingredient has one broad peak. */
static double spectrum(int ingredient, int64_t wavelength) {
    return exp(-pow(((double)wavelength - 80 - 60 * ingredient) / 50, 2));
}

static double measured(int64_t wavelength) {
    double sum = 0.02 * sin((double)(wavelength * wavelength));
    for (int k = 0; k < INGREDIENTS; k++) sum += RECIPE[k] * spectrum(k, wavelength);
    return sum;
}

static int misfit(const double *x, const int64_t *samples, int64_t count, double *value, double *gradient, void *) {
    for (int64_t i = 0; i < count; i++) {
        double residual = -measured(samples[i]);
        for (int k = 0; k < INGREDIENTS; k++) residual += x[k] * spectrum(k, samples[i]);
        *value += residual * residual / 2 / (double)count;
        for (int k = 0; k < INGREDIENTS; k++) gradient[k] += residual * spectrum(k, samples[i]) / (double)count;
    }
    return 0;
}

int main() {
    const sto_objective objective = {.dimension = INGREDIENTS, .samples = WAVELENGTHS, .batch = misfit};
    double x[INGREDIENTS] = {}; /* the start is projected onto the set */
    sto_settings *settings = nullptr;
    sto_error error;
    const bool failed = sto_settings_new(&settings, &error) || sto_settings_set(settings, "solver", "saga", &error) ||
                        sto_settings_set(settings, "constraint", "simplex", &error) ||
                        sto_minimize(&objective, settings, x, nullptr, &error);
    sto_settings_free(settings);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    double worst = 0;
    for (int k = 0; k < INGREDIENTS; k++) {
        printf("ingredient %d: %.3f (the recipe has %.3f)\n", k + 1, x[k], RECIPE[k]);
        worst = fmax(worst, fabs(x[k] - RECIPE[k]));
    }
    return worst < 0.01 ? 0 : 1;
}
