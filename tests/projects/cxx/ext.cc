// `run(name)` returns what one use of the C++ runtime observes.
#include <Python.h>
#include <pthread.h>
#include <unistd.h>

#include <filesystem>
#include <format>
#include <functional>
#include <iostream>
#include <map>
#include <regex>
#include <sstream>

#include "libraries.h"

long Sum(int *threads);

namespace {

struct OnExit {
  std::function<void()> action;
  ~OnExit() { action(); }
};

std::string Unwind(bool cancel) {
  std::string seen = "skipped";
  std::thread thread([&] {
    OnExit note{[&] { seen = "destructor ran"; }};
    if (!cancel) ExitThread();
    while (true) pause();
  });
  if (cancel) pthread_cancel(thread.native_handle());
  thread.join();
  return seen;
}

const std::map<std::string, std::function<std::string()>> kCases = {
    {"exception",
     []() -> std::string {
       try {
         Throw();
       } catch (const std::runtime_error &error) {
         return error.what();
       }
       return "not thrown";
     }},
    {"pthread_exit", [] { return Unwind(false); }},
    {"pthread_cancel", [] { return Unwind(true); }},
    {"error_code",
     [] { return std::format("{}", NotFound() == std::errc::no_such_file_or_directory); }},
    {"exception state",
     [] {
       int uncaught = -1;
       try {
         OnExit note{[&] { uncaught = Uncaught(); }};
         throw 1;
       } catch (int) {
         return std::format("{} {}", uncaught, HasCurrentException());
       }
     }},
    {"terminate handler",
     [] {
       const std::terminate_handler old = std::set_terminate(abort);
       OnExit restore{[&] { std::set_terminate(old); }};
       return std::format("{}", IsTerminateHandler(abort));
     }},
    {"latch",
     [] {
       std::latch latch(1);
       std::jthread other([&] {
         usleep(100000);
         CountDown(latch);
       });
       latch.wait();
       return std::string("woken");
     }},
    {"streams",
     [] {
       std::ostringstream text;
       std::streambuf *old = std::cout.rdbuf(text.rdbuf());
       Write(std::cout << "x");
       std::cout.rdbuf(old);
       const std::string stem = std::filesystem::path("a/b.c").stem();
       return std::regex_replace(text.str() + stem, std::regex("[a-z]"), "-");
     }},
    {"atomic",
     [] {
       std::atomic<Wide> wide{};
       std::jthread other([&] {
         for (int round = 0; round < 20000; ++round) Add(wide);
       });
       for (int round = 0; round < 20000; ++round) {
         Wide old = wide.load();
         while (!wide.compare_exchange_weak(old, {old.a + 1, old.b + 1, old.c + 1})) {
         }
       }
       other.join();
       return std::to_string(wide.load().c);
     }},
    {"openmp",
     [] {
       int threads;
       const long sum = Sum(&threads);
       return std::format("{} on {}", sum, threads);
     }},
};

PyObject *Run(PyObject *, PyObject *name) {
  return PyUnicode_FromString(kCases.at(PyUnicode_AsUTF8(name))().c_str());
}

// At exit, Python ends a daemon thread with pthread_exit when it asks for the GIL.
PyObject *Spin(PyObject *, PyObject *) {
  OnExit note{[] { std::cerr << "unwound"; }};
  while (true) {
    PyThreadState *state = PyEval_SaveThread();
    usleep(100);
    PyEval_RestoreThread(state);
  }
}

PyMethodDef methods[] = {{"run", Run, METH_O, nullptr}, {"spin", Spin, METH_NOARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ext", nullptr, -1, methods};

}  // namespace

PyMODINIT_FUNC INIT() { return PyModule_Create(&definition); }
