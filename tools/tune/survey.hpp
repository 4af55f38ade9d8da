// Times every algorithm on a list of cases, as one rank of a job.
#pragma once

#include <map>
#include <string>

#include "bench/fence.hpp"
#include "bench/rankfold_backend.hpp"
#include "tune/row.hpp"

namespace rf::tune {

// Every rank calls every function. They throw rf::Error.
class Survey {
 public:
  // Joins the job that `rankfold run` started.
  Survey();

  [[nodiscard]] int rank() const { return world_.rank(); }
  [[nodiscard]] const algorithms::Topology& topology() const { return topology_; }

  [[nodiscard]] Row measure(bench::Case subject, double seconds);

 private:
  // It allows the rotated orders, so that they can be timed on floats too.
  class RelaxedBackend : public bench::RankfoldBackend {
   public:
    using RankfoldBackend::RankfoldBackend;
    [[nodiscard]] bool folds_canonically() const override { return false; }
  };

  [[nodiscard]] bench::Backend& backend_forcing(const algorithms::Entry& entry);

  bench::RankfoldBackend world_;
  bench::Fence fence_;
  algorithms::Topology topology_;
  std::map<std::string, RelaxedBackend> forcing_;  // By algorithm.
};

}  // namespace rf::tune
