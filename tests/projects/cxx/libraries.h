#include <atomic>
#include <exception>
#include <latch>
#include <ostream>
#include <system_error>
#include <thread>

struct Wide {
  long a, b, c;
};

// thrower.cc
void Throw();
void ExitThread();
std::error_code NotFound();
void CountDown(std::latch &latch);
void Write(std::ostream &out);

// reader.cc
int Uncaught();
bool HasCurrentException();
bool IsTerminateHandler(std::terminate_handler handler);
void Add(std::atomic<Wide> &wide);
