#pragma once

#include <span>
#include <string>
#include <vector>

namespace testing {

// A test throws one of these to end early.
struct Failure {
  std::string message;
};
struct NotRun {
  std::string reason;
};

bool Register(const char* name, void (*body)());
bool Near(std::span<const float> actual, const std::vector<float>& expected);

}  // namespace testing

#define TEST(name)                                             \
  void name();                                                 \
  const bool name##Registered = testing::Register(#name, name); \
  void name()

#define CHECK(condition)                                                                  \
  do {                                                                                    \
    if (!(condition)) {                                                                   \
      throw testing::Failure{__FILE__ ":" + std::to_string(__LINE__) + ": " #condition}; \
    }                                                                                     \
  } while (false)
