/* What the runs of one comparison share. */
#ifndef STO_LINEAR_COMPARE_CONTEST_H
#define STO_LINEAR_COMPARE_CONTEST_H

#include "linear/solver.h"
#include "linear/training.h"

/* The result, and what it owns. */
typedef struct sto_standings {
    sto_comparison shown;
    sto_model *optimum;
    sto_arena arena;
} sto_standings;

/* One run, as it is entered. */
typedef struct sto_entry {
    sto_settings *settings;
    sto_run *run;
    sto_trace *traces;
    sto_trace_point *points; /* room for every seed's */
    double (*path)[2];
    sto_error error;
} sto_entry;

enum { STO_PATH_STEPS = 1000, STO_PATH_POINTS = 1500 };

typedef struct sto_contest {
    sto_race race;
    sto_settings *settings;
    sto_training training;
    sto_problem *parts;
    double *start; /* each part's weights in turn */
    double first_objective;
    int64_t epochs, trace_room;
    double goal;     /* the distance at which a run ends */
    bool retracing;  /* the settings are followed as sto_fit follows them */
    int64_t axes[2]; /* which weights, if there is a map */
    sto_entry entries[STO_MOST_RUNS];
    atomic_llong next_entry;
    sto_standings *standings;
} sto_contest;

/* Fills the entries from the race. Refuses a run that is misspelt or does not suit the problem. In lineup.c. */
sto_status sto_line_up(sto_contest *contest, sto_error *error);

/* Whether a setting is of the problem or the machine, and not of a method. In lineup.c. */
bool sto_states_problem(const sto_setting_info *info);

/* Searches for the entry's step, makes its traces and sums them up. `pool` may be null. In heats.c. */
sto_status sto_run_entry(sto_contest *contest, sto_entry *entry, sto_pool *pool);

/* Finds the axes, or tells that there are not two. Then measures the objective around the paths. In map.c. */
bool sto_find_axes(sto_contest *contest);
sto_status sto_survey_map(sto_contest *contest, sto_error *error);

/* The epoch that is measured after this one. */
static inline int64_t sto_next_traced(int64_t epoch) { return epoch + 1 + epoch / 1000; }

static inline double sto_distance_of(const sto_contest *contest, double objective) {
    const sto_comparison *shown = &contest->standings->shown;
    return sto_max(objective - shown->lower_bound, 0) / shown->scale;
}

static inline double sto_objective_at(const sto_problem *problem, sto_passes *passes, const double *weights) {
    return sto_passes_run(passes, (sto_pass){.weights = weights}).exact + sto_penalty_value(problem, weights);
}

#endif
