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
