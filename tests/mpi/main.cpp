#include <cstdio>
#include <cstdlib>
#include <map>

#include "program.hpp"

namespace rf::test {
namespace {

std::map<std::string, void (*)()>& scenarios() {
  static std::map<std::string, void (*)()> all;
  return all;
}

}  // namespace

bool add_scenario(const char* name, void (*run)()) { return scenarios().emplace(name, run).second; }

void fail(const char* file, int line, const std::string& what) {
  std::fprintf(stderr, "%s:%d: rank %d expected: %s\n", file, line, rank_in(), what.c_str());
  std::_Exit(EXIT_FAILURE);
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

}  // namespace rf::test

int main(int argc, char** argv) {
  const std::vector<std::string> names(argv + 1, argv + argc);
  const int wanted =
      std::ranges::count(names, "threads") != 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int level = 0;
  MPI_Init_thread(&argc, &argv, wanted, &level);
  if (level < wanted) return EXIT_FAILURE;
  for (const std::string& name : names) rf::test::scenarios().at(name)();
  return MPI_Finalize() == MPI_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}
