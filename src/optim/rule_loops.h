/* The rules over arrays. Included once per element type, as rule_equations.h is. */

/* Scaling, clipping and weight decay. The comparisons let NaN through, so that clipping does not hide it. */
static inline REAL TYPED(prepared)(const sto_rule *rule, REAL x, REAL g) {
    const REAL clip = (REAL)rule->clip;
    g *= (REAL)rule->gradient_scale;
    g = clip < g ? clip : g;
    g = -clip > g ? -clip : g;
    return g + (REAL)rule->coupled_decay * x;
}

/* Inlined with constants for `id` and `states`, so that each rule gets a loop with no branch in it. */
STO_INLINE void TYPED(sweep)(const sto_rule *rule, const sto_slice *slice, sto_rule_id id, int states) {
    REAL *x = slice->x, *a = slice->state[0], *b = slice->state[1], *c = slice->state[2];
    const REAL *gradient = slice->gradient;
    const int64_t size = slice->size;
#pragma omp simd
    for (int64_t j = 0; j < size; j++) {
        const REAL g = TYPED(prepared)(rule, x[j], gradient[j]), from = (REAL)rule->shrink * x[j];
        if (id == STO_RULE_SGD) x[j] = TYPED(sto_sgd)(rule, from, g);
        if (id == STO_RULE_MOMENTUM) x[j] = TYPED(sto_momentum)(rule, from, g, a + j);
        if (id == STO_RULE_ADAGRAD) x[j] = TYPED(sto_adagrad)(rule, from, g, a + j);
        if (states == 2) x[j] = TYPED(sto_adam)(rule, from, g, a + j, b + j);
        if (states == 3) x[j] = TYPED(sto_amsgrad)(rule, from, g, a + j, b + j, c + j);
    }
}

static void TYPED(update)(const sto_rule *restrict rule, const sto_slice *slice) {
    if (rule->id == STO_RULE_SGD) TYPED(sweep)(rule, slice, STO_RULE_SGD, 0);
    if (rule->id == STO_RULE_MOMENTUM) TYPED(sweep)(rule, slice, STO_RULE_MOMENTUM, 1);
    if (rule->id == STO_RULE_ADAGRAD) TYPED(sweep)(rule, slice, STO_RULE_ADAGRAD, 1);
    if (rule->states == 2) TYPED(sweep)(rule, slice, STO_RULE_ADAM, 2);
    if (rule->states == 3) TYPED(sweep)(rule, slice, STO_RULE_ADAM, 3);
}

static void TYPED(read_point)(const sto_rule *restrict rule, const sto_slice *slice, double *point, double *metric) {
    const REAL *x = slice->x;
    for (int64_t j = 0; j < slice->size; j++) point[j] = x[j];
    if (!metric) return;
    const REAL *squares = slice->state[rule->states - 1];
    for (int64_t j = 0; j < slice->size; j++) metric[j] = TYPED(sto_metric)(rule, squares[j]);
}

static void TYPED(write_point)(const sto_rule *rule, const sto_slice *slice, const double *point) {
    REAL *x = slice->x, *move = slice->state[0];
    if (rule->tracks_move) {
        for (int64_t j = 0; j < slice->size; j++) move[j] += (REAL)point[j] - x[j];
    }
    for (int64_t j = 0; j < slice->size; j++) x[j] = (REAL)point[j];
}

static double TYPED(sum_squares)(const void *values, int64_t size) {
    const REAL *v = values;
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(32)
    for (int64_t j = 0; j < size; j++) sum += (double)v[j] * v[j];
    return sum;
}
