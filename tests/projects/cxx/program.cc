#include <pthread.h>

#include <iostream>
#include <thread>

struct Reporter {
  ~Reporter() { std::cout << "unwound"; }
};

int main() {
  std::thread([] {
    Reporter reporter;
    pthread_exit(nullptr);
  }).join();
}
