/* Calls a graph on Python's buffers, and hands its outputs back as buffers. */
#include "native.h"

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <string.h>

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "a buffer's shape serves as an array's");

typedef struct {
    PyObject header;
    mln_array* array;
} Output;

static PyObject* output_type;

static int lend_output(PyObject* self, Py_buffer* view, int flags) {
    const mln_array* const array = ((Output*)self)->array;
    return PyBuffer_FillInfo(view, self, array->data, (Py_ssize_t)array->bytes, false, flags);
}

static void free_output(PyObject* self) {
    mln_array_free(((Output*)self)->array);
    PyObject_Free(self);
    Py_DECREF(output_type);
}

int make_output_type(void) {
    PyType_Slot slots[] = {{Py_bf_getbuffer, lend_output}, {Py_tp_dealloc, free_output}, {0, NULL}};
    PyType_Spec specification = {"mln._native.Output", sizeof(Output), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    output_type = PyType_FromSpec(&specification);
    return output_type ? 0 : -1;
}

/* The pair of the array's shape and its bytes. It takes the array over, even if it fails. */
static PyObject* adopt(mln_array* array) {
    Output* const output = PyObject_New(Output, (PyTypeObject*)output_type);
    if (!output) {
        mln_array_free(array);
        return NULL;
    }
    output->array = array;
    PyObject* shape = PyTuple_New((Py_ssize_t)array->rank);
    for (size_t axis = 0; shape && axis < array->rank; ++axis) {
        PyObject* const extent = PyLong_FromLongLong(array->shape[axis]);
        if (!extent || PyTuple_SetItem(shape, (Py_ssize_t)axis, extent) < 0) Py_CLEAR(shape);
    }
    PyObject* const pair = shape ? PyTuple_Pack(2, shape, output) : NULL;
    Py_XDECREF(shape);
    Py_DECREF((PyObject*)output);
    return pair;
}

static PyObject* adopt_all(mln_array** arrays, Py_ssize_t count) {
    PyObject* pairs = PyList_New(count);
    Py_ssize_t index = 0;
    for (; pairs && index < count; ++index) {
        PyObject* const pair = adopt(arrays[index]);
        if (!pair || PyList_SetItem(pairs, index, pair) < 0) Py_CLEAR(pairs);
    }
    for (; index < count; ++index) mln_array_free(arrays[index]);
    return pairs;
}

enum { NO_DTYPE = -1 };

/* Formats are those of Python's struct module. Every CPU that the runtime is for is little-endian. */
static int32_t dtype_of(const Py_buffer* view) {
    const char* format = view->format ? view->format : "B";
    if (*format == '@' || *format == '=' || *format == '<') ++format;
    if (!format[0] || format[1]) return NO_DTYPE;
    const Py_ssize_t size = view->itemsize;
    if (strchr("efd", *format)) return size == 2 ? MLN_F16 : size == 4 ? MLN_F32 : MLN_F64;
    if (strchr("bhilqn", *format)) return size == 1 ? MLN_I8 : size == 2 ? MLN_I16 : size == 4 ? MLN_I32 : MLN_I64;
    if (strchr("BHILQN", *format)) return size == 1 ? MLN_U8 : size == 2 ? MLN_U16 : size == 4 ? MLN_U32 : MLN_U64;
    return *format == '?' ? MLN_BOOL : NO_DTYPE;
}

/* False, with nothing held or raised, if the runtime cannot read the object where it lies. */
static bool borrow(PyObject* object, Py_buffer* view, mln_array* array) {
    if (!PyObject_CheckBuffer(object)) return false;
    if (PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return false;
    }
    *array = (mln_array){view->buf,          (size_t)view->len, (const int64_t*)view->shape,
                         (size_t)view->ndim, dtype_of(view),    MLN_MEMORY_HOST};
    if (array->dtype != NO_DTYPE && (uintptr_t)view->buf % (size_t)view->itemsize == 0 &&
        PyBuffer_IsContiguous(view, 'C'))
        return true;
    PyBuffer_Release(view);
    return false;
}

static PyObject* run(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_session* session;
    const char* graph;
    PyObject *objects, *bfloats = NULL;
    Py_ssize_t output_count;
    if (!PyArg_ParseTuple(arguments, "O&sO!n|O", to_session, &session, &graph, &PyTuple_Type, &objects, &output_count,
                          &bfloats))
        return NULL;
    const Py_ssize_t count = PyTuple_Size(objects);
    Py_buffer* const views =
        PyMem_Malloc(count * (sizeof(Py_buffer) + sizeof(mln_array)) + output_count * sizeof(mln_array*));
    if (!views) return PyErr_NoMemory();
    mln_array* const inputs = (mln_array*)(views + count);
    mln_array** const outputs = (mln_array**)(inputs + count);

    Py_ssize_t held = 0;
    for (; held < count && borrow(PyTuple_GetItem(objects, held), &views[held], &inputs[held]); ++held)
        if (bfloats && PyTuple_GetItem(bfloats, held) == Py_True) inputs[held].dtype = MLN_BF16;
    PyObject* result;
    if (held < count) {
        result = Py_NewRef(Py_None);
    } else {
        int status;
        WITHOUT_GIL(status = mln_session_run(session, graph, inputs, (size_t)count, outputs, (size_t)output_count));
        result = status == MLN_OK ? adopt_all(outputs, output_count) : raise_status(status);
    }
    while (held > 0) PyBuffer_Release(&views[--held]);
    PyMem_Free(views);
    return result;
}

static PyObject* relabel_bfloat(PyObject* Py_UNUSED(module), PyObject* capsule) {
    DLManagedTensor* const tensor = PyCapsule_GetPointer(capsule, "dltensor");
    if (!tensor) return NULL;
    DLDataType* const type = &tensor->dl_tensor.dtype;
    const bool is_bfloat = type->code == kDLBfloat && type->bits == 16;
    if (is_bfloat) type->code = kDLUInt;
    return PyBool_FromLong(is_bfloat);
}

PyMethodDef array_functions[] = {
    {"run", run, METH_VARARGS, NULL},
    {"relabel_bfloat", relabel_bfloat, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
