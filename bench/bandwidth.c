/* How near the kernels come to a plain read of memory, on synthetic rows that are far larger than the cache.
 * An argument divides the number of rows. */
#include <string.h>

#include "base/random.h"
#include "linear/pass.h"
#include "linear/sdca/sweep.h"
#include "linear/training.h"
#include "program.h"

enum { ROUNDS = 5 };
enum { VALUES, INDICES, LABELS, ORDER }; /* keys of random streams */

typedef struct shape {
    const char *name;
    int64_t rows, columns, per_row;
} shape;

typedef struct bench {
    sto_problem problem;
    sto_passes *passes;
    double *weights, *gradient, *scores, *slopes;
    int64_t *order;
    void **cells; /* a table for each thread */
    char *plain;
    int64_t bytes; /* in the rows, and in `plain` */
} bench;

static sto_error error;

static void *allocate(sto_arena *arena, int64_t bytes) {
    void *memory = STO_NEW(arena, char, bytes);
    if (memory) return memory;
    fprintf(stderr, "bandwidth: out of memory\n");
    exit(1);
}

/* A sparse row has one entry in each of `per_row` equal bands of columns. */
static sto_data make_data(shape size, sto_arena *arena) {
    const int64_t entries = size.rows * size.per_row, band = size.columns / size.per_row;
    double *values = allocate(arena, 8 * entries), *y = allocate(arena, 8 * size.rows);
    for (int64_t e = 0; e < entries; e++) values[e] = (sto_random_unit(VALUES, e) - 0.5) / sqrt((double)size.per_row);
    for (int64_t i = 0; i < size.rows; i++) y[i] = (double)sto_random_below(LABELS, i, 2);
    sto_data data = {.x = {size.rows, size.columns, .values = values}, .y = y};
    if (band == 1) return data;

    int32_t *indices = allocate(arena, 4 * entries), *starts = allocate(arena, 4 * (size.rows + 1));
    for (int64_t e = 0; e < entries; e++)
        indices[e] = (int32_t)(e % size.per_row * band + sto_random_below(INDICES, e, band));
    for (int64_t i = 0; i <= size.rows; i++) starts[i] = (int32_t)(i * size.per_row);
    data.x.indices = indices;
    data.x.row_starts = starts;
    data.x.entries = entries;
    return data;
}

static void *make_cells(const sto_problem *problem, sto_arena *arena) {
    void *cells = allocate(arena, (problem->features + 1) * (int64_t)sto_cell_size(1));
    for (int64_t j = 0; j < problem->features; j++) sto_cell_at(cells, 1, j)->step = (float)problem->rows.count;
    return cells;
}

static void prepare(bench *self, sto_arena *arena) {
    const sto_problem *problem = &self->problem;
    const int64_t rows = problem->rows.count, threads = sto_pool_size(problem->pool);
    self->bytes = problem->entries * (sto_value_bytes(problem->rows.format) + sto_index_bytes(problem->rows.format));
    self->passes = sto_passes_new(problem, arena);
    self->plain = memset(allocate(arena, self->bytes), 1, (size_t)self->bytes);
    self->weights = allocate(arena, 8 * sto_weight_count(problem));
    self->gradient = allocate(arena, 8 * sto_weight_count(problem));
    for (int64_t j = 0; j < problem->features; j++) self->weights[j] = sto_random_unit(VALUES, j);
    self->scores = allocate(arena, 8 * rows);
    self->slopes = allocate(arena, 8 * rows);
    self->order = allocate(arena, 8 * rows);
    self->cells = (void **)allocate(arena, threads * (int64_t)sizeof(void *));
    for (int64_t t = 0; t < threads; t++) self->cells[t] = make_cells(problem, arena);
    sto_permutation(ORDER, self->order, rows);
}

/* The C library's search for a byte that is not there is a well-tuned read. */
static void read_part(void *context, int part, int parts) {
    const bench *self = context;
    const sto_span span = sto_share(self->bytes, part, parts);
    if (memchr(self->plain + span.begin, 0, (size_t)(span.end - span.begin))) abort();
}

static void sweep_part(void *context, int part, int parts) {
    const bench *self = context;
    const sto_span span = sto_share(self->problem.rows.count, part, parts);
    double scratch[2];
    const sto_sweep sweep = {.problem = &self->problem,
                             .order = self->order + span.begin,
                             .count = span.end - span.begin,
                             .slopes = self->slopes,
                             .cells = self->cells[part],
                             .scratch = scratch};
    STO_PICK_ISA(sto_sweep_kernels)->run(&sweep);
}

static void read_plainly(bench *self) {
    sto_pool_run(self->problem.pool, sto_pool_size(self->problem.pool), read_part, self);
}

static void score(bench *self) {
    sto_passes_run(self->passes, (sto_pass){.weights = self->weights, .scores = self->scores, .product_only = true});
}

/* The labels serve as slopes, since none of them is 0. */
static void accumulate(bench *self) {
    sto_passes_run(self->passes, (sto_pass){.gradient = self->gradient, .dual = self->problem.y});
}

static void score_and_accumulate(bench *self) {
    sto_passes_run(self->passes, (sto_pass){.weights = self->weights, .gradient = self->gradient});
}

static void sweep(bench *self) {
    sto_pool_run(self->problem.pool, sto_pool_size(self->problem.pool), sweep_part, self);
}

/* Prints one row of the table, from each kernel's best round. */
static void time_kernels(bench *self, const char *name) {
    void (*const kernels[])(bench *) = {read_plainly, score, accumulate, score_and_accumulate, sweep};
    enum { COUNT = sizeof kernels / sizeof *kernels };
    double speeds[COUNT] = {};
    for (int round = 0; round < ROUNDS; round++) {
        for (int k = 0; k < COUNT; k++) {
            const double start = now();
            kernels[k](self);
            speeds[k] = fmax(speeds[k], (double)self->bytes / (now() - start));
        }
    }
    printf("| %s | %d | %.1f GB/s |", name, sto_pool_size(self->problem.pool), speeds[0] / 1e9);
    for (int k = 1; k < COUNT; k++) printf(" %.0f%% |", 100 * speeds[k] / speeds[0]);
    printf("\n");
}

static void time_data(const char *name, const sto_data *data, int threads) {
    sto_settings *settings;
    sto_training training;
    sto_arena arena = {};
    bench self;
    check(sto_settings_new(&settings, &error), &error);
    check(sto_settings_set_number(settings, "threads", threads, &error), &error);
    check(sto_training_open(&training, data, settings, &error), &error);
    check(sto_training_part(&training, 0, &arena, &self.problem, &error), &error);
    prepare(&self, &arena);
    time_kernels(&self, name);
    sto_arena_free(&arena);
    sto_training_close(&training);
    sto_settings_free(settings);
}

int main(int count, char **arguments) {
    const shape shapes[] = {{"dense, 54 columns", 1200000, 54, 54},
                            {"dense, 784 columns", 80000, 784, 784},
                            {"sparse, 85 of 47,236 columns", 500000, 47236, 85},
                            {"sparse, 39 of 1,048,576 columns", 1000000, 1 << 20, 39}};
    const int64_t divisor = count > 1 ? sto_imax(1, strtol(arguments[1], nullptr, 10)) : 1;
    printf("| Rows, in float64 | Threads | Plain read | Scores | Gradient | Both, with the loss | SDCA sweep |\n");
    printf("| --- | ---: | ---: | ---: | ---: | ---: | ---: |\n");
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        shape size = shapes[s];
        size.rows /= divisor;
        sto_arena arena = {};
        const sto_data data = make_data(size, &arena);
        time_data(size.name, &data, 1);
        if (sto_cpu_count() > 1) time_data(size.name, &data, 0);
        sto_arena_free(&arena);
    }
    return 0;
}
