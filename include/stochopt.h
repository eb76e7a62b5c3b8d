/* stochopt: stochastic optimisation in C.
 *
 * The library never prints, exits or handles signals. A call that can fail returns a sto_status and, if
 * `error` is not NULL, describes the failure there. Arrays are borrowed, and input is never changed.
 * Every _free function accepts NULL.
 */
#ifndef STOCHOPT_H
#define STOCHOPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STO_VERSION "0.2.0"

#if defined(__GNUC__)
#define STO_API __attribute__((visibility("default")))
#else
#define STO_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum sto_status {
    STO_OK = 0,
    STO_ERROR_SETTING,  /* an unknown or out-of-range setting, or a combination that has no meaning */
    STO_ERROR_DATA,     /* input that is malformed, or that the loss cannot take */
    STO_ERROR_LIMIT,    /* input past a documented limit */
    STO_ERROR_MEMORY,   /* an allocation or a thread was refused */
    STO_ERROR_FILE,     /* a file could not be read or written, or is damaged */
    STO_ERROR_DIVERGED, /* a step gave NaN, infinity or a runaway objective */
    STO_ERROR_CALLBACK, /* the caller's callback reported a failure */
    STO_ERROR_CANCELLED /* the progress callback cancelled before there was any result */
} sto_status;

typedef struct sto_error {
    sto_status status;
    char message[512]; /* one line that names the bad value */
    int64_t row;       /* if one row of a sto_data is at fault, its number from 0; otherwise -1 */
    int cause;         /* where the message goes on after its "row 7: " or "worker 2: ", or 0 */
} sto_error;

/* The version of the library that is linked, and the instruction set that its kernels will use. */
STO_API const char *sto_version(void);
STO_API const char *sto_instruction_set(void);

typedef enum sto_type { STO_FLOAT64, STO_FLOAT32 } sto_type;

/* ---- Why a solve ended ---- */

typedef enum sto_stop {
    STO_STOP_CONVERGED,          /* the duality gap is within tol */
    STO_STOP_CONVERGED_ESTIMATE, /* no gap exists; an estimate of it is within tol */
    STO_STOP_PRECISION_FLOOR,    /* rounding allows no more; a success */
    STO_STOP_EPOCH_LIMIT,        /* the result is the best so far */
    STO_STOP_CANCELLED,          /* the result is the best so far */
    STO_STOP_NO_FINITE_OPTIMUM   /* the objective keeps falling as the weights grow */
} sto_stop;

STO_API const char *sto_stop_name(sto_stop stop);

/* ---- Settings ---- */

/* Named settings for every call. NULL in place of a sto_settings means the defaults. */
typedef struct sto_settings sto_settings;

STO_API sto_status sto_settings_new(sto_settings **settings, sto_error *error);
STO_API sto_status sto_settings_copy(const sto_settings *settings, sto_settings **copy, sto_error *error);
STO_API void sto_settings_free(sto_settings *settings);

/* Sets any setting from text, as typed on a command line: "logistic", "1e-4", "true", "0,1,2". */
STO_API sto_status sto_settings_set(sto_settings *settings, const char *name, const char *text, sto_error *error);
/* Sets a real, integer, flag or one-element array. */
STO_API sto_status sto_settings_set_number(sto_settings *settings, const char *name, double value, sto_error *error);
/* Sets an array, which is copied. */
STO_API sto_status sto_settings_set_array(sto_settings *settings, const char *name, const double *values, int64_t count,
                                          sto_error *error);

typedef struct sto_setting_value {
    bool given;          /* set by the caller, not a default */
    double number;       /* a real, integer or flag; NaN where the library chooses */
    const char *text;    /* a choice or text */
    const double *array; /* an array, of `count` values */
    int64_t count;
} sto_setting_value;

/* The pointers in `value` last until the setting is changed or freed. */
STO_API sto_status sto_settings_get(const sto_settings *settings, const char *name, sto_setting_value *value,
                                    sto_error *error);

typedef enum sto_setting_kind {
    STO_SETTING_REAL,
    STO_SETTING_INTEGER,
    STO_SETTING_FLAG,
    STO_SETTING_CHOICE,
    STO_SETTING_TEXT,
    STO_SETTING_ARRAY
} sto_setting_kind;

/* Which calls read a setting. */
enum {
    STO_FOR_OPTIMIZER = 1,
    STO_FOR_MINIMIZE = 2,
    STO_FOR_FIT = 4,
    STO_FOR_TUNE = 8,
    STO_FOR_READ = 16,
    STO_FOR_ONLINE = 32
};

typedef struct sto_range {
    double low, high;
    bool excludes_low, excludes_high;
} sto_range;

typedef struct sto_setting_info {
    const char *name;
    sto_setting_kind kind;
    unsigned scope;             /* STO_FOR_ flags */
    sto_range range;            /* of a number, or of each value in an array */
    const char *const *choices; /* ends with NULL */
    const char *help;
} sto_setting_info;

/* The table of settings, for help texts and bindings. Returns NULL past the last. */
STO_API const sto_setting_info *sto_setting_at(int64_t index);

/* ---- Progress ---- */

typedef struct sto_model sto_model;

typedef struct sto_progress {
    bool epoch_ended; /* false for the calls in between, which repeat the last figures and only offer to cancel */
    int64_t epoch;
    double objective; /* this and the gap are the solver's estimates in an epoch that was not certified */
    double gap;       /* relative; NaN or infinite where unknown */
    double seconds;
    int64_t part, parts;    /* which of several separate solves this is: classes against the rest, targets, penalties */
    const sto_model *model; /* in a fit, the model so far, which may be saved; valid during the call only */
} sto_progress;

/* Called on the caller's thread after each epoch, and about twenty times a second. Return true to cancel. */
typedef bool (*sto_progress_fn)(const sto_progress *progress, void *user);

STO_API void sto_settings_set_progress(sto_settings *settings, sto_progress_fn callback, void *user);

/* ---- The caller's own schedule and constraint set ---- */

/* Returns the factor by which the setting `step` is multiplied at step t = 1, 2, … */
typedef double (*sto_schedule_fn)(int64_t t, void *user);

/* Moves x to the point p of the set that has the least Σ metric[j]·(p[j] − x[j])². `metric` is NULL, meaning ones,
 * except under adagrad and adam. Returns 0, or anything else to fail the call. */
typedef int (*sto_projection_fn)(double *x, const double *metric, int64_t size, void *user);

/* Both are called on the caller's thread. NULL clears them. */
STO_API void sto_settings_set_schedule(sto_settings *settings, sto_schedule_fn callback, void *user);
STO_API void sto_settings_set_projection(sto_settings *settings, sto_projection_fn callback, void *user);

/* ---- One fused step on the caller's arrays ---- */

enum { STO_MAX_STATES = 3 };

/* One contiguous array of parameters. `state` and `steps` are all that a method remembers: copy them to save it. */
typedef struct sto_tensor {
    sto_type type; /* of values, gradient and state */
    int64_t size;
    void *values;
    void *gradient; /* NULL leaves the tensor out of the step. Written only under zero_gradient */

    /* With row_size above 0 the gradient is sparse: it holds row_count rows of row_size values, for the rows of
     * `values` that `rows` lists in rising order. Other rows keep their values and state. */
    const int64_t *rows;
    int64_t row_count, row_size;

    /* Arrays of `size` values that start at zero. momentum: the velocity or buffer. adagrad: the sum of squares.
     * adam: m, v and, with amsgrad, the largest v. The optimizer allocates and owns any that are needed and NULL. */
    void *state[STO_MAX_STATES];
    int64_t steps; /* taken so far */

    /* This tensor's own method and parameters, read at each step; or NULL for the optimizer's. threads, clip_norm and
     * skip_nonfinite always come from the optimizer's. */
    const sto_settings *settings;
} sto_tensor;

typedef struct sto_step_info {
    bool skipped;         /* under skip_nonfinite: values, state and step counts are unchanged */
    double gradient_norm; /* over all tensors, before clipping; NaN without clip_norm or skip_nonfinite */
} sto_step_info;

typedef struct sto_optimizer sto_optimizer;

/* `solver` is sgd, momentum, adagrad or adam; auto means adam. The settings are copied. */
STO_API sto_status sto_optimizer_new(const sto_settings *settings, sto_optimizer **optimizer, sto_error *error);
STO_API void sto_optimizer_free(sto_optimizer *optimizer);

/* The optimizer's copy of its settings. Any but `threads` may be changed between steps. */
STO_API sto_settings *sto_optimizer_settings(sto_optimizer *optimizer);

/* Calls `body` on ranges that cover 0 … count - 1 once, from any threads, and returns when all have. */
typedef void (*sto_range_fn)(int64_t begin, int64_t end, void *context);
typedef void (*sto_parallel_fn)(int64_t count, sto_range_fn body, void *context, void *user);

/* Runs steps on up to `threads` of the caller's threads, such as OpenMP's, in place of new ones. NULL clears it. */
STO_API void sto_optimizer_set_parallel(sto_optimizer *optimizer, sto_parallel_fn callback, void *user);

/* Checks the tensors and allocates what they lack, as their first step would. Call it to restore saved state. */
STO_API sto_status sto_optimizer_prepare(sto_optimizer *optimizer, sto_tensor *tensors, int64_t count,
                                         sto_error *error);

/* Updates every tensor that has a gradient, in place. A constraint set holds each tensor separately. `info` may be
 * NULL. After a failure nothing has changed, unless it was the caller's projection that failed. */
STO_API sto_status sto_optimizer_step(sto_optimizer *optimizer, sto_tensor *tensors, int64_t count, sto_step_info *info,
                                      sto_error *error);

/* ---- Minimising the caller's own objective ---- */

/* Stores the mean value and the mean gradient at x of the `count` samples listed. Both arrive as zeros. Returns 0, or
 * anything else to fail the call. */
typedef int (*sto_batch_fn)(const double *x, const int64_t *samples, int64_t count, double *value, double *gradient,
                            void *user);

typedef struct sto_objective {
    int64_t dimension;
    int64_t samples; /* the terms of a finite sum; or 0 for an endless sampler, whose draws are numbered from 0 */
    sto_batch_fn batch;
    void *user;
    const double *sampling_weights; /* for sampling=weighted: one above 0 per sample. The objective stays the same */
} sto_objective;

typedef struct sto_result {
    sto_stop stop;
    const char *solver; /* what ran: for `auto`, its choice */
    double objective;   /* at x; for an endless sampler, the mean over the last epoch's batches */
    double gap;         /* an estimate of (objective - optimum) / |optimum|, or NaN */
    double step;        /* as given, as found by trial, or where the line search ended */
    int64_t epochs, steps;
    int64_t evaluations; /* samples passed to the callback */
    double seconds;
} sto_result;

/* Minimises from x and leaves the answer there. During a progress call, x holds the current iterate. After a failure,
 * x holds the last good iterate and `result`, which may be NULL, counts the work done. */
STO_API sto_status sto_minimize(const sto_objective *objective, const sto_settings *settings, double *x,
                                sto_result *result, sto_error *error);

/* The coordinate at which a gradient is furthest from central differences of the value. */
typedef struct sto_gradient_check {
    int64_t index;
    double given, estimated;
    double error; /* their difference over the largest entry of either gradient: about 1e-6 or less when right */
} sto_gradient_check;

/* Checks the gradient of one batch at x, with two calls of the callback per coordinate. */
STO_API sto_status sto_check_gradient(const sto_objective *objective, const double *x, const int64_t *samples,
                                      int64_t count, sto_gradient_check *check, sto_error *error);

/* ---- Linear models ---- */

typedef enum sto_index_type { STO_INT32, STO_INT64 } sto_index_type;

/* A dense row-major matrix if row_starts is NULL, and otherwise CSR. CSR indices may be unsorted or repeated
 * (repeats add up), which costs a fit one copy of the matrix. */
typedef struct sto_matrix {
    int64_t rows, columns;
    sto_type type;
    const void *values;     /* CSR: NULL means that every entry is 1 */
    int64_t stride;         /* dense: elements from one row to the next; 0 means `columns` */
    const void *row_starts; /* CSR: rows + 1 offsets into indices and values */
    const void *indices;    /* CSR: the column of each entry, from 0 */
    int64_t entries;        /* CSR: the length of indices and values */
    sto_index_type start_type, index_type;
} sto_matrix;

typedef struct sto_data {
    sto_matrix x;
    const double *y;       /* rows × targets. To a classifier, each distinct value is a class */
    int64_t targets;       /* 0 means 1 */
    const double *weights; /* one per row, or NULL for ones */
    const double *offsets; /* one per row, added to its score; or NULL */
    const int64_t *subset; /* the rows to use, or NULL for all. The classes still come from every row */
    int64_t subset_size;
} sto_data;

/* Minimises  Σ sᵢ·loss(yᵢ, xᵢ·w + b) / Σ sᵢ + (l2/2)·‖w‖² + l1·‖w‖₁.  A fit that stops short of `tol` still
 * succeeds: the model's `stop` says why it ended. After STO_ERROR_DIVERGED, *model is the best of the earlier epochs,
 * or NULL; after any other error it is NULL. */
STO_API sto_status sto_fit(const sto_data *data, const sto_settings *settings, sto_model **model, sto_error *error);

/* Starts later fits from `model`, which is borrowed and may have fewer features than the data. NULL clears it. */
STO_API void sto_settings_set_start(sto_settings *settings, const sto_model *model);

typedef struct sto_penalty {
    double l2, l1;
} sto_penalty;

/* Fits `count` penalties in turn, each from the one before, so put the strongest first. After a cancellation the
 * models that were not begun are NULL. */
STO_API sto_status sto_fit_path(const sto_data *data, const sto_settings *settings, const sto_penalty *penalties,
                                int64_t count, sto_model **models, sto_error *error);

/* Proposes `count` penalties for a path, evenly spaced in their logarithm, from one that leaves the weights at or near
 * zero to a weak one. l1 takes the share `l1_ratio` of each. */
STO_API sto_status sto_penalty_grid(const sto_data *data, const sto_settings *settings, double l1_ratio, int64_t count,
                                    sto_penalty *penalties, sto_error *error);

typedef struct sto_model_info {
    const char *loss;
    int64_t features;
    int64_t outputs;            /* 1 for two classes, where the score favours the later class */
    int64_t classes;            /* 0 for a regression */
    const double *class_values; /* rising */
    const double *coef;         /* outputs × features */
    const double *intercept;    /* one per output; -infinity for a class with no weight */
    sto_penalty penalty;        /* as used, defaults resolved */
    const char *solver;         /* as asked for */
    const char *engine;         /* what ran last: for `auto`, its choice */
    double step;                /* the step size used, or NaN if the solver has none */
    sto_stop stop;
    double objective; /* summed over targets, or over classes fitted against the rest */
    double gap;       /* a bound on (objective - optimum) / optimum; an estimate if stop is converged_estimate */
    int64_t epochs, rows;
    double seconds;
} sto_model_info;

/* Both last as long as the model. */
STO_API const sto_model_info *sto_model_describe(const sto_model *model);
STO_API const sto_settings *sto_model_settings(const sto_model *model);
STO_API void sto_model_free(sto_model *model);

/* Makes a model from the caller's own weights: copies features, outputs, classes, class_values, coef, intercept and
 * the record of the fit from `info`, and takes the loss and its parameters from `settings`. */
STO_API sto_status sto_model_new(const sto_model_info *info, const sto_settings *settings, sto_model **model,
                                 sto_error *error);

/* The BLAS and LAPACK routines that fits use, with Fortran's calling convention and 32-bit sizes. */
typedef struct sto_blas {
    void (*ssyrk)(const char *uplo, const char *trans, const int *n, const int *k, const float *alpha, const float *a,
                  const int *lda, const float *beta, float *c, const int *ldc);
    void (*dsyrk)(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha, const double *a,
                  const int *lda, const double *beta, double *c, const int *ldc);
    void (*dpotrf)(const char *uplo, const int *n, double *a, const int *lda, int *info);
    void (*dtrsv)(const char *uplo, const char *trans, const char *diag, const int *n, const double *a, const int *lda,
                  double *x, const int *incx);
    /* A fit calls the routines from its own threads, so they should start none. This is called with true before a
     * large call and with false after the last; pairs may overlap, and come from any thread. May be NULL. */
    void (*hold_one_thread)(bool hold);
} sto_blas;

/* Replaces the BLAS that the library was linked with. The table is borrowed. */
STO_API void sto_settings_set_blas(sto_settings *settings, const sto_blas *blas);

/* ---- Several workers, each with some of the rows ---- */

/* Every worker calls each callback at the same point, on the caller's thread. They return 0, or anything else to fail
 * the call on that worker. */
typedef struct sto_team {
    int64_t rank, size; /* this worker's number from 0, and how many there are */
    /* Replaces each value by its sum over the workers, with the same bits on all of them. */
    int (*sum)(double *values, int64_t count, void *user);
    /* Fills `all` with each worker's `own` bytes, in the order of their ranks. `sizes` says how many each has. */
    int (*gather)(const void *own, const int64_t *sizes, void *all, void *user);
    void *user;
} sto_team;

/* With a team, which is borrowed, every worker calls sto_fit, sto_fit_path or sto_fit_constant with the same settings
 * and its own rows, if any, and gets the model of all the rows. A cancellation or a failure on one ends the call on
 * all; the others' message then begins "worker 2: ". The loss must be smooth, and the solver auto. sto_holdout and
 * sto_dataset_standardize are called together too. NULL clears it. */
STO_API void sto_settings_set_team(sto_settings *settings, const sto_team *team);

/* ---- Predicting ---- */

typedef enum sto_prediction {
    STO_PREDICT_VALUES,        /* a classifier's class value; an amount per target, which for poisson is the mean */
    STO_PREDICT_CLASS_INDICES, /* the position of that class in class_values */
    STO_PREDICT_SCORES,        /* x·w + b + offset, one per output */
    STO_PREDICT_PROBABILITIES  /* one per class; logistic models only */
} sto_prediction;

/* How many numbers sto_predict writes for each row. */
STO_API int64_t sto_prediction_width(const sto_model *model, sto_prediction kind);

/* Fills `out`, rows × width. `offsets` has one value per row, or is NULL. Columns beyond the model's are ignored, and
 * those that x lacks count as zero. `threads` is the most to use; 0 means one per core. Threads may share a model, and
 * a call for one row allocates nothing. */
STO_API sto_status sto_predict(const sto_model *model, const sto_matrix *x, const double *offsets, sto_prediction kind,
                               int64_t threads, double *out, sto_error *error);

/* ---- Evaluating ---- */

/* Means under the row weights. A figure that does not apply is NaN. */
typedef struct sto_metrics {
    double loss;     /* the model's own loss, with no penalty */
    double accuracy; /* classifiers */
    double auc;      /* two classes, both present */
    double rmse, mae;
    double r2;       /* the mean over targets; NaN if a target is constant */
    double coverage; /* quantile models: the share of labels at or below the prediction */
} sto_metrics;

/* A label that is not one of a classifier's class_values is an error. */
STO_API sto_status sto_evaluate(const sto_model *model, const sto_data *data, int64_t threads, sto_metrics *metrics,
                                sto_error *error);

/* Fits the intercepts alone. Evaluated on held-out rows, this is the score that a useful model must beat. */
STO_API sto_status sto_fit_constant(const sto_data *data, const sto_settings *settings, sto_model **model,
                                    sto_error *error);

/* ---- Choosing ---- */

typedef struct sto_split {
    sto_data training, held_out; /* the caller's data, each with its own subset */
} sto_split;

/* Holds out the share `fraction` of the rows: at random from `seed` and class by class, or the last ones if `ordered`
 * is set. Both subsets keep the rows' order, and lie in `rows`, which needs room for all of them. */
STO_API sto_status sto_holdout(const sto_data *data, const sto_settings *settings, double fraction, int64_t *rows,
                               sto_split *split, sto_error *error);

typedef struct sto_curve_point {
    sto_penalty penalty;
    sto_metrics held_out; /* means over the folds; class weights count, as they do in the fit */
    double loss_error;    /* the standard error of held_out.loss */
    double nonzeros;      /* the mean number of weights that are not zero */
    int64_t short_of_tol; /* how many folds ended at epoch_limit or no_finite_optimum */
} sto_curve_point;

typedef struct sto_curve {
    int64_t folds, count;
    const sto_curve_point *points; /* in the order of the penalties */
    int64_t best;                  /* the point with the least held-out loss; the first of equals */
    sto_metrics constant;          /* sto_fit_constant on the same folds */
} sto_curve;

/* Cross-validates `count` penalties, strongest first, and fits the best to all the rows. With NULL for `penalties`,
 * sto_penalty_grid proposes them from the settings `grid` and `l1_ratio`; `l2` and `l1` must not be set.
 * Progress has one part per fit: folds × penalties, then the refit. Cancelling during the folds gives
 * STO_ERROR_CANCELLED; during the refit, the curve and the best model so far. */
STO_API sto_status sto_tune(const sto_data *data, const sto_settings *settings, const sto_penalty *penalties,
                            int64_t count, sto_curve **curve, sto_model **model, sto_error *error);

/* The same on the caller's own folds, such as groups. Only the subsets of `splits` are read: they index `data`. */
STO_API sto_status sto_tune_splits(const sto_data *data, const sto_settings *settings, const sto_split *splits,
                                   int64_t folds, const sto_penalty *penalties, int64_t count, sto_curve **curve,
                                   sto_model **model, sto_error *error);
STO_API void sto_curve_free(sto_curve *curve);

/* ---- Comparing solvers ---- */

enum { STO_MOST_RUNS = 32, STO_MOST_SEEDS = 100 };

typedef struct sto_race {
    /* Each is "SOLVER" or "SOLVER:SETTING=VALUE,…". With none, the solver of the settings if one is given, and
     * otherwise all that apply. A method with no step and no line search gets the best from a short search. */
    const char *const *runs;
    int64_t run_count;
    int64_t seeds;            /* each run is made this many times, from `seed` on; 0 means 3 */
    const sto_data *held_out; /* scores where each run ends; or NULL */
    /* In place of zeros or a starting model: one number for all the weights, one each, or those and the intercept. */
    const double *start;
    int64_t start_count;
    bool map; /* if the problem has two parameters, record the paths and the objective around them */
} sto_race;

typedef struct sto_trace_point {
    double epoch, passes, seconds; /* without those spent on measuring */
    double objective, distance;
} sto_trace_point;

/* One seed's points: the start, each of the first 1000 epochs, and then ever fewer. */
typedef struct sto_trace {
    int64_t seed, count;
    const sto_trace_point *points;
    bool diverged; /* after the last point */
    double held_out_loss;
} sto_trace;

/* The distances 1e-2, 1e-4 and 1e-6. */
enum { STO_LEVELS = 3 };

typedef struct sto_run {
    const char *name;
    double step;      /* as given or found; NaN for a solver that has none, or a line search */
    int64_t diverged; /* how many of the seeds did */
    /* Medians over the seeds; of an even number, the higher. Infinite for a level that was not reached, or for a run
     * that diverged. */
    double passes[STO_LEVELS], seconds[STO_LEVELS];
    double distance, held_out_loss; /* at the end; the second is NaN without held-out rows */
    const sto_trace *traces;        /* one per seed */
    const double (*path)[2];        /* on a map: the first seed's first 1000 steps, and then its epochs */
    int64_t path_count;
} sto_run;

typedef struct sto_map {
    int64_t features[2]; /* of the two axes; -1 is the intercept */
    double optimum[2], low[2], high[2];
    int64_t side;
    const double *distances; /* side × side, from low to high, with the first axis varying fastest */
} sto_map;

/* A distance is (objective - lower_bound) / scale, so it is never too small. */
typedef struct sto_comparison {
    const sto_model *optimum; /* fitted by `auto`, to a hundredth of the least distance that is sought */
    double lower_bound;       /* from its certificate; without one, its objective */
    double scale;             /* lower_bound; or the first objective, in an exact fit or with no finite optimum */
    double held_out_loss;     /* of the optimum */
    int64_t seeds, count;
    const sto_run *runs;
    const sto_map *map; /* or NULL */
} sto_comparison;

/* Runs solvers on one problem, each on one thread, until its distance is `tol` (here 1e-6 by default) or for `epochs`
 * (here 40). A run that diverges is no error. Progress has one part per run. NULL for `race` means the defaults. */
STO_API sto_status sto_compare(const sto_data *data, const sto_settings *settings, const sto_race *race,
                               sto_comparison **comparison, sto_error *error);

/* Repeats the fit that gave `model` from this data and these settings, and measures it: one run, with one seed. */
STO_API sto_status sto_retrace(const sto_data *data, const sto_settings *settings, const sto_model *model, bool map,
                               sto_comparison **comparison, sto_error *error);
STO_API void sto_comparison_free(sto_comparison *comparison);

/* ---- Reading data: LIBSVM, tables and Vowpal Wabbit text ---- */

typedef struct sto_source {
    const char *name; /* for messages */
    /* Writes up to `size` bytes of UTF-8 text and returns how many: 0 at the end, or -1 after filling `error`, which
     * is never NULL. It need not wait for more than has arrived. Called on the caller's thread only. */
    int64_t (*read)(void *user, void *buffer, int64_t size, sto_error *error);
    void *user;
} sto_source;

/* A `read` whose `user` is a FILE *. It waits until it has `size` bytes. */
STO_API int64_t sto_read_stdio(void *user, void *buffer, int64_t size, sto_error *error);

typedef struct sto_read_counts {
    int64_t rows;              /* delivered, not counting those below */
    int64_t skipped;           /* bad rows that skip_bad_rows dropped */
    int64_t unlabelled;        /* rows that were left out because they have no label */
    int64_t unseen;            /* values that were ignored because the model has no feature for them */
    const char *first_skipped; /* the file, line and cause of the first bad row, or NULL */
    int64_t extra_columns;     /* left out of training because the first file, or the earlier model, lacks them */
    char first_extra[64];      /* the name of the first of those */
} sto_read_counts;

/* ---- Whole data sets ---- */

typedef struct sto_dataset sto_dataset;

/* Reads the labelled rows of each source in turn. With a NULL `model` it works out how to prepare them; with a model
 * it prepares them as that model's were, and a label that a classifier has never seen is a bad row,
 * unless `grow` is set. */
STO_API sto_status sto_dataset_read(const sto_source *sources, int64_t count, const sto_settings *settings,
                                    const sto_model *model, sto_dataset **dataset, sto_error *error);
STO_API void sto_dataset_free(sto_dataset *dataset);

typedef enum sto_task_hint {
    STO_TASK_CLASSES,  /* text labels, or at most two distinct numbers */
    STO_TASK_AMOUNTS,  /* fractions, several labels, or more than 100 distinct numbers */
    STO_TASK_AMBIGUOUS /* 3 to 100 distinct whole numbers */
} sto_task_hint;

typedef struct sto_class_info {
    double value;     /* as in y */
    const char *name; /* NULL if the labels are numbers */
    int64_t rows;
} sto_class_info;

typedef struct sto_column_info {
    const char *name;
    const char *kind; /* number, category, text, date, label, weight, offset or ignored */
    int64_t features; /* how many it became; 0 if they are hashed */
    int64_t missing;  /* cells of a number column that took the mean */
    const char *note; /* why a column was left out unasked, and the option that keeps it; or NULL */
} sto_column_info;

typedef struct sto_dataset_info {
    sto_data data;      /* text labels are numbered from 0 in sorted order */
    const char *format; /* libsvm, table or vw */
    sto_read_counts counts;
    sto_task_hint task;
    int64_t classes; /* the distinct labels, rising; 0 if they are more than 100 numbers */
    const sto_class_info *class_info;
    int64_t columns; /* 0 unless a table */
    const sto_column_info *column_info;
    double collisions; /* with hash_bits, an estimate of the pairs of names that share a feature; otherwise 0 */
} sto_dataset_info;

/* Lasts as long as the data set. */
STO_API const sto_dataset_info *sto_dataset_describe(const sto_dataset *dataset);

/* Where a row, counted from 0, came from. */
STO_API void sto_dataset_locate(const sto_dataset *dataset, int64_t row, const char **source_name, int64_t *line);

/* Sets `penalty_scales`, so that a fit penalises each number as if its column had a standard deviation of 1. */
STO_API sto_status sto_dataset_standardize(const sto_dataset *dataset, sto_settings *settings, sto_error *error);

/* Stores the data set's preparation in a model that was fitted to it. The model may outlive the data set. */
STO_API sto_status sto_model_attach(sto_model *model, const sto_dataset *dataset, sto_error *error);

/* Whether two models turn raw data into features in the same way. */
STO_API sto_status sto_model_same_preparation(const sto_model *a, const sto_model *b, bool *same, sto_error *error);

/* The LIBSVM index of the first feature, or -1 if the model was fitted to arrays and has not been told. */
STO_API int32_t sto_model_first_index(const sto_model *model);

/* Tells a model that was fitted to arrays whether their first column has the LIBSVM index 0 or 1. */
STO_API sto_status sto_model_set_first_index(sto_model *model, int32_t first_index, sto_error *error);

/* ---- Names ---- */

/* The format that the model reads: libsvm, table or vw; or NULL if it has no preparation. */
STO_API const char *sto_model_format(const sto_model *model);

/* Writes a name such as "age", "workclass=Private" or a LIBSVM index. Like snprintf, it returns the full length. */
STO_API int64_t sto_model_feature_name(const sto_model *model, int64_t feature, char *buffer, int64_t size);

/* The text label behind one of class_values, or NULL if the labels are numbers. */
STO_API const char *sto_model_class_name(const sto_model *model, double class_value);

/* The name of a table's label column, or NULL. */
STO_API const char *sto_model_target_name(const sto_model *model, int64_t target);

/* Names a model that was fitted to arrays. With `features` it then reads tables, whose label columns `targets` must
 * name; with NULL for both, LIBSVM. `classes` are the text labels of class_values 0, 1, ..., or NULL. */
STO_API sto_status sto_model_set_names(sto_model *model, const char *const *features, const char *const *targets,
                                       const char *const *classes, sto_error *error);

/* ---- Block by block, in constant memory ---- */

typedef struct sto_reader sto_reader;

typedef struct sto_block {
    sto_data data;                 /* CSR; no rows means the end */
    const bool *skipped;           /* one per row: it has no features, and only holds the place of a dropped row */
    int64_t kept_columns;          /* those that `keep` names; or, for Vowpal Wabbit text, 1: the tag */
    const char *const *kept_names; /* kept_columns */
    const char *const *kept;       /* rows × kept_columns; "" where there is none */
} sto_block;

/* Prepares rows as the model's were. If `labelled`, it delivers the rows that sto_dataset_read would. Otherwise it
 * ignores labels and weights, and delivers one row per input row. The sources and the model are borrowed. */
STO_API sto_status sto_reader_open(const sto_source *sources, int64_t count, const sto_settings *settings,
                                   const sto_model *model, bool labelled, sto_reader **reader, sto_error *error);

/* Returns as soon as a whole row has arrived. The block lasts until the next call. The rows before a bad one are
 * delivered before its error. */
STO_API sto_status sto_reader_next(sto_reader *reader, sto_block *block, sto_error *error);
STO_API const sto_read_counts *sto_reader_counts(const sto_reader *reader);
STO_API void sto_reader_free(sto_reader *reader);

/* ---- One raw record ---- */

/* Both give the bits that sto_reader_next and sto_predict would. Threads may share the model, and a record with up to
 * 2,048 non-zero features allocates nothing. */

/* `line` is written as the training file's were. A table's may lack the label columns. */
STO_API sto_status sto_predict_line(const sto_model *model, const char *line, sto_prediction kind, double *out,
                                    sto_error *error);

typedef struct sto_field {
    const char *name, *text; /* a column, and its cell with no quoting; NULL text is an empty cell */
} sto_field;

/* For a model of a table. Fields come in any order; those that the model does not use are ignored. */
STO_API sto_status sto_predict_fields(const sto_model *model, const sto_field *fields, int64_t count,
                                      sto_prediction kind, double *out, sto_error *error);

/* ---- Model files ---- */

/* Stores the weights, the settings, the record of the fit and the preparation of raw data. The file at `path` is
 * replaced in one step, so a crash or a full disk leaves the earlier one whole. */
STO_API sto_status sto_model_save(const sto_model *model, const char *path, sto_error *error);

/* A file that is damaged, cut short or from a later format is refused with STO_ERROR_FILE. */
STO_API sto_status sto_model_load(const char *path, sto_model **model, sto_error *error);

/* The same bytes, in memory. The caller passes `*bytes` to free(). */
STO_API sto_status sto_model_to_bytes(const sto_model *model, void **bytes, size_t *size, sto_error *error);
STO_API sto_status sto_model_from_bytes(const void *bytes, size_t size, sto_model **model, sto_error *error);

/* ---- Learning row by row ---- */

typedef struct sto_online sto_online;

/* `solver` is auto, sgd, momentum, adagrad or adam, and l2 defaults to 0. The settings are copied. A model given to
 * sto_settings_set_start supplies the first weights and the classes. */
STO_API sto_status sto_online_new(const sto_settings *settings, sto_online **online, sto_error *error);
STO_API void sto_online_free(sto_online *online);

/* For each row in turn: predicts it, suffers its loss, and learns from it. A row whose weight is 0 or whose label is
 * NaN is only predicted, as are all rows if y is NULL. A call may bring new columns and new classes, and how the rows
 * are divided among calls changes no bit. A bad row ends the call: the rows before error->row have been learned.
 *
 * Either output may be NULL. `predictions` has a class value (NaN until there is a class) or an amount for each row and
 * target. `probabilities` has that of each predicted class, and needs the logistic loss. */
STO_API sto_status sto_online_learn(sto_online *online, const sto_data *data, double *predictions,
                                    double *probabilities, sto_error *error);

typedef struct sto_online_info {
    int64_t rows;            /* learned from */
    double weight;           /* of those rows */
    double progressive_loss; /* the weighted mean of each row's loss before it was learned; NaN before the first */
    double suffered;         /* the weighted sum of those losses and, under the setting `regret`, of the penalties */
    int64_t classes;         /* seen or declared so far */
    bool sorted_labels;      /* the labels have come in so few runs that the progressive loss flatters */
} sto_online_info;

/* Both last as long as the learner, and the first follows it. */
STO_API const sto_online_info *sto_online_describe(const sto_online *online);
STO_API const sto_settings *sto_online_settings(const sto_online *online);

/* A new model with the current weights. Its objective is the progressive loss. A classifier that has seen fewer than
 * two classes gets stand-ins for them. */
STO_API sto_status sto_online_model(const sto_online *online, sto_model **model, sto_error *error);

/* A checkpoint is a model file that also holds the learner's state, and a learner made from it goes on with the same
 * bits. Callbacks are not stored, so a learner that has one is refused. The caller passes `*bytes` to free(). */
STO_API sto_status sto_online_to_bytes(const sto_online *online, void **bytes, size_t *size, sto_error *error);
STO_API sto_status sto_online_from_bytes(const void *bytes, size_t size, sto_online **online, sto_error *error);

/* ---- Regret ---- */

typedef struct sto_regret {
    double suffered; /* Σ fₜ(xₜ) */
    double best;     /* the least Σ fₜ(x) found for one x in the constraint set */
    double regret;   /* their difference */
    double average;  /* regret per round, or per unit of row weight */
    double slack;    /* the true regret is at most this much higher; an estimate unless stop is converged */
    sto_stop stop;   /* of the solve in hindsight */
} sto_regret;

/* `data` holds the rows that have been learned, and no unlabelled ones. With a penalty, the learner needs the setting
 * `regret`. `hindsight` is NULL, or points at NULL or an earlier answer to start from, which is freed and replaced. */
STO_API sto_status sto_online_regret(const sto_online *online, const sto_data *data, sto_model **hindsight,
                                     sto_regret *regret, sto_error *error);

/* The same for the caller's own losses: sample t of `rounds` is fₜ, and `suffered` is the sum of those that the
 * caller's points met. Runs sto_minimize with `settings` from x, and leaves the best fixed point there. */
STO_API sto_status sto_measure_regret(const sto_objective *rounds, const sto_settings *settings, double suffered,
                                      double *x, sto_regret *regret, sto_error *error);

/* ---- Caches: data sets that are mapped, not read ---- */

/* Reads as sto_dataset_read does, and writes the result at `path`, which is replaced in one step. The rows are held in
 * temporary files beside it, not in memory. A source whose name is that of a file ties the cache to that file. */
STO_API sto_status sto_cache_write(const sto_source *sources, int64_t count, const sto_settings *settings,
                                   const sto_model *model, const char *path, sto_error *error);

/* Whether `path` is a regular file that begins as a cache does. */
STO_API bool sto_is_cache(const char *path);

/* Refuses a cache that is damaged or cut short, or one of whose files has changed. Unless `model` is NULL, it must
 * have the cache's preparation. */
STO_API sto_status sto_cache_open(const char *path, const sto_model *model, sto_dataset **dataset, sto_error *error);

/* ---- Shards: a team's data set, of which each worker holds a part ---- */

typedef struct sto_shared_source {
    sto_source source;
    int64_t size;   /* in bytes, as stored */
    bool divisible; /* `read` delivers just those bytes, so it can begin among them */
    /* Has the next `read` begin at this byte, which is 0 unless the source is divisible. */
    void (*seek)(void *user, int64_t offset);
} sto_shared_source;

/* Every worker of the settings' team makes the same call, and gets some neighbouring rows, or none. The preparation,
 * counts and classes are those of all the rows. Besides its share, each reads the start of the first source. */
STO_API sto_status sto_dataset_read_shard(const sto_shared_source *sources, int64_t count, const sto_settings *settings,
                                          const sto_model *model, sto_dataset **dataset, sto_error *error);
STO_API sto_status sto_cache_open_shard(const char *path, const sto_settings *settings, const sto_model *model,
                                        sto_dataset **dataset, sto_error *error);

/* ---- Streams: raw rows for a learner, read once ---- */

typedef struct sto_stream sto_stream;

/* Prepares rows in constant memory: names are hashed into 2^20 features unless hash_bits is given, and a missing number
 * takes the mean so far. With a model, it keeps that model's preparation and admits new categories and classes. */
STO_API sto_status sto_stream_open(const sto_source *sources, int64_t count, const sto_settings *settings,
                                   const sto_model *model, sto_stream **stream, sto_error *error);

/* The rows of a data set, which is borrowed. */
STO_API sto_status sto_stream_of(const sto_dataset *dataset, const sto_settings *settings, sto_stream **stream,
                                 sto_error *error);
STO_API void sto_stream_free(sto_stream *stream);

typedef struct sto_stream_block {
    sto_data data;       /* one row per input row, with a label of NaN where it has none; no rows means the end */
    const bool *skipped; /* as in sto_block */
    const char *source;
    const int64_t *lines;
    const char *const *tags; /* each row's in Vowpal Wabbit text, and otherwise NULL */
} sto_stream_block;

/* Delivers at most `most_rows` rows, as soon as one has arrived. A block lasts until the second call after it, so one
 * thread may learn from it while another reads the next. The rows before a bad one are delivered before its error.
 * If no loss was given and the first labels were two numbers that suggest classes, a third number is an error. */
STO_API sto_status sto_stream_next(sto_stream *stream, int64_t most_rows, sto_stream_block *block, sto_error *error);

typedef struct sto_stream_info {
    int64_t position; /* the input rows delivered, or passed over by sto_stream_restore */
    sto_read_counts counts;
    sto_task_hint task; /* from the labels read so far; ambiguous, too, while they are too few to tell */
    int64_t labels;     /* the text labels read so far, whose class values lie from -1 to labels - 1 */
    int64_t columns;    /* of a table that is read as text, once a block has come; their counts are 0 */
    const sto_column_info *column_info;
} sto_stream_info;

STO_API sto_stream_info sto_stream_describe(const sto_stream *stream);

/* The text label behind a class value, or NULL. It lasts until the next block is read. */
STO_API const char *sto_stream_label(const sto_stream *stream, double class_value);

/* The learner's model with the stream's preparation, and the same as a checkpoint. The learner must have had every
 * block that was delivered. */
STO_API sto_status sto_stream_model(const sto_stream *stream, sto_online *online, sto_model **model, sto_error *error);
STO_API sto_status sto_stream_save(const sto_stream *stream, sto_online *online, const char *path, sto_error *error);

/* Before the first block, takes up the running means and the learner from the file whose model the stream was opened
 * with. `*online` is NULL if that is only a model. With `resume`, input that begins as the checkpoint's did is read up
 * to where that had got, and checked against it. */
STO_API sto_status sto_stream_restore(sto_stream *stream, const char *path, bool resume, sto_online **online,
                                      sto_error *error);

#ifdef __cplusplus
}
#endif

#endif
