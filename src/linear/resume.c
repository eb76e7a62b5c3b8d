#include "linear/resume.h"

#include "base/error.h"
#include "base/random.h"
#include "linear/model.h"

/* Raise this whenever what a solver keeps changes. */
enum { STATE_LAYOUT = 2 };

static uint64_t mix_numbers(uint64_t hash, const double *numbers, int64_t count) {
    for (int64_t i = 0; numbers && i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &numbers[i], sizeof bits);
        hash = sto_random(hash, bits);
    }
    return hash;
}

static uint64_t mix_text(uint64_t hash, const char *text) {
    while (text && *text) hash = sto_random(hash, (uint64_t)*text++);
    return hash;
}

/* Every setting that the caller gave and that shapes the iterates. */
static uint64_t mix_settings(uint64_t hash, const sto_settings *settings) {
    static const char *const free_to_change[] = {"epochs", "tol", "threads", "keep_state", "resume", "on_disk"};
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        sto_setting_value value = {};
        sto_settings_get(settings, info->name, &value, nullptr);
        bool counts = value.given && info->scope & STO_FOR_FIT && strcmp(info->name, "penalty_scales") != 0;
        for (size_t f = 0; f < sizeof free_to_change / sizeof *free_to_change; f++)
            counts &= strcmp(info->name, free_to_change[f]) != 0;
        if (!counts) continue;
        const uint64_t named = mix_text(mix_text(0, info->name), value.text);
        hash +=
            mix_numbers(mix_numbers(named, &value.number, info->kind < STO_SETTING_CHOICE), value.array, value.count);
    }
    return hash;
}

uint64_t sto_hash_of_task(const sto_settings *settings) {
    uint64_t hash = mix_numbers(mix_settings(0, settings), (double[]){settings->tol, (double)settings->epochs}, 2);
    hash = mix_numbers(hash, settings->penalty_scales.values, settings->penalty_scales.count);
    if (!settings->start) return hash;
    const sto_model_info *start = &settings->start->info;
    return mix_numbers(mix_numbers(hash, start->coef, start->outputs * start->features), start->intercept,
                       start->outputs);
}

/* One entry stands for the row, which is enough to notice rows that have changed places. */
static uint64_t mix_row(uint64_t hash, const sto_rows *rows, int64_t i) {
    const sto_row row = sto_row_at(rows->format, rows, i);
    if (row.count == 0) return hash;
    const double entry[] = {(double)sto_row_index(rows->format, row, i % row.count),
                            sto_row_value(rows->format, row, i % row.count)};
    return mix_numbers(hash, entry, 2);
}

sto_stamp sto_stamp_of(const sto_training *training) {
    const sto_problem *problem = &training->problem;
    const sto_data *data = training->data;
    const bool narrowed = training->narrowing.origins;
    const double shape[] = {(double)problem->rows.count, (double)data->x.columns,
                            (double)(narrowed ? training->narrowing.entries : problem->entries),
                            (double)problem->penalties.scales.count};
    uint64_t hash = mix_numbers(mix_settings(0, problem->settings), shape, sizeof shape / sizeof *shape);
    hash = mix_numbers(hash, data->y, data->x.rows * sto_target_count(data));
    hash = mix_numbers(hash, data->weights, data->x.rows);
    hash = mix_numbers(hash, problem->offsets, problem->rows.count);
    for (int64_t i = 0; i < problem->rows.count; i++)
        hash = mix_row(hash, narrowed ? &training->used : &problem->rows, i);

    /* Column statistics, and scales made from them, vary with the thread count, so a change in those shows here: the
     * state is then set aside. */
    uint64_t machine = mix_text(mix_text(STATE_LAYOUT, STO_VERSION), sto_instruction_set());
    for (int64_t j = 0; j < problem->features; j++)
        machine = mix_numbers(machine, (double[]){problem->columns[j].mean, problem->columns[j].variance}, 2);
    machine = mix_numbers(machine, problem->penalties.scales.values, problem->penalties.scales.count);
    return (sto_stamp){hash,
                       sto_random(machine, 2 * (uint64_t)sto_pool_size(problem->pool) + problem->settings->on_disk)};
}

sto_status sto_open_state(const sto_settings *settings, sto_stamp stamp, sto_keeper *keeper, sto_error *error) {
    *keeper = (sto_keeper){};
    if (!settings->resume) return STO_OK;
    if (!settings->start) return STO_FAIL(error, STO_ERROR_SETTING, "resume needs a starting model");
    *keeper = (sto_keeper){.loading = true, .bytes = settings->start->state.bytes, .room = settings->start->state.size};
    sto_stamp saved = stamp;
    STO_KEEP(keeper, saved);
    if (saved.problem != stamp.problem) {
        return STO_FAIL(error, STO_ERROR_SETTING,
                        "the checkpoint is of other data or settings: repeat them, or use it only as a starting model");
    }
    keeper->loading = !keeper->failed && saved.machine == stamp.machine;
    return STO_OK;
}
