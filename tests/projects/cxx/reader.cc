#include "libraries.h"

int Uncaught() { return std::uncaught_exceptions(); }
bool HasCurrentException() { return std::current_exception() != nullptr; }
bool IsTerminateHandler(std::terminate_handler handler) { return std::get_terminate() == handler; }

void Add(std::atomic<Wide> &wide) {
  Wide old = wide.load();
  while (!wide.compare_exchange_weak(old, {old.a + 1, old.b + 1, old.c + 1})) {
  }
}
