/* The fused step against a plain loop, on each instruction set. */
#include "optim/plain.h"

enum { LONGEST = 130, STEPS = 5, MARGIN = 20 };

static const char *const rules[] = {
    "solver=sgd",
    "solver=sgd weight_decay=0.1 gradient_scale=-0.5 clip_value=0.3",
    "solver=momentum schedule=inverse_sqrt",
    "solver=momentum lower=-0.5 upper=0.5",
    "solver=momentum nesterov=true momentum=0.7 schedule=inverse_sqrt",
    "solver=momentum momentum_form=buffer dampening=0.3 schedule=inverse_sqrt weight_decay=0.1",
    "solver=momentum momentum_form=buffer nesterov=true",
    "solver=adagrad",
    "solver=adagrad epsilon=0.1 lower=0 zero_gradient=true",
    "solver=adam",
    "solver=adam beta1=0.5 beta2=0.6 epsilon=0.01 amsgrad=true",
    "solver=adam weight_decay=0.2 decoupled_decay=true",
};

static double get(sto_type type, const void *array, int64_t j) {
    return type == STO_FLOAT32 ? ((const float *)array)[j] : ((const double *)array)[j];
}

static void put(sto_type type, void *array, int64_t j, double value) {
    if (type == STO_FLOAT32) ((float *)array)[j] = (float)value;
    if (type == STO_FLOAT64) ((double *)array)[j] = value;
}

static void expect_step(const sto_settings *s, plain *p, double g, int64_t t) {
    const double step = plain_schedule(s, t), clip = s->given.clip_value ? s->clip_value : INFINITY;
    g = fmin(fmax(g * s->gradient_scale, -clip), clip);
    if (s->decoupled_decay) p->x *= 1 - step * s->weight_decay;
    plain_step(s, p, s->decoupled_decay ? g : g + s->weight_decay * p->x, step, t);
    p->x = plain_clamp(s, 0, p->x);
}

/* The tensor lies `offset` elements into larger arrays, whose other elements must not change. */
static void compare(sto_optimizer *optimizer, sto_type type, int64_t size, int64_t offset) {
    const sto_settings *s = sto_optimizer_settings(optimizer);
    const int64_t room = size + MARGIN, width = type == STO_FLOAT32 ? 4 : 8;
    char *memory = calloc((size_t)(5 * room), (size_t)width), *start = memory + offset * width;
    char *gradient = start + room * width;
    sto_tensor tensor = {.type = type, .size = size, .values = start, .gradient = gradient};
    for (int k = 0; k < STO_MAX_STATES; k++) tensor.state[k] = start + (2 + k) * room * width;
    plain expected[LONGEST];
    for (int64_t j = 0; j < size; j++) put(type, start, j, noise(0, j)), expected[j] = plain_at(get(type, start, j));
    for (int64_t t = 1; t <= STEPS; t++) {
        for (int64_t j = 0; j < size; j++) {
            put(type, gradient, j, noise(t, j));
            expect_step(s, &expected[j], get(type, gradient, j), t);
        }
        assert_ok(sto_optimizer_step(optimizer, &tensor, 1, nullptr, &error));
        for (int64_t j = 0; j < size; j++) {
            assert_near(get(type, start, j), expected[j].x, type == STO_FLOAT32 ? 2e-6 : 1e-13);
            assert_near(get(type, gradient, j), s->zero_gradient ? 0 : noise(t, j), 1e-7);
        }
    }
    for (int64_t j = 0; j < 5 * room; j++) {
        if (j % room < offset || j % room >= offset + size) assert_true(get(type, memory, j) == 0);
    }
    free(memory);
}

TEST(every_rule_matches_a_plain_loop_at_every_length_and_alignment) {
    for (int r = 0; r < COUNT(rules); r++) {
        sto_settings *settings = settings_from("step=0.1", rules[r]);
        sto_optimizer *optimizer;
        assert_ok(sto_optimizer_new(settings, &optimizer, &error));
        for (int64_t size = 0; size <= LONGEST; size++) {
            compare(optimizer, STO_FLOAT32, size, (size + r) % 17);
            compare(optimizer, STO_FLOAT64, size, (size + r) % 9);
        }
        sto_optimizer_free(optimizer);
        sto_settings_free(settings);
    }
}

static float *after_three_steps(const char *words, const int64_t *cuts, int count) {
    const int64_t size = cuts[count];
    float *x = malloc((size_t)size * sizeof *x), *g = malloc((size_t)size * sizeof *g);
    for (int64_t j = 0; j < size; j++) x[j] = (float)noise(0, j), g[j] = (float)noise(1, j);
    sto_tensor tensors[3];
    for (int i = 0; i < count; i++) {
        tensors[i] = (sto_tensor){
            .type = STO_FLOAT32, .size = cuts[i + 1] - cuts[i], .values = x + cuts[i], .gradient = g + cuts[i]};
    }
    sto_settings *settings = settings_of(words);
    sto_optimizer *optimizer;
    assert_ok(sto_optimizer_new(settings, &optimizer, &error));
    for (int t = 0; t < 3; t++) assert_ok(sto_optimizer_step(optimizer, tensors, count, nullptr, &error));
    sto_optimizer_free(optimizer);
    sto_settings_free(settings);
    free(g);
    return x;
}

TEST(slices_and_threads_give_the_same_bits_as_the_whole) {
    enum { SIZE = 200003 };
    float *whole = after_three_steps("weight_decay=0.01", (int64_t[]){0, SIZE}, 1);
    float *sliced = after_three_steps("weight_decay=0.01 threads=3", (int64_t[]){0, 7, 90001, SIZE}, 3);
    assert_memory_equal(whole, sliced, SIZE * sizeof(float));
    assert_true(whole[SIZE - 1] != (float)noise(0, SIZE - 1));
    free(whole);
    free(sliced);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rule_matches_a_plain_loop_at_every_length_and_alignment),
        cmocka_unit_test(slices_and_threads_give_the_same_bits_as_the_whole),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
