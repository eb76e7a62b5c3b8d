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
