/* The workers that run one command together. Under plain stochopt there is one, and it leads. */
#ifndef CLI_TEAM_H
#define CLI_TEAM_H

#include "command.h"

/* What each worker brings to a meeting. The least of them prevails. */
typedef enum news { FAILED, FAILED_ELSEWHERE, ALL_WELL } news;

typedef struct verdict {
    news what;
    int exit_status;
    bool own; /* it is this worker's news that prevailed */
} verdict;

typedef struct workers {
    sto_team team;
    int64_t cores;                        /* this worker's share of its machine's */
    int64_t messages, rounds, bytes_sent; /* so far; a round is a sum of a whole vector */

    /* A worker that has failed waits only a moment for the others, who may be busy or waiting for it elsewhere. */
    verdict (*meet)(news what, int exit_status);
    /* Waits for the others if they came to the last meeting, and otherwise ends them. Then exits. */
    void (*part)(int exit_status);
} workers;

/* In mpi/, or in alone.c, where it returns null. */
workers *find_workers();

void join_team();
/* Null under plain stochopt. */
const workers *team();
/* The worker that leads is the only one to print notes and results, and to write files. */
bool leads();

/* Gives the settings the team and this worker's cores, and refuses what a team cannot do. */
void enlist(const command *chosen, const arguments *given);

/* Returns on the one worker that is to report the failure, and that must then call leave_team. */
void claim_failure(news what, int exit_status);
/* Ends this worker if another has failed by itself. */
void check_on_team();
void leave_team(int exit_status);

int64_t team_total(int64_t own);

/* Returns every worker's bytes, in order, and sets `size`. The caller frees them. */
void *gather_bytes(const void *own, int64_t *size);

/* The leader reads the file, which the others need not see. Returns null if it is missing and `optional`. */
sto_model *load_for_all(const char *path, bool optional);

#endif
