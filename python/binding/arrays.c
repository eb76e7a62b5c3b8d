/* Arrays in both directions, through the buffer protocol, so that the build needs no NumPy. */
#include "binding.h"

static const Py_buffer *borrow_buffer(sto_py_loans *loans, PyObject *array, int flags) {
    static const Py_buffer nothing = {.itemsize = 1};
    if (loans->failed || array == Py_None) return &nothing;
    loans->failed = PyObject_GetBuffer(array, &loans->buffers[loans->count], flags) < 0;
    return loans->failed ? &nothing : &loans->buffers[loans->count++];
}

void *sto_py_borrow(sto_py_loans *loans, PyObject *array) { return borrow_buffer(loans, array, PyBUF_SIMPLE)->buf; }

static sto_index_type index_type(const Py_buffer *buffer) { return buffer->itemsize == 4 ? STO_INT32 : STO_INT64; }

sto_matrix sto_py_borrow_matrix(sto_py_loans *loans, PyObject *matrix) {
    long long rows, columns;
    PyObject *values_array, *indices_array, *starts_array;
    loans->failed = loans->failed ||
                    !PyArg_ParseTuple(matrix, "LLOOO", &rows, &columns, &values_array, &indices_array, &starts_array);
    if (loans->failed) return (sto_matrix){};
    const Py_buffer *values = borrow_buffer(loans, values_array, PyBUF_STRIDES);
    const Py_buffer *indices = borrow_buffer(loans, indices_array, PyBUF_SIMPLE);
    const Py_buffer *starts = borrow_buffer(loans, starts_array, PyBUF_SIMPLE);
    return (sto_matrix){.rows = rows,
                        .columns = columns,
                        .type = values->itemsize == 4 ? STO_FLOAT32 : STO_FLOAT64,
                        .values = values->buf,
                        .stride = values->ndim == 2 && rows > 1 ? values->strides[0] / values->itemsize : 0,
                        .row_starts = starts->buf,
                        .indices = indices->buf,
                        .entries = indices->len / indices->itemsize,
                        .start_type = index_type(starts),
                        .index_type = index_type(indices)};
}

sto_data sto_py_borrow_data(sto_py_loans *loans, PyObject *data) {
    PyObject *x, *y, *weights, *offsets;
    loans->failed = loans->failed || !PyArg_ParseTuple(data, "OOOO", &x, &y, &weights, &offsets);
    if (loans->failed) return (sto_data){};
    const Py_buffer *targets = borrow_buffer(loans, y, PyBUF_ND);
    sto_data borrowed = {.y = targets->buf, .targets = targets->ndim == 2 ? targets->shape[1] : 1};
    borrowed.x = sto_py_borrow_matrix(loans, x);
    borrowed.weights = sto_py_borrow(loans, weights);
    borrowed.offsets = sto_py_borrow(loans, offsets);
    return borrowed;
}

void sto_py_repay(sto_py_loans *loans) {
    while (loans->count > 0) PyBuffer_Release(&loans->buffers[--loans->count]);
}

typedef struct view {
    PyObject ob_base;
    PyObject *owner;
    void *memory;
    Py_ssize_t size;
} view;

static PyTypeObject *view_type;

static int view_get_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    return PyBuffer_FillInfo(buffer, self, ((view *)self)->memory, ((view *)self)->size, 0, flags);
}

static void view_free(PyObject *self) {
    Py_DECREF(((view *)self)->owner);
    PyObject_Free(self);
    Py_DECREF(view_type);
}

bool sto_py_prepare_views() {
    static PyType_Slot slots[] = {{Py_bf_getbuffer, view_get_buffer}, {Py_tp_dealloc, view_free}, {0, nullptr}};
    static PyType_Spec spec = {"stochopt._core.View", sizeof(view), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    view_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return view_type != nullptr;
}

PyObject *sto_py_view(PyObject *owner, const void *memory, int64_t size) {
    if (!memory) Py_RETURN_NONE;
    if (!owner) return PyByteArray_FromStringAndSize(memory, size);
    view *fresh = PyObject_New(view, view_type);
    if (!fresh) return nullptr;
    fresh->owner = Py_NewRef(owner);
    fresh->memory = (void *)memory;
    fresh->size = size;
    return (PyObject *)fresh;
}

static int64_t index_size(sto_index_type type) { return type == STO_INT32 ? 4 : 8; }

PyObject *sto_py_view_data(PyObject *owner, const sto_data *data) {
    const sto_matrix *x = &data->x;
    const int64_t stride = x->stride ? x->stride : x->columns, item_size = x->type == STO_FLOAT32 ? 4 : 8;
    const int64_t values = x->row_starts ? x->entries : (x->rows - 1) * stride + x->columns;
    const int64_t row_bytes = x->rows * (int64_t)sizeof(double);
    return Py_BuildValue(
        "LLL(NL)(NL)(NL)NNN", x->rows, x->columns, stride, sto_py_view(owner, x->values, values * item_size), item_size,
        sto_py_view(owner, x->indices, x->entries * index_size(x->index_type)), index_size(x->index_type),
        sto_py_view(owner, x->row_starts, (x->rows + 1) * index_size(x->start_type)), index_size(x->start_type),
        sto_py_view(owner, data->y, row_bytes * (data->targets ? data->targets : 1)),
        sto_py_view(owner, data->weights, row_bytes), sto_py_view(owner, data->offsets, row_bytes));
}
