"""The native C++ rules of Bazel 7 and 8. On Bazel 9 a generated file that loads rules_cc replaces this."""

def _library(**attributes):
    native.cc_library(**attributes)

def _toolchain(**attributes):
    native.cc_toolchain(**attributes)

cc = struct(common = cc_common, Info = CcInfo, library = _library, toolchain = _toolchain)
