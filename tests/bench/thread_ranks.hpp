// Runs a test's ranks as threads, each with a rankfold back end.
#pragma once

#include <gtest/gtest.h>
#include <rankfold/rankfold.h>

#include <functional>
#include <thread>
#include <vector>

#include "bench/rankfold_backend.hpp"

namespace rf::bench {

inline void on_thread_ranks(int ranks, const std::function<void(Backend&)>& body) {
  rf_unique_id id;
  ASSERT_EQ(rf_get_unique_id(nullptr, &id), RF_OK) << rf_last_error();
  const auto run_rank = [&](int rank) {
    rf_comm* comm = nullptr;
    ASSERT_EQ(rf_comm_create(&id, rank, ranks, nullptr, &comm), RF_OK) << rf_last_error();
    RankfoldBackend backend(comm);
    try {
      body(backend);
    } catch (const std::exception& error) {
      ADD_FAILURE() << "rank " << rank << ": " << error.what();
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) threads.emplace_back(run_rank, rank);
}

}  // namespace rf::bench
