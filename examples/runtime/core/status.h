#pragma once

#include <stdexcept>
#include <string>

namespace yardrt {

enum class Status { kInvalidArgument, kOutOfMemory, kUnavailable, kInternal };

// Thrown by the core and the kernels. The C API turns it into a status code.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

}  // namespace yardrt
