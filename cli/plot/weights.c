/* A model's largest weights, and how they grow along a path of penalties. */
#include <math.h>

#include "message.h"
#include "names.h"
#include "plot/chart.h"
#include "plot/views.h"
#include "ranking.h"

enum { USUAL_BARS = 20, MOST_BARS = 60, PATH_WEIGHTS = 10 };

/* The caller frees it. */
static ranked *largest_first(const sto_model_info *info) {
    ranked *features = measure_features(info);
    put_largest_first(features, info->features);
    return features;
}

/* ---- inspect ---- */

static char *output_column(const sto_model *model, int64_t output) {
    char *name = output_name(model, output), *column = formatted("for %s", name);
    free(name);
    return column;
}

static json_t *weight_row(const sto_model *model, int64_t feature) {
    const sto_model_info *info = sto_model_describe(model);
    char *name = feature_name(model, feature);
    json_t *row = json_pack("{ss}", "feature", name);
    free(name);
    for (int64_t k = 0; k < info->outputs; k++) {
        char *column = output_column(model, k);
        put(row, column, number(info->coef[k * info->features + feature]));
        free(column);
    }
    return row;
}

static void draw_weights(const arguments *given, const sto_model *model, json_t *rows) {
    const int64_t outputs = sto_model_describe(model)->outputs;
    panel bars = {.x_label = "weight",
                  .y_label = "",
                  .legend = LEGEND_BESIDE,
                  .count = (int)fmin((double)outputs, DISTINCT_COLOURS)};
    if (outputs > bars.count) note("The plot shows the first %d of %lld outputs", bars.count, (long long)outputs);
    char *columns[DISTINCT_COLOURS] = {};
    for (int k = 0; k < bars.count; k++) {
        columns[k] = output_column(model, k);
        bars.lines[k] = (line){.name = columns[k], .rows = rows, .y = columns[k]};
    }
    while (json_array_size(rows) > MOST_BARS) json_array_remove(rows, json_array_size(rows) - 1);
    draw_bars(given->plot, given->model, &bars);
    for (int k = 0; k < DISTINCT_COLOURS; k++) free(columns[k]);
}

void show_weights(const arguments *given, const sto_model *model, int64_t count) {
    if (!given->trace && !given->plot) return;
    const sto_model_info *info = sto_model_describe(model);
    ranked *features = largest_first(info);
    json_t *rows = json_array();
    for (int64_t i = 0; i < count && (given->top || i < USUAL_BARS) && features[i].size > 0; i++)
        append(rows, weight_row(model, features[i].feature));
    write_trace(given->trace, rows);
    if (given->plot) draw_weights(given, model, rows);
    json_decref(rows);
    free(features);
}

/* ---- tune ---- */

/* The caller frees each model, and the list. A model is null if Ctrl-C came before it. */
static sto_model **fit_path(const training *job, const sto_curve *curve) {
    sto_penalty *penalties = allocate(curve->count, sizeof *penalties);
    sto_model **models = (sto_model **)allocate(curve->count, sizeof(sto_model *));
    for (int64_t p = 0; p < curve->count; p++) penalties[p] = curve->points[p].penalty;
    MUST_TRAIN(job, sto_fit_path(job->data, job->given->settings, penalties, curve->count, models, &error));
    free(penalties);
    return models;
}

/* Adds a column to `points` for the feature's largest weight in `best`, and returns its name. */
static char *follow_weight(const sto_model *best, const ranked *chosen, sto_model *const *path, json_t *points) {
    const sto_model_info *info = sto_model_describe(best);
    int64_t at = chosen->feature;
    while (fabs(info->coef[at]) < chosen->size) at += info->features;
    char *feature = feature_name(best, chosen->feature), *output = output_column(best, at / info->features);
    char *column =
        info->outputs > 1 ? formatted("weight of %s %s", feature, output) : formatted("weight of %s", feature);
    for (size_t p = 0; p < json_array_size(points); p++)
        put(json_array_get(points, p), column, number(path[p] ? sto_model_describe(path[p])->coef[at] : NAN));
    free(feature);
    free(output);
    return column;
}

static void draw_tuning(const training *job, const sto_curve *curve, const json_t *points, char *const *columns,
                        int count) {
    const sto_penalty best = curve->points[curve->best].penalty;
    const char *x = best.l1 > best.l2 ? "l1" : "l2";
    const panel axes = {.x_label =
                            best.l1 > best.l2 ? "l1 penalty (dashed: the choice)" : "l2 penalty (dashed: the choice)",
                        .log_x = true,
                        .chosen_x = fmax(best.l1, best.l2)};
    panel panels[] = {axes, axes};
    panels[0].y_label = "held-out loss", panels[0].legend = LEGEND_ABOVE, panels[0].count = 1;
    panels[0].lines[0] = (line){"mean ± standard error", points, x, "loss", "loss_error"};
    panels[1].y_label = "weight", panels[1].legend = LEGEND_BESIDE, panels[1].count = count;
    for (int i = 0; i < count; i++)
        panels[1].lines[i] = (line){columns[i] + sizeof "weight of", points, x, columns[i], nullptr};
    draw_panels(job->given->plot, job->given->data[0], panels, count > 0 ? 2 : 1);
}

void show_tuning(const training *job, const sto_curve *curve, const sto_model *best, json_t *points) {
    const sto_model_info *info = sto_model_describe(best);
    if ((job->given->trace || job->given->plot) && info->stop != STO_STOP_CANCELLED) {
        sto_model **path = fit_path(job, curve);
        ranked *features = largest_first(info);
        const int count = (int)fmin((double)info->features, PATH_WEIGHTS);
        char *columns[PATH_WEIGHTS];
        for (int i = 0; i < count; i++) columns[i] = follow_weight(best, &features[i], path, points);
        write_trace(job->given->trace, points);
        if (job->given->plot) draw_tuning(job, curve, points, columns, count);
        for (int i = 0; i < count; i++) free(columns[i]);
        for (int64_t p = 0; p < curve->count; p++) sto_model_free(path[p]);
        free((void *)path);
        free(features);
    }
    json_decref(points);
}
