/* A short run of every fuzz target: blind changes to its seeds, the same each time, with no need of libFuzzer. */
#include <glob.h>
#include <sys/resource.h>

#include "base/random.h"
#include "fuzz/fuzz.h"
#include "support/check.h"

enum { CHANGES_PER_SEED = 150, MOST_STEPS = 3 };
enum { MOST_MEGABYTES = 1000 }; /* the address sanitizer holds on to several hundred */

static size_t draw(uint64_t *random, size_t bound) {
    *random = sto_random(*random, 1);
    return (size_t)(*random % bound);
}

static void change_text(unsigned char *text, size_t size, uint64_t *random) {
    static const char marks[] = "\0\n\r\t\f \",;:|'#-+.e09\xff";
    const size_t at = draw(random, size), from = draw(random, size);
    if (draw(random, 2)) {
        text[at] = (unsigned char)marks[draw(random, sizeof marks - 1)];
    } else {
        memmove(text + at, text + from, draw(random, size - (at > from ? at : from)) % 24);
    }
}

static void change_word(unsigned char *bytes, size_t size, uint64_t *random) {
    static const uint64_t edges[] = {0, 1, 2, INT32_MAX, 1ULL << 32, INT64_MAX, 1ULL << 63, UINT64_MAX, 0x7ffULL << 52};
    uint64_t *word = (uint64_t *)bytes + draw(random, size / 8);
    *word = draw(random, 2) ? edges[draw(random, sizeof edges / sizeof *edges)] : *word + draw(random, 5) - 2;
}

static bool is_stored(const sto_packer *seed) { return memcmp(seed->bytes, "STOCHOPT", 8) == 0; }

static int run_changed(const fuzz_target *target, const sto_packer *seed, uint64_t *random) {
    unsigned char *input = malloc(seed->size);
    require(input, "out of memory");
    memcpy(input, seed->bytes, seed->size);
    for (size_t steps = 1 + draw(random, MOST_STEPS); steps > 0; steps--)
        (is_stored(seed) ? change_word : change_text)(input, seed->size, random);
    const bool accepted = target->run(input, seed->size);
    free(input);
    return accepted;
}

/* Each word in turn claims a size that passes for a count, but that would take gigabytes. */
static void claim_huge_sizes(const fuzz_target *target, sto_packer *seed) {
    for (int64_t *word = (int64_t *)seed->bytes; word < (int64_t *)(seed->bytes + seed->size); word++) {
        const int64_t original = *word;
        if (original < 0 || original > INT32_MAX) continue;
        *word = INT32_MAX - 2;
        target->run(seed->bytes, seed->size);
        *word = original;
    }
}

static double peak_megabytes() {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    usage.ru_maxrss /= 1024;
#endif
    return (double)usage.ru_maxrss / 1024;
}

/* The files in findings/ each broke the target that their name begins with. */
static void run_findings(const fuzz_target *target) {
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/fuzz/findings/%s-*", TESTS_FOLDER, target->name);
    glob_t found = {};
    glob(pattern, 0, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        unsigned char input[4096];
        FILE *file = fopen(found.gl_pathv[i], "rb");
        require(file, "cannot read %s", found.gl_pathv[i]);
        target->run(input, fread(input, 1, sizeof input, file));
        fclose(file);
    }
    globfree(&found);
}

static void survives(void **state) {
    const fuzz_target *target = *state;
    run_findings(target);
    uint64_t random = 1;
    int runs = 0, accepted = 0;
    sto_packer seed = {};
    for (int number = 0; target->seed(number, &seed); number++, seed.size = 0) {
        require(target->run(seed.bytes, seed.size), "seed %d is refused", number);
        for (int i = 0; i < CHANGES_PER_SEED; i++, runs++) accepted += run_changed(target, &seed, &random);
        if (number % 4 == 0 && is_stored(&seed)) claim_huge_sizes(target, &seed);
    }
    free(seed.bytes);
    assert_true(peak_megabytes() < MOST_MEGABYTES);
    assert_between(accepted, runs / 20, runs - 1); /* or the changes do not reach both outcomes */
}

int main() {
    int failed = 0;
    for (const fuzz_target *const *target = fuzz_targets; *target; target++) {
        const struct CMUnitTest tests[] = {{(*target)->name, survives, nullptr, nullptr, (void *)*target}};
        failed += cmocka_run_group_tests(tests, nullptr, nullptr);
    }
    return failed;
}
