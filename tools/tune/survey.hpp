// Times every algorithm on a list of cases, as one rank of a job.
#pragma once

#include <map>
#include <string>

#include "bench/rankfold_backend.hpp"
#include "tune/referee.hpp"
#include "tune/row.hpp"

namespace rf::tune {

// Every rank calls every function. They throw rf::Error.
class Survey {
 public:
  // Joins the job that `rankfold run` started.
  Survey();
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  [[nodiscard]] int rank() const { return world_.rank(); }
  [[nodiscard]] const algorithms::Topology& topology() const { return topology_; }

  [[nodiscard]] Row measure(bench::Case subject, double seconds);

 private:
  // Takes ownership of comm.
  explicit Survey(rf_comm* comm);

  // It may allow the rotated orders, so that they can be timed on floats too.
  class RelaxedBackend : public bench::RankfoldBackend {
   public:
    using RankfoldBackend::RankfoldBackend;
    [[nodiscard]] bool folds_canonically() const override { return false; }
  };

  [[nodiscard]] bench::Backend& backend_forcing(const algorithms::Entry& entry, bool relaxed);

  bench::RankfoldBackend world_;
  Placement placement_;
  algorithms::Topology topology_;
  Referee referee_;
  // By algorithm, and whether it is relaxed.
  std::map<std::pair<std::string, bool>, RelaxedBackend> forcing_;
};

}  // namespace rf::tune
