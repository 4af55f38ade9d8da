// Heat spreads along a rod that is divided among the ranks. Each step updates the inner cells while
// the cells at the ends travel to the neighbours. Any number of ranks prints the same result.
//
//   rankfold run -n 4 -- ./halo_exchange
#include <cstdio>
#include <cstdlib>
#include <rankfold/rankfold.hpp>
#include <span>
#include <stdexcept>
#include <vector>

namespace {

constexpr int kCells = 240;
constexpr int kSteps = 500;

// rod holds this rank's cells, between copies of the two that border on them.
void step(rankfold::Communicator& comm, std::vector<double>& rod, std::vector<double>& next) {
  const size_t last = rod.size() - 2;
  const auto cell = [&](size_t i) { return std::span(&rod[i], 1); };
  const auto update = [&](size_t i) { next[i] = (rod[i - 1] + 2 * rod[i] + rod[i + 1]) / 4; };
  const int left = comm.rank() > 0 ? comm.rank() - 1 : rankfold::kNoRank;
  const int right = comm.rank() + 1 < comm.size() ? comm.rank() + 1 : rankfold::kNoRank;

  rankfold::Request halos;
  rankfold::Group group;
  comm.send_recv(cell(1), left, cell(last + 1), right);
  comm.send_recv(cell(last), right, cell(0), left);
  group.end({.request = &halos});

  for (size_t i = 2; i < last; ++i) update(i);
  halos.wait();
  update(1);
  update(last);
  rod.swap(next);
}

}  // namespace

int main() try {
  auto comm = rankfold::Communicator::from_env();
  if (comm.size() > kCells) throw std::invalid_argument("there are more ranks than cells");
  const int first = kCells * comm.rank() / comm.size();
  const int end = kCells * (comm.rank() + 1) / comm.size();

  std::vector<double> rod(static_cast<size_t>(end - first) + 2);
  std::vector<double> next = rod;
  const auto at = [&](int i) -> double& { return rod[static_cast<size_t>(i - first) + 1]; };
  for (int i = first; i < end; ++i) at(i) = i >= 110 && i <= 130 ? 100 : 0;
  for (int i = 0; i < kSteps; ++i) step(comm, rod, next);

  rankfold::ValueIndex<double> hottest{at(first), first};
  for (int i = first; i < end; ++i) {
    if (at(i) > hottest.value) hottest = {at(i), i};
  }
  comm.reduce(std::span(&hottest, 1), rankfold::Op::kMaxLoc, 0);
  if (comm.rank() == 0) std::printf("cell %d is hottest, at %.6f\n", hottest.index, hottest.value);
  comm.finalize();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
