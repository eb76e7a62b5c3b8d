#include "support/check.h"

#include <dlfcn.h>
#include <stdio.h>

/* Without this, a test of an instruction set that the processor lacks would repeat a lesser one, and pass. */
__attribute__((constructor)) static void skip_missing_instruction_set(void) {
    const char *wanted = getenv("STOCHOPT_ISA");
    if (wanted && strcmp(wanted, sto_instruction_set()) != 0) exit(SKIPPED);
}

sto_settings *settings_of(const char *words) {
    sto_settings *settings;
    assert_ok(sto_settings_new(&settings, &error));
    char name[64], value[256];
    for (int used; sscanf(words, " %63[^=]=%255s%n", name, value, &used) == 2; words += used) {
        assert_ok(sto_settings_set(settings, name, value, &error));
    }
    require(words[strspn(words, " ")] == '\0', "'%s' is not name=value", words);
    return settings;
}

const char *test_data(const char *name) {
    static char path[4096];
    const char *folder = getenv("STOCHOPT_TEST_DATA");
    if (!folder) skip();
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

thread_local volatile int64_t allocations_made;

static void on_allocation(const volatile void *, size_t size) { allocations_made += size > 0; }
static void on_release(const volatile void *) {}

void count_allocations() {
    int (*install)(void (*)(const volatile void *, size_t), void (*)(const volatile void *)) =
        dlsym(RTLD_DEFAULT, "__sanitizer_install_malloc_and_free_hooks");
    if (!install || !install(on_allocation, on_release)) skip();
}
