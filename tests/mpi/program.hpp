// An MPI program of many scenarios. Its arguments name those to run.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

namespace rf::test {

// Defines and registers a scenario.
#define SCENARIO(name)                                      \
  void name();                                              \
  const bool is_##name##_added = add_scenario(#name, name); \
  void name()

// Ends the job unless the condition holds.
#define EXPECT(...) ((__VA_ARGS__) ? void() : fail(__FILE__, __LINE__, #__VA_ARGS__))

bool add_scenario(const char* name, void (*run)());
[[noreturn]] void fail(const char* file, int line, const std::string& what);

int rank_in(MPI_Comm comm = MPI_COMM_WORLD);
int size_of(MPI_Comm comm = MPI_COMM_WORLD);

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int below(size_t limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int cases) { return below(cases) == 0; }
  template <typename Item>
  const Item& pick(const std::vector<Item>& items) {
    return items[below(items.size())];
  }
  // The numbers below count, in any order.
  std::vector<int> shuffled(int count) {
    std::vector<int> numbers;
    for (int number = 0; number < count; ++number) {
      numbers.insert(numbers.begin() + below(number + 1), number);
    }
    return numbers;
  }

 private:
  std::mt19937_64 engine_;
};

// A collective. Makes random calls through MPI_ and through PMPI_, and compares them.
void compare_random_calls(MPI_Comm comm, int seed, int calls);

}  // namespace rf::test
