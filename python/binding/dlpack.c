/* PyTorch's tensors through DLPack, a stable C interface, so that the build needs no PyTorch. */
#include "binding.h"

/* The layouts of DLPack 1's DLTensor and DLPackExchangeAPI, as far as they are used here. */
typedef struct description {
    char *data;
    int32_t device_type, device_id, dimensions;
    uint8_t type_code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} description;

typedef struct exchange {
    uint32_t major, minor;
    void *earlier, *allocate, *share, *adopt;
    int (*describe)(void *tensor, description *out);
} exchange;

enum { DEVICE_CPU = 1, TYPE_FLOAT = 2 };

int sto_py_to_exporter(PyObject *tuple, void *exporter) {
    sto_py_exporter *own = exporter;
    PyObject *table;
    if (!PyArg_ParseTuple(tuple, "OOOO", &own->type, &table, &own->to_capsule, &own->held)) return false;
    static const char name[] = "dlpack_exchange_api";
    const exchange *offered = PyCapsule_IsValid(table, name) ? PyCapsule_GetPointer(table, name) : nullptr;
    own->exchange = offered && offered->major == 1 && offered->describe ? offered : nullptr;
    return true;
}

/* The exchange is several times faster than a capsule, but only recent releases of PyTorch have it. */
static bool export_tensor(const sto_py_exporter *exporter, PyObject *tensor, description *out) {
    const exchange *table = exporter->exchange;
    if (table) return PyList_Append(exporter->held, tensor) == 0 && table->describe(tensor, out) == 0;
    PyObject *capsule = PyObject_CallFunctionObjArgs(exporter->to_capsule, tensor, nullptr);
    const bool held = capsule && PyList_Append(exporter->held, capsule) == 0;
    const description *inside = held ? PyCapsule_GetPointer(capsule, "dltensor") : nullptr;
    if (inside) *out = *inside;
    Py_XDECREF(capsule);
    return inside != nullptr;
}

/* Returns the first element of a tensor of floats on the CPU, or else null. */
static void *describe(const sto_py_exporter *exporter, PyObject *tensor, description *out) {
    if (!tensor || !PyObject_TypeCheck(tensor, exporter->type) || !export_tensor(exporter, tensor, out)) return nullptr;
    const bool is_real = out->type_code == TYPE_FLOAT && out->lanes == 1 && (out->bits == 32 || out->bits == 64);
    const bool is_here = out->device_type == DEVICE_CPU && out->data && (out->strides || out->dimensions == 0);
    return is_real && is_here ? out->data + out->byte_offset : nullptr;
}

static int64_t size_of(const description *tensor) {
    int64_t size = 1;
    for (int d = 0; d < tensor->dimensions; d++) size *= tensor->shape[d];
    return size;
}

/* Whether the axes, in some order, fill a run of memory with no gap and no overlap. */
static bool is_dense(const description *tensor) {
    int64_t filled = 1;
    for (int64_t before = 0; before < filled;) {
        before = filled;
        for (int d = tensor->dimensions - 1; d >= 0; d--) {
            if (tensor->shape[d] > 1 && tensor->strides[d] == filled) filled *= tensor->shape[d];
        }
    }
    return filled == size_of(tensor);
}

/* Returns the first element of a tensor that has the type, shape and order of `model`, or else null. */
static void *memory_like(const sto_py_exporter *exporter, PyObject *tensor, const description *model) {
    description own;
    void *memory = describe(exporter, tensor, &own);
    if (!memory || own.bits != model->bits || own.dimensions != model->dimensions) return nullptr;
    for (int d = 0; d < own.dimensions; d++) {
        if (own.shape[d] != model->shape[d] || (own.shape[d] > 1 && own.strides[d] != model->strides[d]))
            return nullptr;
    }
    return memory;
}

bool sto_py_read_in_place(const sto_py_exporter *exporter, PyObject *row, sto_tensor *tensor, double **counter) {
    static const description one_double = {.bits = 64};
    PyObject *group = PyTuple_GetItem(row, 0), *state = PyTuple_GetItem(row, 3);
    PyObject *counter_key = PyTuple_GetItem(group, 1), *keys = PyTuple_GetItem(group, 2);
    if (!PyDict_Check(state) || !sto_py_to_settings(PyTuple_GetItem(group, 0), &tensor->settings)) return false;
    description values;
    tensor->values = describe(exporter, PyTuple_GetItem(row, 1), &values);
    if (!tensor->values || !is_dense(&values)) return false;
    tensor->type = values.bits == 32 ? STO_FLOAT32 : STO_FLOAT64;
    tensor->size = size_of(&values);
    tensor->gradient = memory_like(exporter, PyTuple_GetItem(row, 2), &values);
    if (!tensor->gradient) return false;
    for (Py_ssize_t k = 0; k < PyTuple_Size(keys) && k < STO_MAX_STATES; k++) {
        tensor->state[k] = memory_like(exporter, PyDict_GetItem(state, PyTuple_GetItem(keys, k)), &values);
        if (!tensor->state[k]) return false;
    }
    if (counter_key == Py_None) return true;
    *counter = memory_like(exporter, PyDict_GetItem(state, counter_key), &one_double);
    return *counter != nullptr;
}
