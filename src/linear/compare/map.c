/* The objective of a problem with two parameters, on a grid around the runs' paths. */
#include "base/error.h"
#include "linear/assemble.h"
#include "linear/compare/contest.h"

/* Each point of the grid costs a pass. */
static constexpr double GRID_ROWS = 1e8;
static constexpr double COARSEST = 25;
static constexpr double FINEST = 101;
static constexpr double MARGIN = 0.15;

bool sto_find_axes(sto_contest *contest) {
    const sto_problem *problem = contest->parts;
    if (contest->training.parts > 1 || problem->outputs > 1) return false;
    int64_t found = 0;
    for (int64_t j = 0; j < problem->features + problem->penalties.intercept; j++) {
        if (problem->columns[j].mass == 0) continue;
        if (found == 2) return false;
        contest->axes[found++] = j;
    }
    return found == 2;
}

/* Holds the start, the optimum and each path that did not diverge. */
static void frame(const sto_contest *contest, sto_map *map, int axis) {
    const sto_comparison *shown = &contest->standings->shown;
    const double start = contest->start[contest->axes[axis]];
    double low = sto_min(start, map->optimum[axis]), high = sto_max(start, map->optimum[axis]);
    for (const sto_run *run = shown->runs; run < shown->runs + shown->count; run++) {
        for (int64_t i = 0; i < run->path_count && !run->traces->diverged; i++) {
            low = sto_min(low, run->path[i][axis]);
            high = sto_max(high, run->path[i][axis]);
        }
    }
    const double margin = high > low ? MARGIN * (high - low) : 1 + fabs(high);
    map->low[axis] = low - margin;
    map->high[axis] = high + margin;
}

static void fill_grid(const sto_contest *contest, const sto_map *map, sto_passes *passes, double *weights,
                      double *distances) {
    for (int64_t at = 0; at < map->side * map->side; at++) {
        const int64_t cell[2] = {at % map->side, at / map->side};
        for (int axis = 0; axis < 2; axis++) {
            const double share = (double)cell[axis] / (double)(map->side - 1);
            weights[contest->axes[axis]] = map->low[axis] + share * (map->high[axis] - map->low[axis]);
        }
        distances[at] = sto_distance_of(contest, sto_objective_at(contest->parts, passes, weights));
    }
}

sto_status sto_survey_map(sto_contest *contest, sto_error *error) {
    const sto_problem *problem = contest->parts;
    sto_standings *standings = contest->standings;
    const int64_t side = (int64_t)sto_clamp(sqrt(GRID_ROWS / (double)problem->rows.count), COARSEST, FINEST);
    sto_map *map = STO_NEW(&standings->arena, sto_map, 1);
    double *distances = STO_NEW(&standings->arena, double, (side * side));
    double *weights = STO_NEW(&contest->training.arena, double, sto_weight_count(problem));
    sto_passes *passes = sto_passes_new(problem, &contest->training.arena);
    if (!map || !distances || !weights || !passes) return STO_OUT_OF_MEMORY(error);
    *map = (sto_map){.side = side, .distances = distances};
    sto_read_part(&contest->training, 0, &standings->optimum->info, weights);
    for (int axis = 0; axis < 2; axis++) {
        map->features[axis] = contest->axes[axis] < problem->features ? contest->axes[axis] : -1;
        map->optimum[axis] = weights[contest->axes[axis]];
        frame(contest, map, axis);
    }
    fill_grid(contest, map, passes, weights, distances);
    standings->shown.map = map;
    return STO_OK;
}
