#include "testing/testing.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>

namespace testing {
namespace {

struct Test {
  const char* name;
  void (*body)();
};

struct Outcome {
  std::string kind;  // "passed", or the name of a JUnit element.
  std::string message;
};

std::vector<Test>& Tests() {
  static std::vector<Test> tests;
  return tests;
}

Outcome Run(const Test& test) {
  try {
    test.body();
    return {"passed", ""};
  } catch (const NotRun& not_run) {
    return {"skipped", not_run.reason};
  } catch (const Failure& failure) {
    return {"failure", failure.message};
  } catch (const std::exception& error) {
    return {"failure", error.what()};
  }
}

std::string EscapeXml(const std::string& text) {
  std::string escaped;
  for (char c : text) {
    const bool special = c == '&' || c == '<' || c == '"';
    escaped += special ? "&#" + std::to_string(c) + ";" : std::string(1, c);
  }
  return escaped;
}

}  // namespace

bool Register(const char* name, void (*body)()) {
  Tests().push_back({name, body});
  return true;
}

bool Near(std::span<const float> actual, const std::vector<float>& expected) {
  return std::ranges::equal(actual, expected,
                            [](float a, float b) { return std::abs(a - b) <= 1e-4f; });
}

}  // namespace testing

int main() {
  bool failed = false;
  std::string cases;
  for (const auto& test : testing::Tests()) {
    const auto [kind, message] = testing::Run(test);
    std::printf("%s: %s %s\n", test.name, kind.c_str(), message.c_str());
    failed |= kind == "failure";
    cases += std::string("<testcase name=\"") + test.name + "\">";
    if (kind != "passed") cases += "<" + kind + " message=\"" + testing::EscapeXml(message) + "\"/>";
    cases += "</testcase>\n";
  }
  // Bazel knows only passed and failed; this report is how a case is shown as not run.
  if (const char* path = std::getenv("XML_OUTPUT_FILE")) {
    std::FILE* report = std::fopen(path, "w");
    if (report == nullptr) return EXIT_FAILURE;
    std::fprintf(report, "<testsuites><testsuite>\n%s</testsuite></testsuites>\n", cases.c_str());
    std::fclose(report);
  }
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
