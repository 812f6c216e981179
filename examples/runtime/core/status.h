#pragma once

#include <stdexcept>
#include <string>

#include "core/export.h"

namespace yardrt {

enum class Status { kInvalidArgument, kOutOfMemory, kUnavailable, kInternal };

// Thrown in libyardrt_core.so. The C API, in the extension, catches it and returns a status code.
class YARDRT_EXPORT Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

}  // namespace yardrt
