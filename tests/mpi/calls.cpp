#include "calls.hpp"

#include <type_traits>

namespace rf::test {
namespace {

#if MPI_VERSION >= 4
#define LARGE_COUNT(name) MPI_##name##_c
#else
#define LARGE_COUNT(name) MPI_##name
#endif

#define CALL(name, ...)                                               \
  if constexpr (std::is_same_v<Count, int>) {                         \
    return (by_host ? PMPI_##name : MPI_##name)(__VA_ARGS__, a.comm); \
  } else {                                                            \
    return LARGE_COUNT(name)(__VA_ARGS__, a.comm);                    \
  }

// An empty list gives a null pointer.
template <typename Count, typename Offset>
int call_with(const Arguments& a, bool by_host) {
  const Operand& s = a.send;
  const Operand& r = a.recv;
  const Operand& f = a.folded;
  const std::vector<Count> sends(s.counts.begin(), s.counts.end());
  const std::vector<Count> receives(r.counts.begin(), r.counts.end());
  const std::vector<Count> folds(f.counts.begin(), f.counts.end());
  const std::vector<Offset> from(s.displacements.begin(), s.displacements.end());
  const std::vector<Offset> to(r.displacements.begin(), r.displacements.end());
  switch (a.collective) {
    case kBcast: {
      const Operand& data = rank_in(a.comm) == a.root ? s : r;
      CALL(Bcast, data.buffer, data.count, data.type, a.root)
    }
    case kGather:
      CALL(Gather, s.buffer, s.count, s.type, r.buffer, r.count, r.type, a.root)
    case kGatherv:
      CALL(Gatherv, s.buffer, s.count, s.type, r.buffer, receives.data(), to.data(), r.type, a.root)
    case kScatter:
      CALL(Scatter, s.buffer, s.count, s.type, r.buffer, r.count, r.type, a.root)
    case kScatterv:
      CALL(Scatterv, s.buffer, sends.data(), from.data(), s.type, r.buffer, r.count, r.type, a.root)
    case kAllgather:
      CALL(Allgather, s.buffer, s.count, s.type, r.buffer, r.count, r.type)
    case kAllgatherv:
      CALL(Allgatherv, s.buffer, s.count, s.type, r.buffer, receives.data(), to.data(), r.type)
    case kAlltoall:
      CALL(Alltoall, s.buffer, s.count, s.type, r.buffer, r.count, r.type)
    case kAlltoallv:
      CALL(Alltoallv, s.buffer, sends.data(), from.data(), s.type, r.buffer, receives.data(),
           to.data(), r.type)
    case kAlltoallw:
      CALL(Alltoallw, s.buffer, sends.data(), from.data(), s.types.data(), r.buffer,
           receives.data(), to.data(), r.types.data())
    case kReduce:
      CALL(Reduce, s.buffer, r.buffer, f.count, f.type, a.op, a.root)
    case kAllreduce:
      CALL(Allreduce, s.buffer, r.buffer, f.count, f.type, a.op)
    case kScan:
      CALL(Scan, s.buffer, r.buffer, f.count, f.type, a.op)
    case kExscan:
      CALL(Exscan, s.buffer, r.buffer, f.count, f.type, a.op)
    case kReduceScatterBlock:
      CALL(Reduce_scatter_block, s.buffer, r.buffer, f.count, f.type, a.op)
    case kReduceScatter:
      CALL(Reduce_scatter, s.buffer, r.buffer, folds.data(), f.type, a.op)
    default:
      return (by_host ? PMPI_Barrier : MPI_Barrier)(a.comm);
  }
}

}  // namespace

int call(const Arguments& arguments, Entry entry) {
#if MPI_VERSION >= 4
  if (entry == Entry::kLargeCount) return call_with<MPI_Count, MPI_Aint>(arguments, false);
#endif
  return call_with<int, int>(arguments, entry == Entry::kHost);
}

}  // namespace rf::test
