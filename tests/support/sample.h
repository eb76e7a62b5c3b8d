/* Seeded linear problems, held in one plain form and shown to the library in any layout. */
#ifndef TESTS_SUPPORT_SAMPLE_H
#define TESTS_SUPPORT_SAMPLE_H

#include "support/check.h"

typedef enum loss_kind { LOGISTIC, HINGE, SQUARED_HINGE, SQUARED, HUBER, QUANTILE, POISSON, LOSS_KINDS } loss_kind;
extern const char *const loss_names[LOSS_KINDS];

static inline bool classifies(loss_kind loss) { return loss <= SQUARED_HINGE; }
static inline bool is_kinked(loss_kind loss) { return loss == HINGE || loss == QUANTILE; }

typedef struct sample {
    int64_t rows, columns, outputs;
    int64_t *starts, *indices; /* CSR, sorted */
    double *values;
    double *y;                 /* classes are 0, 1, …; a regression has `outputs` targets */
    double *weights, *offsets; /* or null */

    loss_kind loss;
    double threshold, quantile;
    double l2, l1; /* NaN leaves l2 at its default */
    bool intercept;
    double *factors, *lower, *upper; /* or null */
} sample;

/* Standard normal entries, and labels that follow them with the noise that the loss expects. */
typedef struct recipe {
    uint64_t seed;
    loss_kind loss;
    int64_t rows, columns;
    int64_t outputs; /* 0 means 1 */
    int64_t per_row; /* about this many entries in a row, most in the first columns; 0 fills the rows */
    bool binary;     /* every entry is 1 */
} recipe;

sample sample_of(recipe plan);

/* Replaces each entry x of a column by scale·x + shift. */
void transform_column(sample *problem, int64_t column, double scale, double shift);
void round_to_float32(sample *problem);

/* The listed rows, which may repeat. */
sample sample_rows(const sample *problem, const int64_t *rows, int64_t count);

enum {
    CSR = 0,
    DENSE = 1,
    FLOAT32 = 2,
    WIDE_STARTS = 4,
    WIDE_INDICES = 8,
    UNTIDY = 16, /* dense: padded with NaN. CSR: reversed, with the first entry split in two */
    LAYOUTS = 32
};

sto_data data_of(const sample *problem, unsigned layout);

/* The problem's loss, penalty and bounds, and then `words`. */
sto_settings *settings_for(const sample *problem, const char *words);
const sto_model *fit(const sample *problem, unsigned layout, const char *words);
const sto_model *fit_data(const sto_data *data, const sto_settings *settings);

/* A new online learner, for the caller to free. */
sto_online *learner(const char *words);

/* All else that this file returns, or keep_model is given, lasts until release_samples, a cmocka teardown. */
void *scratch(int64_t count, size_t size);
#define SCRATCH(type, count) ((type *)scratch((count), sizeof(type)))
double *filled(int64_t count, double value);
const sto_model *keep_model(sto_model *model);
int release_samples(void **state);
#define SAMPLE_TEST(name) cmocka_unit_test_teardown(name, release_samples)

/* Draws from the sequence that sample_of or seed_draws last started. */
void seed_draws(uint64_t seed);
double draw_uniform(double low, double high);
double draw_normal();
int64_t draw_below(int64_t bound);
static inline bool draw_chance(double chance) { return draw_uniform(0, 1) < chance; }
static inline double draw_magnitude(double low, double high) { return exp(draw_uniform(log(low), log(high))); }

#endif
