/* Distance from the optimum against passes and seconds, and paths over contours. */
#include <math.h>

#include "message.h"
#include "names.h"
#include "plot/chart.h"
#include "plot/views.h"
#include "progress.h"

static json_t *trace_rows(const sto_run *run, const sto_trace *trace) {
    json_t *rows = json_array();
    for (const sto_trace_point *point = trace->points; point < trace->points + trace->count; point++) {
        append(rows,
               json_pack("{ss sI sI so so so so}", "run", run->name, "seed", (json_int_t)trace->seed, "epoch",
                         (json_int_t)point->epoch, "passes", number(point->passes), "seconds", number(point->seconds),
                         "objective", number(point->objective), "distance", number(point->distance)));
    }
    return rows;
}

static json_t *path_rows(const sto_run *run) {
    json_t *rows = json_array();
    for (int64_t i = 0; i < run->path_count; i++)
        append(rows, json_pack("{so so}", "x", number(run->path[i][0]), "y", number(run->path[i][1])));
    return rows;
}

static void write_traces(const char *path, const sto_comparison *comparison) {
    json_t *rows = json_array();
    for (const sto_run *run = comparison->runs; run < comparison->runs + comparison->count; run++) {
        for (const sto_trace *trace = run->traces; trace < run->traces + comparison->seeds; trace++) {
            json_t *own = trace_rows(run, trace);
            require_memory(json_array_extend(rows, own) == 0);
            json_decref(own);
        }
    }
    write_trace(path, rows);
    json_decref(rows);
}

/* Returns the text, which `kept` frees. */
static const char *keep(json_t *kept, char *text) {
    append(kept, json_string(text));
    free(text);
    return json_string_value(json_array_get(kept, json_array_size(kept) - 1));
}

static const char *axis_label(const training *job, int64_t feature, json_t *kept) {
    if (feature < 0) return "intercept";
    sto_model *named = constant_model(job);
    const char *name = keep(kept, feature_name(named, feature));
    sto_model_free(named);
    return keep(kept, formatted("weight of %s", name));
}

static panel distance_panel(const char *x_label, const sto_comparison *comparison) {
    const double first = comparison->runs->traces->points->distance;
    return (panel){.x_label = x_label,
                   .y_label = comparison->scale == comparison->lower_bound ? "(objective − optimum) / optimum"
                                                                           : "(objective − optimum) / first objective",
                   .log_y = true,
                   .floor = 1e-10,
                   .ceiling = 10 * fmax(first, 1),
                   .count = (int)comparison->count};
}

/* Draws each run's first seed. */
static void draw(const training *job, const sto_comparison *comparison) {
    const sto_map *map = comparison->map;
    json_t *kept = json_array();
    panel panels[] = {distance_panel("passes over the data", comparison),
                      distance_panel("seconds", comparison),
                      {.map = map, .count = (int)comparison->count}};
    panels[map ? 2 : 0].legend = LEGEND_BESIDE;
    if (map) panels[2].x_label = axis_label(job, map->features[0], kept);
    if (map) panels[2].y_label = axis_label(job, map->features[1], kept);
    for (int i = 0; i < comparison->count; i++) {
        const sto_run *run = &comparison->runs[i];
        const char *name = keep(kept, formatted("%s%s", run->traces->diverged ? "(diverged) " : "", run->name));
        json_t *rows = trace_rows(run, run->traces), *path = path_rows(run);
        append(kept, rows);
        append(kept, path);
        panels[0].lines[i] = (line){name, rows, "passes", "distance", nullptr};
        panels[1].lines[i] = (line){name, rows, "seconds", "distance", nullptr};
        panels[2].lines[i] = (line){name, path, "x", "y", nullptr};
    }
    draw_panels(job->given->plot, job->given->data[0], panels, map ? 3 : 2);
    json_decref(kept);
}

void show_comparison(const training *job, const sto_comparison *comparison) {
    if (job->given->trace) write_traces(job->given->trace, comparison);
    if (job->given->plot) draw(job, comparison);
}

void show_fit(const training *job, const sto_model *model) {
    const arguments *given = job->given;
    if (!given->trace && !given->plot) return;
    if (sto_model_describe(model)->stop == STO_STOP_CANCELLED) return;
    watcher watching = {.stage = "tracing  "};
    watch_fits(given->settings, &watching);
    sto_settings_set_start(given->settings, job->start); /* not a checkpoint */
    sto_comparison *comparison;
    sto_error error;
    const sto_status status = sto_retrace(job->data, given->settings, model, given->plot, &comparison, &error);
    sto_settings_set_progress(given->settings, nullptr, nullptr);
    if (status != STO_OK) fail(EXIT_FAILURE, "the model was saved, but not traced: %s", error.message);
    show_comparison(job, comparison);
    sto_comparison_free(comparison);
}
