/* Teams whose workers are threads, so that the library's side of them is tested without MPI. */
#ifndef TESTS_SUPPORT_TEAM_H
#define TESTS_SUPPORT_TEAM_H

#include "support/sample.h"

enum { MOST_WORKERS = 16 };

/* Runs `work` once for each rank, all at once. It must not assert, since cmocka cannot leave another thread. */
void run_team(int size, void (*work)(const sto_team *team, void *context), void *context);

typedef struct shard {
    sto_data data;
    sto_settings *settings;
    sto_status status;
    sto_error error;
    const sto_model *model;
} shard;

typedef enum dealing { AS_GIVEN, BY_LABEL } dealing;

/* Gives each worker neighbouring rows, in proportion to its size. Each has the problem's settings and `words`. */
shard *shards_of(const sample *problem, unsigned layout, const char *words, dealing order, const double *sizes,
                 int count);
void fit_shards(shard *shards, int count);

#endif
