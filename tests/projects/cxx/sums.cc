#ifdef _OPENMP
#include <omp.h>
#endif

// Returns the sum of 1 to 1000, and how many threads took part.
long Sum(int *threads) {
  long sum = 0;
  *threads = 1;
#ifdef _OPENMP
#pragma omp parallel for reduction(+ : sum) num_threads(3)
#endif
  for (int number = 1; number <= 1000; ++number) {
    sum += number;
#ifdef _OPENMP
    if (number == 1) *threads = omp_get_num_threads();
#endif
  }
  return sum;
}
