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
