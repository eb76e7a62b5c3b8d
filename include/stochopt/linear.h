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
