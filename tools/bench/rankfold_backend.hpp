// rankfold as a back end, through its public C API.
#pragma once

#include <rankfold/rankfold.h>

#include <memory>

#include "bench/backend.hpp"

namespace rf::bench {

class RankfoldBackend : public Backend {
 public:
  // Joins the job that `rankfold run` started, or makes a world of one.
  explicit RankfoldBackend(const rf_comm_options* options);
  // Takes ownership of comm.
  explicit RankfoldBackend(rf_comm* comm);

  [[nodiscard]] int rank() const override { return rf_comm_rank(comm_.get()); }
  [[nodiscard]] int size() const override { return rf_comm_size(comm_.get()); }
  [[nodiscard]] bool folds_canonically() const override { return true; }
  void run(const Call& call) override;

 private:
  std::unique_ptr<rf_comm, decltype(&rf_comm_destroy)> comm_;
  int32_t premul_factor_;
  rf_call_options premul_options_{};
};

}  // namespace rf::bench
