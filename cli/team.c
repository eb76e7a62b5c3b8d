#include "team.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "options.h"

static workers *all;

void join_team() {
    all = find_workers();
    if (!leads() && !freopen("/dev/null", "w", stdout)) fail(EXIT_FAILURE, "cannot open /dev/null");
}

const workers *team() { return all; }

bool leads() { return !all || all->team.rank == 0; }

void enlist(const command *chosen, const arguments *given) {
    if (!all) return;
    if (strcmp(chosen->name, "train") != 0)
        fail(EXIT_USAGE, "several workers can only train; run 'stochopt %s' by itself", chosen->name);
    if (given->trace || given->plot)
        fail(EXIT_USAGE, "--trace and --plot repeat the fit in one process, so several workers cannot take them");
    sto_settings_set_team(given->settings, &all->team);
    if (threads_of(given) == 0) MUST(sto_settings_set_number(given->settings, "threads", (double)all->cores, &error));
}

static void meet(news what, int exit_status) {
    const verdict found = all ? all->meet(what, exit_status) : (verdict){.own = true};
    if (found.own || found.what == ALL_WELL) return;
    quit(found.exit_status);
}

void claim_failure(news what, int exit_status) {
    static bool claimed;
    if (!claimed) meet(what, exit_status);
    claimed = true;
}

void check_on_team() { meet(ALL_WELL, EXIT_SUCCESS); }

void leave_team(int exit_status) {
    if (all) all->part(exit_status);
}

static void insist(int result) {
    if (result != 0) fail(EXIT_FAILURE, "the workers could not communicate");
}

int64_t team_total(int64_t own) {
    double total = (double)own;
    if (all) insist(all->team.sum(&total, 1, all->team.user));
    return (int64_t)total;
}

void *gather_bytes(const void *own, int64_t *size) {
    const sto_team *team = &all->team;
    double *each = allocate(team->size, sizeof *each);
    int64_t *sizes = allocate(team->size, sizeof *sizes);
    each[team->rank] = (double)*size;
    check_on_team();
    insist(team->sum(each, team->size, team->user));
    *size = 0;
    for (int64_t rank = 0; rank < team->size; rank++) *size += sizes[rank] = (int64_t)each[rank];
    void *bytes = allocate(*size, 1);
    insist(team->gather(own, sizes, bytes, team->user));
    free(each);
    free(sizes);
    return bytes;
}

sto_model *load_for_all(const char *path, bool optional) {
    sto_model *model = nullptr;
    if (leads() && !(optional && access(path, F_OK) != 0)) MUST(sto_model_load(path, &model, &error));
    if (!all) return model;
    void *own = nullptr;
    size_t length = 0;
    if (model) MUST(sto_model_to_bytes(model, &own, &length, &error));
    int64_t size = (int64_t)length;
    void *bytes = gather_bytes(own, &size);
    if (!leads() && size > 0) MUST(sto_model_from_bytes(bytes, (size_t)size, &model, &error));
    free(bytes);
    free(own);
    return model;
}
