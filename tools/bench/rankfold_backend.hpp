// rankfold as a back end, through its public C API.
#pragma once

#include <rankfold/rankfold.h>

#include <memory>
#include <vector>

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
  void run_together(std::span<const Call> calls, Mode mode) override;
  [[nodiscard]] std::shared_ptr<std::byte> allocate_shared(size_t bytes) override;

 private:
  // Here a send_recv is one call of rf_send_recv. options may be null.
  [[nodiscard]] rf_status start(const Call& call, const rf_call_options* options);
  [[nodiscard]] rf_status start_uneven(const Call& call, const rf_call_options* options);
  [[nodiscard]] const rf_call_options* options_for(const Call& call) const {
    return call.op == RF_PREMUL_SUM ? &premul_options_ : nullptr;
  }

  std::unique_ptr<rf_comm, decltype(&rf_comm_destroy)> comm_;
  int32_t premul_factor_;
  rf_call_options premul_options_{};
  std::vector<rf_rank_pair> ring_;
  std::vector<size_t> counts_;
  std::vector<rf_dtype> dtypes_;
  std::vector<rf_request*> requests_;
};

}  // namespace rf::bench
