// Fits a line by data-parallel gradient descent, and carries on when a rank dies.
//
//   rankfold run -n 4 -- ./elastic_training
//   rankfold run -n 4 --keep-going -- ./elastic_training 2     # rank 2 is killed at step 20
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <rankfold/rankfold.hpp>
#include <string>

namespace {

constexpr int kSamples = 1200;
constexpr int kSteps = 200;

struct Model {
  int step = 0;
  double slope = 0;
  double intercept = 0;
};

// One step on samples of y = 3x + 1, shared among the ranks there are now.
void train(rankfold::Communicator& comm, Model& model) {
  std::array<double, 2> gradient{};
  for (int sample = comm.rank(); sample < kSamples; sample += comm.size()) {
    const double x = 2.0 * sample / kSamples - 1;
    const double error = model.slope * x + model.intercept - (3 * x + 1);
    gradient[0] += error * x / kSamples;
    gradient[1] += error / kSamples;
  }
  comm.all_reduce(gradient, rankfold::Op::kSum);
  model.slope -= gradient[0];
  model.intercept -= gradient[1];
  ++model.step;
}

// A survivor may have finished the step that failed on the others, so all take rank 0's model.
void recover(rankfold::Communicator& comm, Model& model) {
  comm = comm.shrink();
  comm.broadcast(std::as_writable_bytes(std::span(&model, 1)), 0);
}

}  // namespace

int main(int argc, char** argv) try {
  auto comm = rankfold::Communicator::from_env();
  const bool doomed = argc > 1 && std::stoi(argv[1]) == comm.rank();

  Model model;
  while (model.step < kSteps) {
    if (doomed && model.step == 20) std::raise(SIGKILL);
    try {
      train(comm, model);
    } catch (const rankfold::Error& error) {
      if (error.status() != rankfold::Status::kPeerLost) throw;
      recover(comm, model);
      if (comm.rank() == 0) std::printf("recovered from: %s\n", error.what());
    }
  }
  if (comm.rank() == 0) {
    std::printf("%d ranks: y = %.4f x + %.4f\n", comm.size(), model.slope, model.intercept);
  }
  comm.finalize();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
