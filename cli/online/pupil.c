#include "online/pupil.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "input.h"
#include "message.h"
#include "options.h"
#include "text.h"

enum { FIRST_HORIZON = 16 };

bool wants_regret(const arguments *given) { return setting_of(given->settings, "regret").number != 0; }

static FILE *open_predictions(const char *path, bool resumed) {
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, resumed ? "a" : "w");
    if (!file) fail(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
    return file;
}

pupil new_pupil(const arguments *given, sto_online *online, bool resumed) {
    const bool regret = wants_regret(given);
    return (pupil){.given = given,
                   .online = online,
                   .predictions = given->predictions ? open_predictions(given->predictions, resumed) : nullptr,
                   .noted = *sto_online_describe(online),
                   .rows = regret ? new_spool() : nullptr,
                   .history = json_array(),
                   .horizons = regret ? json_array() : nullptr};
}

static void free_labels(pupil *it) {
    for (int64_t i = 0; it->labels && i <= it->label_count; i++) free(it->labels[i]);
    free(it->labels);
}

void free_pupil(pupil *it) {
    if (it->predictions && it->predictions != stdout) fclose(it->predictions);
    free_labels(it);
    free_spool(it->rows);
    sto_model_free(it->hindsight);
    json_decref(it->horizons);
    json_decref(it->history);
}

void set_lesson(pupil *it, const sto_stream *stream, const sto_stream_block *block) {
    const sto_stream_info info = sto_stream_describe(stream);
    it->block = *block;
    it->position = info.position;
    if (!it->predictions || info.labels == it->label_count) return;
    free_labels(it);
    it->label_count = info.labels;
    it->labels = allocate(info.labels + 1, sizeof *it->labels);
    for (int64_t value = -1; value < info.labels; value++) {
        const char *text = sto_stream_label(stream, (double)value);
        if (text) it->labels[value + 1] = formatted("%s", text);
    }
}

/* ---- Predictions ---- */

/* The line is empty for a row that was skipped, and until there is a class to predict. */
static void print_prediction(const pupil *it, const double *values, const double *probability, bool skipped) {
    FILE *file = it->predictions;
    for (int64_t k = 0; k < it->block.data.targets && !skipped && !isnan(*values); k++) {
        if (k > 0) fputc(',', file);
        if (it->labels) {
            put_cell(it->labels[(int64_t)values[k] + 1], file);
        } else {
            put_number(values[k], file);
        }
        if (!probability) continue;
        fputc(',', file);
        put_number(*probability, file);
    }
}

static void print_predictions(pupil *it, const double *values, const double *probabilities) {
    const sto_data *data = &it->block.data;
    for (int64_t row = 0; row < data->x.rows; row++) {
        print_prediction(it, values + row * data->targets, probabilities ? probabilities + row : nullptr,
                         it->block.skipped[row]);
        if (it->block.tags && *it->block.tags[row]) {
            fputc(',', it->predictions);
            put_cell(it->block.tags[row], it->predictions);
        }
        fputc('\n', it->predictions);
    }
    if (fflush(it->predictions) == 0 && !ferror(it->predictions)) return;
    if (!it->write_failure) it->write_failure = errno ? errno : EIO;
    stop_reading();
}

/* ---- Progress ---- */

/* Returns false if the rows so far allow no fit, as when they have one class. */
static bool measure_regret(pupil *it, sto_regret *regret, sto_error *error) {
    const sto_data rows = spooled_rows(it->rows);
    if (sto_online_regret(it->online, &rows, &it->hindsight, regret, error) != STO_OK) return false;
    json_t *horizon = json_object();
    put(horizon, "rows", json_integer(rows.x.rows));
    put(horizon, "regret", number(regret->regret));
    put(horizon, "average_regret", number(regret->average));
    append(it->horizons, horizon);
    return true;
}

static void record_progress(pupil *it, double lately, const sto_regret *regret) {
    const sto_online_info *now = sto_online_describe(it->online);
    json_t *row = json_pack("{sI so so}", "rows", (json_int_t)now->rows, "progressive_loss",
                            number(now->progressive_loss), "recent_loss", number(lately));
    if (it->rows) put(row, "regret", number(regret ? regret->regret : NAN));
    if (it->rows) put(row, "average_regret", number(regret ? regret->average : NAN));
    append(it->history, row);
}

static void note_progress(pupil *it, const sto_regret *regret) {
    const sto_online_info *now = sto_online_describe(it->online), *then = &it->noted;
    if (now->rows == then->rows) return;
    const double before = then->rows ? then->progressive_loss * then->weight : 0;
    const double lately = (now->progressive_loss * now->weight - before) / (now->weight - then->weight);
    char *more =
        regret ? formatted("  regret %-10.6g  average %.6g", regret->regret, regret->average) : formatted("%s", "");
    note("rows %-10lld  progressive loss %-10.6g  lately %-*.6g%s", (long long)now->rows, now->progressive_loss,
         regret ? 10 : 0, lately, more);
    free(more);
    record_progress(it, lately, regret);
    it->noted = *now;
}

static void check_order(pupil *it) {
    if (it->warned_of_order || !sto_online_describe(it->online)->sorted_labels) return;
    warn("the labels arrive sorted, so the progressive loss flatters and the model leans to the last rows; shuffle "
         "them, or use 'stochopt train'");
    it->warned_of_order = true;
}

static void pass_milestone(pupil *it) {
    sto_regret regret;
    const bool measured = it->rows && it->position >= FIRST_HORIZON && measure_regret(it, &regret, nullptr);
    note_progress(it, measured ? &regret : nullptr);
    if (it->position >= 1 << 16) check_order(it);
}

void fail_on_stream(int64_t features, const sto_error *error) {
    if (error->status != STO_ERROR_MEMORY) fail_with(error);
    fail(EXIT_FAILURE,
         "%s, with %lld features; a stream has one for every LIBSVM index up to the largest, or 2^hash-bits",
         error->message, (long long)features);
}

[[noreturn]] static void fail_on_block(const sto_stream_block *block, const sto_error *error) {
    if (error->row < 0) fail_on_stream(block->data.x.columns, error);
    fail(exit_status_of(error), "%s, line %lld: %s", block->source, (long long)block->lines[error->row],
         error->message + error->cause);
}

void take_lesson(void *context) {
    pupil *it = context;
    const sto_data *data = &it->block.data;
    double *values = it->predictions ? allocate(data->x.rows * data->targets, sizeof *values) : nullptr;
    double *probabilities = it->given->proba ? allocate(data->x.rows, sizeof *probabilities) : nullptr;
    sto_error error;
    if (sto_online_learn(it->online, data, values, probabilities, &error) != STO_OK) fail_on_block(&it->block, &error);
    if (values) print_predictions(it, values, probabilities);
    free(values);
    free(probabilities);
    if (it->rows) add_to_spool(it->rows, data);
    if (it->position == next_milestone(it->position - 1)) pass_milestone(it);
}

static void report_regret(pupil *it, json_t *report) {
    sto_regret regret;
    sto_error error;
    const size_t earlier = json_array_size(it->horizons);
    if (earlier > 0 && json_integer_value(json_object_get(json_array_get(it->horizons, earlier - 1), "rows")) ==
                           sto_online_describe(it->online)->rows) {
        json_array_remove(it->horizons, earlier - 1);
    }
    if (!measure_regret(it, &regret, &error)) {
        warn("there is no regret to report: %s", error.message);
        return;
    }
    note_progress(it, &regret);
    put(report, "regret", number(regret.regret));
    put(report, "average_regret", number(regret.average));
    put(report, "regret_slack", number(regret.slack));
    put(report, "hindsight_stop", json_string(sto_stop_name(regret.stop)));
    if (it->given->json) put(report, "horizons", json_incref(it->horizons));
}

json_t *final_report(pupil *it, bool ended) {
    const sto_online_info *info = sto_online_describe(it->online);
    json_t *report = json_object();
    put(report, "loss", json_string(setting_of(sto_online_settings(it->online), "loss").text));
    put(report, "rows", json_integer(info->rows));
    put(report, "progressive_loss", number(info->progressive_loss));
    if (it->rows && ended) report_regret(it, report);
    note_progress(it, nullptr);
    check_order(it);
    return report;
}
