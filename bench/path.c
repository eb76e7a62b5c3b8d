/* Times a path of 20 penalties and the same 20 fits from cold, in turn, for path.py, which writes the data to standard
 * input: int64 rows, columns and entries (0 if dense); float64 labels and values; then int32 row starts and indices. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "stochopt.h"

enum { COUNT = 20, ROUNDS = 5 };

static sto_error error;

static void check(sto_status status) {
    if (status == STO_OK) return;
    fprintf(stderr, "path: %s\n", error.message);
    exit(1);
}

static void *read_array(int64_t count, size_t size) {
    void *array = malloc((size_t)count * size);
    if (array && fread(array, size, (size_t)count, stdin) == (size_t)count) return array;
    fprintf(stderr, "path: cannot read the data\n");
    exit(1);
}

static sto_data read_data() {
    int64_t *shape = read_array(3, sizeof *shape);
    sto_matrix x = {shape[0], shape[1], .entries = shape[2]};
    free(shape);
    const double *y = read_array(x.rows, sizeof *y);
    x.values = read_array(x.entries ? x.entries : x.rows * x.columns, sizeof(double));
    if (x.entries) x.row_starts = read_array(x.rows + 1, sizeof(int32_t));
    if (x.entries) x.indices = read_array(x.entries, sizeof(int32_t));
    return (sto_data){.x = x, .y = y};
}

static double now() {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Prints the seconds, the epochs and how many fits stopped short, when each call takes `length` penalties. */
static void time_fits(const sto_data *data, const sto_settings *settings, const sto_penalty *grid, int length) {
    sto_model *models[COUNT];
    const double start = now();
    for (int p = 0; p < COUNT; p += length) check(sto_fit_path(data, settings, grid + p, length, models + p, &error));
    const double seconds = now() - start;
    long long epochs = 0, stopped_short = 0;
    for (int p = 0; p < COUNT; p++) {
        epochs += sto_model_describe(models[p])->epochs;
        stopped_short += sto_model_describe(models[p])->stop > STO_STOP_PRECISION_FLOOR;
        sto_model_free(models[p]);
    }
    printf("%f %lld %lld\n", seconds, epochs, stopped_short);
}

int main(int count, char **arguments) {
    static sto_data data;
    data = read_data();
    sto_settings *settings;
    sto_penalty grid[COUNT];
    check(sto_settings_new(&settings, &error));
    check(sto_settings_set_number(settings, "threads", 0, &error));
    check(sto_penalty_grid(&data, settings, count > 1 ? strtod(arguments[1], nullptr) : 0, COUNT, grid, &error));
    for (int round = 0; round < ROUNDS; round++) {
        time_fits(&data, settings, grid, COUNT);
        time_fits(&data, settings, grid, 1);
    }
    sto_settings_free(settings);
    return 0;
}
