/* Loads a model, and describes it in tuples. */
#include "native.h"

static const char capsule_name[] = "mln.Model";

int to_model(PyObject* capsule, void* model) {
    return (*(mln_model**)model = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static void free_model(PyObject* capsule) {
    mln_model_free(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject* load(PyObject* Py_UNUSED(module), PyObject* arguments) {
    const char* path;
    mln_model_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "yz", &path, &options.cpu)) return NULL;
    mln_model* model = NULL;
    int status;
    WITHOUT_GIL(status = mln_model_load(path, &options, &model));
    if (status != MLN_OK) return raise_status(status);
    PyObject* const capsule = PyCapsule_New(model, capsule_name, free_model);
    if (!capsule) mln_model_free(model);
    return capsule;
}

static PyObject* check_weights(PyObject* Py_UNUSED(module), PyObject* capsule) {
    mln_model* model;
    if (!to_model(capsule, &model)) return NULL;
    int status;
    WITHOUT_GIL(status = mln_model_check_weights(model));
    return none_or_raise(status);
}

/* Has item(owner, index) for each index. */
static PyObject* tuple_of(size_t count, PyObject* (*item)(const void*, size_t), const void* owner) {
    PyObject* tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t index = 0; tuple && index < count; ++index) {
        PyObject* const made = item(owner, index);
        if (!made || PyTuple_SetItem(tuple, (Py_ssize_t)index, made) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject* extent_at(const void* owner, size_t axis) {
    const mln_port_info* const port = owner;
    return port->shape[axis] == MLN_OPEN_EXTENT ? PyUnicode_FromString(port->extents[axis])
                                                : PyLong_FromLongLong(port->shape[axis]);
}

static PyObject* scale_at(const void* scales, size_t index) {
    return PyFloat_FromDouble(((const double*)scales)[index]);
}

static PyObject* integer_at(const void* integers, size_t index) {
    return PyLong_FromLongLong(((const int64_t*)integers)[index]);
}

static PyObject* text_at(const void* texts, size_t index) {
    return PyUnicode_FromString(((const char* const*)texts)[index]);
}

static PyObject* port_at(const void* ports, size_t index) {
    const mln_port_info* const port = ((const mln_port_info* const*)ports)[index];
    return Py_BuildValue("ssNNNL", port->name, mln_dtype_name(port->dtype), tuple_of(port->rank, extent_at, port),
                         tuple_of(port->scale_count, scale_at, port->scales),
                         tuple_of(port->scale_count, integer_at, port->zero_points), (long long)port->scale_axis);
}

static PyObject* graph_at(const void* graphs, size_t index) {
    const mln_graph_info* const graph = ((const mln_graph_info* const*)graphs)[index];
    return Py_BuildValue("ssNN", graph->name, graph->logical_name, tuple_of(graph->input_count, port_at, graph->inputs),
                         tuple_of(graph->output_count, port_at, graph->outputs));
}

static PyObject* dimension_at(const void* dimensions, size_t index) {
    const mln_dimension_info* const dimension = ((const mln_dimension_info* const*)dimensions)[index];
    return Py_BuildValue("sLLL", dimension->name, (long long)dimension->min, (long long)dimension->max,
                         (long long)dimension->multiple_of);
}

static PyObject* asset_name_at(const void* assets, size_t index) {
    return PyUnicode_FromString(((const mln_asset_info* const*)assets)[index]->name);
}

static PyObject* describe(PyObject* Py_UNUSED(module), PyObject* capsule) {
    mln_model* model;
    if (!to_model(capsule, &model)) return NULL;
    const mln_model_info* info;
    const int status = mln_model_describe(model, &info);
    if (status != MLN_OK) return raise_status(status);
    return Py_BuildValue("ssiNNNN", info->name, info->cpu, (int)info->entry,
                         tuple_of(info->dimension_count, dimension_at, info->dimensions),
                         tuple_of(info->graph_count, graph_at, info->graphs),
                         tuple_of(info->function_count, text_at, info->functions),
                         tuple_of(info->asset_count, asset_name_at, info->assets));
}

static PyObject* find_graph(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_model* model;
    const char* name;
    if (!PyArg_ParseTuple(arguments, "O&z", to_model, &model, &name)) return NULL;
    const mln_graph_info* graph;
    const int status = mln_model_find_graph(model, name, &graph);
    return status == MLN_OK ? PyUnicode_FromString(graph->name) : raise_status(status);
}

static PyObject* read_asset(PyObject* Py_UNUSED(module), PyObject* arguments) {
    mln_model* model;
    const char* name;
    if (!PyArg_ParseTuple(arguments, "O&s", to_model, &model, &name)) return NULL;
    const mln_asset_info* asset;
    const int status = mln_model_find_asset(model, name, &asset);
    return status == MLN_OK ? PyBytes_FromStringAndSize(asset->data, (Py_ssize_t)asset->size) : raise_status(status);
}

PyMethodDef model_functions[] = {
    {"load", load, METH_VARARGS, NULL},
    {"check_weights", check_weights, METH_O, NULL},
    {"describe", describe, METH_O, NULL},
    {"find_graph", find_graph, METH_VARARGS, NULL},
    {"read_asset", read_asset, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
