// MPI as a back end, for the cases that the comparison measures. An MPI error ends the job.

#include <mpi.h>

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
        if (always_gives_counts_) return run_uneven(Collective::kReduceScatterV, call, type);
        MPI_Reduce_scatter_block(call.send, call.recv, count, type, MPI_SUM, MPI_COMM_WORLD);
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
      case Collective::kGather:
        MPI_Gather(call.send, count, type, call.recv, count, type, call.root, MPI_COMM_WORLD);
        break;
      case Collective::kScatter:
        MPI_Scatter(call.send, count, type, call.recv, count, type, call.root, MPI_COMM_WORLD);
        break;
      case Collective::kScan:
        MPI_Scan(call.send, call.recv, count, type, MPI_SUM, MPI_COMM_WORLD);
        break;
      case Collective::kExclusiveScan:
        MPI_Exscan(call.send, call.recv, count, type, MPI_SUM, MPI_COMM_WORLD);
        break;
      default:
        run_uneven(call.collective, call, type);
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

  void run_uneven(Collective collective, const Call& call, MPI_Datatype type) {
    const int count = static_cast<int>(call.count);
    const int unit = collective == Collective::kAllToAllW && type == MPI_FLOAT ? sizeof(float) : 1;
    if (call.count * unit * size_ > INT_MAX) throw_invalid("MPI cannot place blocks of {}", count);
    counts_.assign(size_, count);
    types_.assign(size_, type);
    starts_.resize(size_);
    for (int rank = 0; rank < size_; ++rank) starts_[rank] = rank * count * unit;
    const int* counts = counts_.data();
    const int* starts = starts_.data();
    MPI_Comm world = MPI_COMM_WORLD;
    switch (collective) {
      case Collective::kAllGatherV:
        MPI_Allgatherv(call.send, count, type, call.recv, counts, starts, type, world);
        break;
      case Collective::kGatherV:
        MPI_Gatherv(call.send, count, type, call.recv, counts, starts, type, call.root, world);
        break;
      case Collective::kScatterV:
        MPI_Scatterv(call.send, counts, starts, type, call.recv, count, type, call.root, world);
        break;
      case Collective::kAllToAllV:
        MPI_Alltoallv(call.send, counts, starts, type, call.recv, counts, starts, type, world);
        break;
      case Collective::kAllToAllW:
        MPI_Alltoallw(call.send, counts, starts, types_.data(), call.recv, counts, starts,
                      types_.data(), world);
        break;
      case Collective::kReduceScatterV:
        MPI_Reduce_scatter(call.send, call.recv, counts, type, MPI_SUM, world);
        break;
      default:
        throw_invalid("the MPI back end has no {}", describe(collective).name);
    }
  }

  int rank_ = 0;
  int size_ = 0;
  // Open MPI has its ring only in the form of reduce-scatter that takes a count for each rank.
  bool always_gives_counts_ = std::getenv("BENCH_REDUCE_SCATTER_WITH_COUNTS") != nullptr;
  std::vector<int> counts_;
  std::vector<int> starts_;
  std::vector<MPI_Datatype> types_;
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<MpiBackend>(); }

}  // namespace rf::bench
