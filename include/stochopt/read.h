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
