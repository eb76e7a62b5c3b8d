/* SciPy's BLAS and LAPACK, so that the wheel carries none of its own. */
#include "binding.h"

#include <dlfcn.h>
#include <pthread.h>

static sto_blas blas;

const sto_blas *sto_py_blas() { return &blas; }

/* The thread count is one for the whole process, so overlapping holds share it. */
static struct {
    pthread_mutex_t lock;
    int holders, saved;
    int (*get)(void);
    void (*set)(int);
    int *count;          /* in SciPy's own OpenBLAS, where the count is kept; or null */
    int (*set_own)(int); /* MKL's count for one thread, which overrides it unless 0; or null */
} threads = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock() { pthread_mutex_lock(&threads.lock); }

static void unlock() { pthread_mutex_unlock(&threads.lock); }

/* After a fork, OpenBLAS's call would first start its threads again, and they would spin for longer than a small fit.
 */
static void set_count(int count) {
    if (threads.count) *threads.count = count;
    if (threads.get() != count) threads.set(count);
}

static void suspend_own_count(bool suspend) {
    static thread_local int depth, saved;
    if (suspend && depth++ == 0) saved = threads.set_own(0);
    if (!suspend && --depth == 0) threads.set_own(saved);
}

static void hold_one_thread(bool hold) {
    if (hold && threads.set_own) suspend_own_count(true);
    lock();
    threads.holders += hold ? 1 : -1;
    if (hold && threads.saved == 0) {
        threads.saved = threads.get();
        set_count(1);
    } else if (threads.holders == 0) {
        set_count(threads.saved);
        threads.saved = 0;
    }
    unlock();
    if (!hold && threads.set_own) suspend_own_count(false);
}

/* The holders' threads do not exist in a child. Its next fit restores the saved count. */
static void forget_holders() {
    threads.holders = 0;
    unlock();
}

/* A lookup in the module that holds `routine` also searches the BLAS that it was linked with, and no other. */
static void find_thread_control(void *routine) {
    static const char *const names[][2] = {{"scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"},
                                           {"flexiblas_get_num_threads", "flexiblas_set_num_threads"},
                                           {"openblas_get_num_threads", "openblas_set_num_threads"},
                                           {"MKL_Get_Max_Threads", "MKL_Set_Num_Threads"}};
    Dl_info place;
    void *library = dladdr(routine, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    for (size_t i = 0; library && !blas.hold_one_thread && i < sizeof names / sizeof *names; i++) {
        threads.get = dlsym(library, names[i][0]);
        threads.set = dlsym(library, names[i][1]);
        if (threads.get && threads.set) blas.hold_one_thread = hold_one_thread;
    }
    if (!blas.hold_one_thread) return;
    if (dlsym(library, names[0][0])) threads.count = dlsym(library, "blas_cpu_number");
    threads.set_own = dlsym(library, "MKL_Set_Num_Threads_Local");
    pthread_atfork(lock, unlock, forget_holders);
}

/* A capsule's name is its routine's signature, which shows the width of the sizes. */
static void *open_capsule(PyObject *capsule) {
    const char *signature = PyCapsule_GetName(capsule);
    if (signature && strstr(signature, " int *")) return PyCapsule_GetPointer(capsule, signature);
    return PyErr_Format(PyExc_ImportError, "stochopt needs a SciPy whose BLAS takes 32-bit sizes");
}

static void *find_routine(const char *module_name, const char *name) {
    PyObject *module = PyErr_Occurred() ? nullptr : PyImport_ImportModule(module_name);
    PyObject *capsules = module ? PyObject_GetAttrString(module, "__pyx_capi__") : nullptr;
    PyObject *capsule = capsules ? PyMapping_GetItemString(capsules, name) : nullptr;
    void *routine = capsule ? open_capsule(capsule) : nullptr;
    Py_XDECREF(capsule);
    Py_XDECREF(capsules);
    Py_XDECREF(module);
    return routine;
}

bool sto_py_prepare_blas() {
    static_assert(sizeof blas == 5 * sizeof(void *), "every routine of sto_blas must be found here");
    blas.ssyrk = find_routine("scipy.linalg.cython_blas", "ssyrk");
    blas.dsyrk = find_routine("scipy.linalg.cython_blas", "dsyrk");
    blas.dtrsv = find_routine("scipy.linalg.cython_blas", "dtrsv");
    blas.dpotrf = find_routine("scipy.linalg.cython_lapack", "dpotrf");
    if (PyErr_Occurred()) return false;
    find_thread_control(blas.dsyrk);
    return true;
}
