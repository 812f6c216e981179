#include <Python.h>
#define TEXT_OF(word) #word
#define TEXT(macro) TEXT_OF(macro)
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native"};
PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  PyModule_AddStringConstant(module, "limited_api", TEXT(LIMITED_API));
  PyModule_AddStringConstant(module, "rules_version", TEXT(RULES_VERSION));
  return module;
}
