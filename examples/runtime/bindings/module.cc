#include <Python.h>

#include <string_view>
#include <type_traits>

#include "c_api/yardrt.h"

namespace {

static_assert(std::is_same_v<Py_ssize_t, int64_t>, "shapes are shared with Python, not copied");

struct TensorObject {
  PyObject base;
  yardrt_tensor* tensor;
};

PyTypeObject* tensor_type;
PyObject* cuda_unavailable_error;

yardrt_tensor*& Unwrap(PyObject* object) { return reinterpret_cast<TensorObject*>(object)->tensor; }

PyObject* ExceptionFor(yardrt_status status) {
  switch (status) {
    case YARDRT_INVALID_ARGUMENT:
      return PyExc_ValueError;
    case YARDRT_OUT_OF_MEMORY:
      return PyExc_MemoryError;
    case YARDRT_UNAVAILABLE:
      return cuda_unavailable_error;
    default:
      return PyExc_RuntimeError;
  }
}

// Runs a call of the C API without the GIL, and wraps its tensor or raises its status.
PyObject* Call(auto produce) {
  yardrt_tensor* tensor = nullptr;
  PyThreadState* thread = PyEval_SaveThread();
  const yardrt_status status = produce(&tensor);
  PyEval_RestoreThread(thread);
  if (status != YARDRT_OK) return PyErr_Format(ExceptionFor(status), "%s", yardrt_last_error());
  PyObject* object = PyType_GenericAlloc(tensor_type, 0);
  if (object == nullptr) {
    yardrt_tensor_free(tensor);
  } else {
    Unwrap(object) = tensor;
  }
  return object;
}

PyObject* CopyBuffer(Py_buffer& view) {
  const std::string_view format = view.format ? view.format : "B";
  if (format != "f" && format != "@f" && format != "=f" && format != "<f") {
    return PyErr_Format(PyExc_TypeError, "expected a float32 buffer, not '%s'", format.data());
  }
  PyObject* object =
      Call([&](auto result) { return yardrt_tensor_create(view.shape, view.ndim, result); });
  if (object != nullptr &&
      PyBuffer_ToContiguous(yardrt_tensor_values(Unwrap(object)), &view, view.len, 'C') < 0) {
    Py_CLEAR(object);
  }
  return object;
}

PyObject* FromBuffer(PyObject*, PyObject* source) {
  Py_buffer view;
  if (PyObject_GetBuffer(source, &view, PyBUF_FULL_RO) < 0) return nullptr;
  PyObject* object = CopyBuffer(view);
  PyBuffer_Release(&view);
  return object;
}

int GetBuffer(PyObject* self, Py_buffer* view, int flags) {
  yardrt_tensor* tensor = Unwrap(self);
  if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && yardrt_tensor_rank(tensor) > 1) {
    view->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, "a tensor is row-major");
    return -1;
  }
  const Py_ssize_t bytes = yardrt_tensor_count(tensor) * sizeof(float);
  if (PyBuffer_FillInfo(view, self, yardrt_tensor_values(tensor), bytes, 0, flags) < 0) return -1;
  if (!(flags & PyBUF_ND)) return 0;
  view->itemsize = sizeof(float);
  view->format = flags & PyBUF_FORMAT ? const_cast<char*>("f") : nullptr;
  view->ndim = yardrt_tensor_rank(tensor);
  view->shape = const_cast<Py_ssize_t*>(yardrt_tensor_shape(tensor));
  view->strides = nullptr;  // Means row-major.
  return 0;
}

void Deallocate(PyObject* self) {
  yardrt_tensor_free(Unwrap(self));
  PyObject_Free(self);
  Py_DECREF(tensor_type);
}

yardrt_device ToDevice(int on_cuda) { return on_cuda ? YARDRT_CUDA : YARDRT_CPU; }

template <auto operation>
PyObject* Binary(PyObject*, PyObject* args) {
  PyObject *a, *b;
  int on_cuda;
  if (!PyArg_ParseTuple(args, "O!O!p", tensor_type, &a, tensor_type, &b, &on_cuda)) return nullptr;
  return Call(
      [&](auto result) { return operation(ToDevice(on_cuda), Unwrap(a), Unwrap(b), result); });
}

PyObject* Softmax(PyObject*, PyObject* args) {
  PyObject* input;
  int on_cuda;
  if (!PyArg_ParseTuple(args, "O!p", tensor_type, &input, &on_cuda)) return nullptr;
  return Call([&](auto result) { return yardrt_softmax(ToDevice(on_cuda), Unwrap(input), result); });
}

PyObject* CudaAvailable(PyObject*, PyObject*) {
  return PyBool_FromLong(yardrt_device_available(YARDRT_CUDA));
}

PyType_Slot tensor_slots[] = {
    {Py_tp_dealloc, reinterpret_cast<void*>(Deallocate)},
    {Py_bf_getbuffer, reinterpret_cast<void*>(GetBuffer)},
    {},
};

PyType_Spec tensor_spec = {"yardrt._core.Tensor", sizeof(TensorObject), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, tensor_slots};

PyMethodDef functions[] = {
    {"from_buffer", FromBuffer, METH_O, nullptr},
    {"add", Binary<yardrt_add>, METH_VARARGS, nullptr},
    {"matmul", Binary<yardrt_matmul>, METH_VARARGS, nullptr},
    {"softmax", Softmax, METH_VARARGS, nullptr},
    {"cuda_available", CudaAvailable, METH_NOARGS, "Whether an NVIDIA GPU is usable."},
    {},
};

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "yardrt._core", nullptr, -1, functions, nullptr, nullptr, nullptr, nullptr,
};

}  // namespace

PyMODINIT_FUNC PyInit__core() {
  tensor_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&tensor_spec));
  if (tensor_type == nullptr) return nullptr;
  cuda_unavailable_error =
      PyErr_NewException("yardrt.CudaUnavailableError", PyExc_RuntimeError, nullptr);
  if (cuda_unavailable_error == nullptr) return nullptr;
  PyObject* module = PyModule_Create(&definition);
  if (module != nullptr &&
      (PyModule_AddType(module, tensor_type) < 0 ||
       PyModule_AddObjectRef(module, "CudaUnavailableError", cuda_unavailable_error) < 0 ||
       PyModule_AddIntConstant(module, "COMPILED_FOR_PYTHON", PY_VERSION_HEX) < 0)) {
    Py_CLEAR(module);
  }
#ifdef Py_GIL_DISABLED
  if (module != nullptr) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
  return module;
}
