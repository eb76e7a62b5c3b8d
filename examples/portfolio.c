/* Picks a portfolio each day, before that day's prices are known, by online gradient descent on the simplex. The loss
 * is minus the logarithm of the day's growth, so the regret is the logarithm of how much richer the best constant mix
 * of stocks would have ended.
 *
 *     example_portfolio relatives.csv | gnuplot > portfolio.svg
 *
 * After its header, the file has a line for each day: every stock's price over its price the day before. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stochopt.h"

enum { MOST_STOCKS = 100, MOST_DAYS = 20000, DAYS_BETWEEN_REGRETS = 500 };

typedef struct market {
    int days, stocks;
    double ratio[MOST_DAYS][MOST_STOCKS];
} market;

static sto_error error;

[[noreturn]] static void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    _Exit(EXIT_FAILURE);
}

static void must(sto_status status) {
    if (status != STO_OK) fail(error.message);
}

static void read_market(const char *path, market *m) {
    FILE *file = fopen(path, "r");
    char line[32 * MOST_STOCKS];
    if (!file || !fgets(line, sizeof line, file)) fail("cannot read the file");
    while (fgets(line, sizeof line, file)) {
        int count = 0;
        for (char *cell = line; cell && count < MOST_STOCKS && m->days < MOST_DAYS; cell = strchr(cell, ',')) {
            m->ratio[m->days][count] = strtod(cell + (*cell == ','), &cell);
            if (!(m->ratio[m->days][count++] > 0)) fail("every ratio must be a positive number");
        }
        if (count == 0 || (m->days++ > 0 && count != m->stocks)) fail("too many days, or lines of unequal length");
        m->stocks = count;
    }
    fclose(file);
}

static int mean_loss(const double *x, const int64_t *days, int64_t count, double *value, double *gradient, void *user) {
    const market *m = user;
    for (int64_t i = 0; i < count; i++) {
        const double *ratio = m->ratio[days[i]];
        double growth = 0;
        for (int j = 0; j < m->stocks; j++) growth += x[j] * ratio[j];
        *value -= log(growth) / (double)count;
        for (int j = 0; j < m->stocks; j++) gradient[j] -= ratio[j] / growth / (double)count;
    }
    return 0;
}

static sto_settings *on_the_simplex(const char *solver) {
    sto_settings *settings;
    must(sto_settings_new(&settings, &error));
    must(sto_settings_set(settings, "solver", solver, &error));
    must(sto_settings_set(settings, "constraint", "simplex", &error));
    return settings;
}

static sto_regret regret_after(market *m, int days, double suffered) {
    double x[MOST_STOCKS] = {};
    sto_settings *settings = on_the_simplex("gd");
    sto_regret regret;
    must(sto_measure_regret(&(sto_objective){m->stocks, days, mean_loss, m, nullptr}, settings, suffered, x, &regret,
                            &error));
    sto_settings_free(settings);
    return regret;
}

static int best_stock(const market *m) {
    double growth[MOST_STOCKS] = {};
    int best = 0;
    for (int j = 0; j < m->stocks; j++) {
        for (int t = 0; t < m->days; t++) growth[j] += log(m->ratio[t][j]);
        if (growth[j] > growth[best]) best = j;
    }
    return best;
}

/* Prints a line for each day: three wealths and, now and then, the best mix's wealth and the regret. */
static void trade(market *m, sto_optimizer *optimizer) {
    double x[MOST_STOCKS], even[MOST_STOCKS], suffered = 0, even_suffered = 0, stock = 1;
    const int chosen = best_stock(m);
    sto_regret regret = {};
    for (int j = 0; j < m->stocks; j++) x[j] = even[j] = 1.0 / m->stocks;
    sto_tensor portfolio = {.size = m->stocks, .values = x};
    for (int64_t t = 0; t < m->days; t++) {
        double gradient[MOST_STOCKS] = {}, unused[MOST_STOCKS] = {};
        mean_loss(x, &t, 1, &suffered, gradient, m);
        portfolio.gradient = gradient;
        must(sto_optimizer_step(optimizer, &portfolio, 1, nullptr, &error));

        mean_loss(even, &t, 1, &even_suffered, unused, m);
        stock *= m->ratio[t][chosen];
        const bool measured = (t + 1) % DAYS_BETWEEN_REGRETS == 0 || t + 1 == m->days;
        if (measured) regret = regret_after(m, (int)t + 1, suffered);
        printf("%d %g %g %g %g %g\n", (int)t + 1, exp(-suffered), exp(-even_suffered), stock,
               measured ? exp(-regret.best) : NAN, measured ? regret.regret : NAN);
    }
    fprintf(stderr, "online %.2f, uniform %.2f, best stock %.2f, best mix %.1f; regret %.3f\n", exp(-suffered),
            exp(-even_suffered), stock, exp(-regret.best), regret.regret);
}

int main(int count, char **words) {
    static market m;
    if (count != 2) fail("usage: example_portfolio relatives.csv | gnuplot > portfolio.svg");
    read_market(words[1], &m);
    sto_settings *settings = on_the_simplex("sgd");
    must(sto_settings_set(settings, "schedule", "inverse_sqrt", &error));
    must(sto_settings_set_number(settings, "step", 0.05, &error));
    sto_optimizer *optimizer;
    must(sto_optimizer_new(settings, &optimizer, &error));

    puts("$days << END");
    trade(&m, optimizer);
    puts("END\n"
         "set terminal svg size 800,700 background 'white'\n"
         "set multiplot layout 2,1; set key left; set xlabel 'day'; set xrange [0:*]\n"
         "set ylabel 'wealth'; set logscale y\n"
         "plot $days using 1:2 with lines title 'online', '' using 1:3 with lines title 'uniform, rebalanced', "
         "'' using 1:4 with lines title 'best stock', '' using 1:5 with points title 'best mix up to that day'\n"
         "set ylabel 'regret'; unset logscale y; set yrange [0:*]\n"
         "plot $days using 1:6 with points pointtype 7 notitle\n"
         "unset multiplot");
    sto_optimizer_free(optimizer);
    sto_settings_free(settings);
    return EXIT_SUCCESS;
}
