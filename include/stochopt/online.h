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
} sto_stream_block;

/* Delivers at most `most_rows` rows, as soon as one has arrived. A block lasts until the second call after it, so one
 * thread may learn from it while another reads the next. The rows before a bad one are delivered before its error. */
STO_API sto_status sto_stream_next(sto_stream *stream, int64_t most_rows, sto_stream_block *block, sto_error *error);

typedef struct sto_stream_info {
    int64_t position; /* the input rows delivered, or passed over by sto_stream_restore */
    sto_read_counts counts;
    sto_task_hint task; /* from the labels read so far; ambiguous, too, while they are too few to tell */
    int64_t labels;     /* the text labels read so far, whose class values lie from -1 to labels - 1 */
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
