/* sto_optimizer, for NumPy and PyTorch. Python owns the parameters and all the state. */
#include "binding.h"

static const char CAPSULE[] = "stochopt.optimizer";

static void free_optimizer(PyObject *capsule) { sto_optimizer_free(PyCapsule_GetPointer(capsule, CAPSULE)); }

/* Takes an address, None, or an array, which the caller keeps alive. */
static int to_memory(PyObject *object, void *memory) {
    if (PyLong_Check(object)) {
        *(void **)memory = PyLong_AsVoidPtr(object);
        return !PyErr_Occurred();
    }
    Py_buffer buffer = {};
    if (object != Py_None && PyObject_GetBuffer(object, &buffer, PyBUF_ANY_CONTIGUOUS) < 0) return false;
    *(void **)memory = buffer.buf;
    PyBuffer_Release(&buffer);
    return true;
}

/* `function` is torch_parallel_for, from PyTorch's stable C interface. It fails only if `body` throws. */
static void run_on_torch_threads(int64_t count, sto_range_fn body, void *context, void *function) {
    int32_t (*const parallel_for)(int64_t begin, int64_t end, int64_t grain, sto_range_fn, void *) = function;
    parallel_for(0, count, 1, body, context);
}

static PyObject *new_optimizer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_settings *settings;
    void *parallel_for;
    if (!PyArg_ParseTuple(arguments, "O&O&", sto_py_to_settings, &settings, to_memory, &parallel_for)) return nullptr;
    sto_optimizer *optimizer;
    sto_error error;
    if (sto_optimizer_new(settings, &optimizer, &error) != STO_OK) return sto_py_raise(&error);
    if (parallel_for) sto_optimizer_set_parallel(optimizer, run_on_torch_threads, parallel_for);
    PyObject *capsule = PyCapsule_New(optimizer, CAPSULE, free_optimizer);
    if (!capsule) sto_optimizer_free(optimizer);
    return capsule;
}

/* `row` is a stochopt._stepper.Row. The count of steps lives in a float64, as PyTorch keeps it. */
static bool read_row(PyObject *row, sto_tensor *tensor, double **counter) {
    int item_size;
    if (!PyArg_ParseTuple(row, "O&O&(iLO&O&O&O&O&)|(O&LL)", sto_py_to_settings, &tensor->settings, to_memory,
                          &tensor->gradient, &item_size, &tensor->size, to_memory, counter, to_memory, &tensor->values,
                          to_memory, &tensor->state[0], to_memory, &tensor->state[1], to_memory, &tensor->state[2],
                          to_memory, &tensor->rows, &tensor->row_count, &tensor->row_size)) {
        return false;
    }
    tensor->type = item_size == sizeof(float) ? STO_FLOAT32 : STO_FLOAT64;
    return true;
}

/* With `to_row`, the items are PyTorch's tensors, and that turns any that cannot be read in place into a Row. */
typedef struct source {
    PyObject *items, *to_row;
    sto_py_exporter exporter;
} source;

static bool read_item(const source *from, PyObject *item, sto_tensor *tensor, double **counter) {
    if (!from->to_row) return read_row(item, tensor, counter);
    if (sto_py_read_in_place(&from->exporter, item, tensor, counter)) return true;
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return false;
    PyErr_Clear();
    PyObject *row = PyObject_CallFunctionObjArgs(from->to_row, item, nullptr);
    const bool read = row && read_row(row, tensor, counter);
    Py_XDECREF(row);
    return read;
}

static PyObject *step_tensors(sto_optimizer *optimizer, const source *from, sto_tensor *tensors, double **counters) {
    const Py_ssize_t count = PyList_Size(from->items);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!read_item(from, PyList_GetItem(from->items, i), &tensors[i], &counters[i])) return nullptr;
        const double steps = counters[i] ? *counters[i] : 1; /* with no counter, any step but the first */
        if (!(steps >= 0 && steps < 0x1p53))
            return PyErr_Format(PyExc_ValueError, "the count of steps is out of range");
        tensors[i].steps = (int64_t)steps;
    }
    sto_step_info info;
    sto_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const sto_status status = sto_optimizer_step(optimizer, tensors, count, &info, &error);
    PyEval_RestoreThread(thread);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (counters[i]) *counters[i] = (double)tensors[i].steps;
    }
    if (status != STO_OK) return sto_py_raise(&error);
    return PyErr_Occurred() ? nullptr : Py_BuildValue("Nd", PyBool_FromLong(info.skipped), info.gradient_norm);
}

static PyObject *step(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    source from = {};
    if (!PyArg_ParseTuple(arguments, "OO!|OO&", &capsule, &PyList_Type, &from.items, &from.to_row, sto_py_to_exporter,
                          &from.exporter)) {
        return nullptr;
    }
    sto_optimizer *optimizer = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!optimizer) return nullptr;
    sto_tensor *tensors = PyMem_Calloc((size_t)PyList_Size(from.items), sizeof *tensors);
    double **counters = PyMem_Calloc((size_t)PyList_Size(from.items), sizeof *counters);
    PyObject *info = tensors && counters ? step_tensors(optimizer, &from, tensors, counters) : PyErr_NoMemory();
    PyMem_Free(counters);
    PyMem_Free(tensors);
    return info;
}

PyMethodDef sto_py_optimizer_methods[] = {
    {"new_optimizer", new_optimizer, METH_VARARGS, nullptr},
    {"step", step, METH_VARARGS, nullptr},
    {},
};
