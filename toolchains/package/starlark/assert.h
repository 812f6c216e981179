/* Python.h includes <assert.h> after it has defined its version. This records that version in
   the object's .comment section, where the audit compares it with the wheel's tag. */
#include_next <assert.h>

#if defined(Py_PYTHON_H) && defined(PY_VERSION) && !defined(WHEELYARD_PYTHON_HEADERS) && \
    !defined(__CUDA_ARCH__) && !defined(__ASSEMBLER__)
#if defined(Py_TARGET_ABI3T) || (defined(Py_GIL_DISABLED) && defined(Py_LIMITED_API))
#define WHEELYARD_PYTHON_HEADERS "abi3t"
#elif defined(Py_GIL_DISABLED)
#define WHEELYARD_PYTHON_HEADERS "free-threaded"
#elif defined(Py_LIMITED_API)
#define WHEELYARD_PYTHON_HEADERS "limited"
#else
#define WHEELYARD_PYTHON_HEADERS "full"
#endif
__asm__(".ident \"Python.h " PY_VERSION " " WHEELYARD_PYTHON_HEADERS "\"");
#ifdef WHEELYARD_CPU
__asm__(".ident \"uses Python.h: " __BASE_FILE__ "\"");
#endif
#endif
