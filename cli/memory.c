#include "memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "options.h"
#include "text.h"

/* "max", and a file that is not there, mean no limit. */
static double limit_in(const char *root, const char *group, const char *name) {
    char *path = formatted("%s%s/%s", root, group, name), text[32] = "";
    FILE *file = fopen(path, "r");
    free(path);
    if (!file) return INFINITY;
    if (fgets(text, sizeof text, file)) text[strcspn(text, "\n")] = '\0';
    fclose(file);
    double limit;
    return parse_number(text, &limit) ? limit : INFINITY;
}

/* A group is bound by all those above it. Cuts `group` up. */
static double least_limit(const char *root, char *group, const char *name) {
    double least = limit_in(root, group, name);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        least = fmin(least, limit_in(root, group, name));
    }
    return least;
}

static double cgroup_limit() {
    FILE *groups = fopen("/proc/self/cgroup", "r");
    if (!groups) return INFINITY;
    double least = INFINITY;
    for (char line[4096]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = strstr(line, ":/");
        if (!group) continue;
        if (strncmp(line, "0::", 3) == 0) {
            least = fmin(least, least_limit("/sys/fs/cgroup", group + 1, "memory.max"));
        } else if (strstr(line, ":memory:")) {
            least = fmin(least, least_limit("/sys/fs/cgroup/memory", group + 1, "memory.limit_in_bytes"));
        }
    }
    fclose(groups);
    return least;
}

int64_t memory_limit(const sto_settings *settings) {
    const sto_setting_value given = setting_of(settings, "memory_limit");
    if (given.given) return (int64_t)given.number;
    return (int64_t)fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), cgroup_limit());
}
