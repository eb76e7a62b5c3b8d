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
