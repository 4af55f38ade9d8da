// MPI as a back end, for the cases that the comparison measures. An MPI error ends the job.

#include <mpi.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <exception>
#include <vector>

#include "base/error.hpp"
#include "worker.hpp"

namespace rf::bench {
namespace {

class MpiBackend : public Backend {
 public:
  MpiBackend() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    // Open MPI has its ring only in the form of reduce-scatter that takes a count for each rank.
    if (std::getenv("BENCH_REDUCE_SCATTER_WITH_COUNTS") != nullptr) counts_.resize(size_);
  }
  ~MpiBackend() override {
    // Finalizing would wait for ranks that may be waiting for this one.
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] bool folds_canonically() const override { return false; }

  void progress() override {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }

  void run(const Call& call) override {
    check_supported(call);
    const int count = static_cast<int>(call.count);
    MPI_Datatype type = call.dtype == RF_F32 ? MPI_FLOAT : MPI_BYTE;
    switch (call.collective) {
      case Collective::kAllReduce:
        MPI_Allreduce(call.send, call.recv, count, type, MPI_SUM, MPI_COMM_WORLD);
        break;
      case Collective::kReduce:
        MPI_Reduce(call.send, call.recv, count, type, MPI_SUM, call.root, MPI_COMM_WORLD);
        break;
      case Collective::kReduceScatter:
        reduce_scatter(call, count, type);
        break;
      case Collective::kAllGather:
        MPI_Allgather(call.send, count, type, call.recv, count, type, MPI_COMM_WORLD);
        break;
      case Collective::kBroadcast:
        MPI_Bcast(call.recv, count, type, call.root, MPI_COMM_WORLD);
        break;
      case Collective::kAllToAll:
        MPI_Alltoall(call.send, count, type, call.recv, count, type, MPI_COMM_WORLD);
        break;
      case Collective::kBarrier:
        MPI_Barrier(MPI_COMM_WORLD);
        break;
      case Collective::kSendRecv:
        shift_round_ring(
            rank_, size_, [&](int to) { MPI_Send(call.send, count, type, to, 0, MPI_COMM_WORLD); },
            [&](int from) {
              MPI_Recv(call.recv, count, type, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            });
        break;
      default:
        throw_invalid("the MPI back end has no {}", describe(call.collective).name);
    }
  }

 private:
  static void check_supported(const Call& call) {
    if ((call.dtype != RF_F32 && call.dtype != RF_BYTE) || call.op != RF_SUM) {
      throw_invalid("the MPI back end has only f32, byte and sum");
    }
    if (call.count > INT_MAX) throw_invalid("MPI cannot take a count of {}", call.count);
    if (call.count != 0 &&
        (call.send == call.recv) != (call.collective == Collective::kBroadcast)) {
      throw_invalid("the MPI back end runs broadcast in place, and the rest out of place");
    }
  }

  void reduce_scatter(const Call& call, int count, MPI_Datatype type) {
    if (counts_.empty()) {
      MPI_Reduce_scatter_block(call.send, call.recv, count, type, MPI_SUM, MPI_COMM_WORLD);
    } else {
      std::ranges::fill(counts_, count);
      MPI_Reduce_scatter(call.send, call.recv, counts_.data(), type, MPI_SUM, MPI_COMM_WORLD);
    }
  }

  int rank_ = 0;
  int size_ = 0;
  std::vector<int> counts_;
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<MpiBackend>(); }

}  // namespace rf::bench
