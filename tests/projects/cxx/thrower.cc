#include <pthread.h>

#include <stdexcept>

#include "libraries.h"

void Throw() { throw std::runtime_error("from the library"); }
void ExitThread() { pthread_exit(nullptr); }
std::error_code NotFound() { return std::make_error_code(std::errc::no_such_file_or_directory); }
void CountDown(std::latch &latch) { latch.count_down(); }
void Write(std::ostream &out) { out << 1234.5; }
