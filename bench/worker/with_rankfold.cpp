#include "bench/rankfold_backend.hpp"
#include "worker.hpp"

namespace rf::bench {

std::unique_ptr<Backend> make_backend() {
  const rf_comm_options* const defaults = nullptr;
  return std::make_unique<RankfoldBackend>(defaults);
}

}  // namespace rf::bench
