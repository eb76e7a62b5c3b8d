/* Usage: fuzzer TARGET CPU_SECONDS CORPUS_FOLDER [libFuzzer's options]. A file in place of the folder is run once. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

#include "fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const unsigned char *input, size_t size);

static const fuzz_target *target;
static double cpu_seconds;

/* libFuzzer's own limit goes by the wall clock, which a busy machine would trip. */
static const struct itimerval CPU_FOR_ONE_INPUT = {.it_value.tv_sec = 10};

static void give_up(int) { abort(); }

static void write_seeds(const char *folder) {
    sto_packer seed = {};
    for (int number = 0; target->seed(number, &seed); number++, seed.size = 0) {
        char path[4096];
        snprintf(path, sizeof path, "%s/seed-%d", folder, number);
        FILE *file = fopen(path, "wb");
        if (!file) break;
        fwrite(seed.bytes, 1, seed.size, file);
        fclose(file);
    }
    free(seed.bytes);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    char **words = *arguments;
    for (int i = 0; *count > 3 && fuzz_targets[i]; i++) {
        if (strcmp(fuzz_targets[i]->name, words[1]) == 0) target = fuzz_targets[i];
    }
    if (!target) {
        fprintf(stderr, "Usage: %s TARGET CPU_SECONDS CORPUS_FOLDER [OPTION...]\n", words[0]);
        exit(2);
    }
    cpu_seconds = strtod(words[2], nullptr);
    write_seeds(words[3]);
    signal(SIGPROF, give_up);
    words[2] = words[0];
    *arguments += 2;
    *count -= 2;
    return 0;
}

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t size) {
    if ((double)clock() > cpu_seconds * CLOCKS_PER_SEC) raise(SIGUSR1); /* asks libFuzzer to finish */
    setitimer(ITIMER_PROF, &CPU_FOR_ONE_INPUT, nullptr);
    target->run(input, size);
    return 0;
}
