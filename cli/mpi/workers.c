/* The only code that calls MPI. A failed call ends the job, as is MPI's default. */
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "team.h"

enum { LONGEST_MESSAGE = 1 << 27, SHORTEST_VECTOR = 17, STATUSES = 256 };
static constexpr double SECONDS_OF_GRACE = 2;
static constexpr double FOR_EVER = 1e9;

static workers self;
static MPI_Comm meetings; /* apart from the sums, in which others may be waiting */
static bool all_came = true;
static double seconds_of_yielding; /* before a wait turns to sleeping */

/* MPI's own waits spin, which starves the very worker that is awaited if they share a core. */
static bool await(MPI_Request *request, double patience) {
    const double started = MPI_Wtime();
    for (int done; MPI_Test(request, &done, MPI_STATUS_IGNORE), !done;) {
        const double waited = MPI_Wtime() - started;
        if (waited > patience) return false;
        if (waited < seconds_of_yielding) {
            sched_yield();
        } else {
            nanosleep(&(struct timespec){.tv_nsec = 50000}, nullptr);
        }
    }
    return true;
}

static int piece_of(int64_t left) { return left < LONGEST_MESSAGE ? (int)left : LONGEST_MESSAGE; }

static int sum(double *values, int64_t count, void *) {
    self.messages++;
    self.rounds += count >= SHORTEST_VECTOR;
    self.bytes_sent += count * (int64_t)sizeof *values;
    for (int64_t at = 0; at < count; at += LONGEST_MESSAGE) {
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, values + at, piece_of(count - at), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        await(&request, FOR_EVER);
    }
    return 0;
}

/* By broadcasts, since MPI's gather counts in ints, and most often only one worker has anything to say. */
static int gather(const void *own, const int64_t *sizes, void *all, void *) {
    self.messages++;
    self.bytes_sent += sizes[self.team.rank];
    char *next = all;
    for (int rank = 0; rank < self.team.size; next += sizes[rank++]) {
        if (rank == self.team.rank && sizes[rank] > 0) memcpy(next, own, (size_t)sizes[rank]);
        for (int64_t at = 0; at < sizes[rank]; at += LONGEST_MESSAGE) {
            MPI_Request request;
            MPI_Ibcast(next + at, piece_of(sizes[rank] - at), MPI_BYTE, rank, MPI_COMM_WORLD, &request);
            await(&request, FOR_EVER);
        }
    }
    return 0;
}

static verdict meet(news what, int exit_status) {
    static int64_t least; /* outlives a meeting that is given up */
    const int64_t own = least = (what * self.team.size + self.team.rank) * STATUSES + exit_status;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &least, 1, MPI_INT64_T, MPI_MIN, meetings, &request);
    all_came = await(&request, what == ALL_WELL ? FOR_EVER : what == FAILED ? SECONDS_OF_GRACE : 2 * SECONDS_OF_GRACE);
    if (!all_came) return (verdict){what, exit_status, true};
    return (verdict){(news)(least / STATUSES / self.team.size), (int)(least % STATUSES), least == own};
}

static void part(int exit_status) {
    if (!all_came) MPI_Abort(MPI_COMM_WORLD, exit_status);
    MPI_Request request;
    MPI_Ibarrier(meetings, &request);
    await(&request, FOR_EVER);
    MPI_Comm_free(&meetings);
    MPI_Finalize();
    exit(exit_status); /* MPICH takes leave of mpirun in an exit handler. Without that, mpirun kills the others */
}

/* The workers on this machine. MPI_Comm_split_type would tell, but spins. */
static int64_t count_neighbours(int size) {
    char own[MPI_MAX_PROCESSOR_NAME] = "", (*names)[sizeof own] = calloc((size_t)size, sizeof own);
    if (!names) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    int length;
    MPI_Get_processor_name(own, &length);
    MPI_Request request;
    MPI_Iallgather(own, sizeof own, MPI_CHAR, names, sizeof own, MPI_CHAR, MPI_COMM_WORLD, &request);
    await(&request, FOR_EVER);
    int64_t count = 0;
    for (int rank = 0; names && rank < size; rank++) count += strcmp(names[rank], own) == 0;
    free(names);
    return count > 1 ? count : 1;
}

/* mpirun may have bound this worker to some of the cores already. */
static int64_t own_cores(int64_t cores) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) < cores) cores = CPU_COUNT(&allowed);
#endif
    return cores > 1 ? cores : 1;
}

workers *find_workers() {
    int threading, rank, size;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Request request;
    MPI_Comm_idup(MPI_COMM_WORLD, &meetings, &request);
    await(&request, FOR_EVER);
    const int64_t cores_each = sysconf(_SC_NPROCESSORS_ONLN) / count_neighbours(size);
    seconds_of_yielding = cores_each > 0 ? 0.02 : 0.0002;
    self = (workers){
        .team = {rank, size, sum, gather, nullptr}, .cores = own_cores(cores_each), .meet = meet, .part = part};
    return &self;
}
