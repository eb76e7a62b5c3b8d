/* A thread that runs one task again and again, while its owner prepares the next turn. */
#ifndef CLI_ONLINE_WORKER_H
#define CLI_ONLINE_WORKER_H

typedef struct worker worker;

/* Unless `threaded`, or if no thread is to be had, each turn runs on the owner's. */
worker *new_worker(void (*task)(void *context), void *context, bool threaded);
void free_worker(worker *helper);

/* The context is the worker's from the first call until the second. */
void start_turn(worker *helper);
void await_turn(worker *helper);

#endif
