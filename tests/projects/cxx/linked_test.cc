#include <iostream>

#include "libraries.h"

int main() {
  Write(std::cout);
  return NotFound() == std::errc::no_such_file_or_directory ? 0 : 1;
}
