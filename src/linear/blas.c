#include "linear/blas.h"

#ifdef STO_LINKED_OPENBLAS
#include <pthread.h>

extern typeof(*((sto_blas *)0)->ssyrk) ssyrk_;
extern typeof(*((sto_blas *)0)->dsyrk) dsyrk_;
extern typeof(*((sto_blas *)0)->dpotrf) dpotrf_;
extern typeof(*((sto_blas *)0)->dtrsv) dtrsv_;
int openblas_get_num_threads();
void openblas_set_num_threads(int threads);

/* OpenBLAS has one thread count for the whole process, so the fits that hold it must be counted in one place. This is
 * the library's only mutable global. */
static void hold_one_thread(bool hold) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int holders, threads_before;
    pthread_mutex_lock(&lock);
    if (hold && holders++ == 0) {
        threads_before = openblas_get_num_threads();
        if (threads_before > 1) openblas_set_num_threads(1);
    }
    if (!hold && --holders == 0 && threads_before > 1) openblas_set_num_threads(threads_before);
    pthread_mutex_unlock(&lock);
}

static const sto_blas *const linked = &(const sto_blas){ssyrk_, dsyrk_, dpotrf_, dtrsv_, hold_one_thread};
#else
static const sto_blas *const linked = nullptr;
#endif

const sto_blas *sto_blas_of(const sto_settings *settings) { return settings->blas ? settings->blas : linked; }
