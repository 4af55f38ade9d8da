// Times the fold kernels alone. Rates count the bytes of all inputs.
//
//   warm/TARGET/TYPE/OP/INPUTS/OUTPUTS/BYTES  the same buffers again and again
//   cold/...                                  buffers that are in no cache
//   cold_stream/...                           the same, with streaming stores to the first output
//   peer/...                                  inputs that another core has just written
//
// As in an all-reduce, the first output is a buffer of its own and the others overwrite inputs.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/dtype.hpp"
#include "kernels/float_mode.hpp"
#include "kernels/fold.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::kernels {
namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kPage = 4 * kKiB;
constexpr size_t kBeyondCaches = 512 * kKiB * kKiB;

struct Case {
  std::string target;
  rf_dtype dtype;
  rf_op op;
  size_t inputs;
  size_t outputs;
  size_t size;
  bool stream = false;
};

// Sets of buffers for one case, each buffer starting a page. The data is zero, which stays zero
// however often it is folded over itself; no kernel branches on data.
class Workload {
 public:
  Workload(const Case& shape, size_t min_footprint)
      : shape_(shape),
        kernel_(find_fold_kernel(shape.dtype, shape.op, shape.target)),
        scales_(shape.inputs) {
    const size_t stride = (shape.size + kPage - 1) / kPage * kPage;
    const size_t sets = std::max<size_t>(1, min_footprint / (stride * (shape.inputs + 1)));
    const size_t buffers = sets * (shape.inputs + 1);
    memory_.resize((buffers * stride) + kPage);
    std::byte* first = memory_.data() + (-reinterpret_cast<uintptr_t>(memory_.data()) % kPage);
    // Buffer i of one set is followed in memory by buffer i of the next, as in a long message.
    for (size_t set = 0; set < sets; ++set) {
      for (size_t i = 0; i <= shape.inputs; ++i) {
        buffers_.push_back(first + (((i * sets) + set) * stride));
      }
    }
  }

  void fold_next_set() {
    kernel_({.inputs = &buffers_[next_ + 1],
             .input_count = shape_.inputs,
             .outputs = &buffers_[next_],
             .output_count = shape_.outputs,
             .count = count_,
             .scales = scales_.data(),
             .stream_first_output = shape_.stream});
    next_ += shape_.inputs + 1;
    if (next_ == buffers_.size()) next_ = 0;
  }

  // All but the last, which stands for the folding rank's own. memset may bypass the cache.
  void write_peer_inputs() const {
    for (size_t i = 1; i < shape_.inputs; ++i) {
      std::fill_n(reinterpret_cast<volatile uint64_t*>(buffers_[i]), shape_.size / 8, 0);
    }
  }

 private:
  Case shape_;
  size_t count_ = shape_.size / find_dtype(shape_.dtype)->size;
  FoldKernel kernel_;
  std::vector<Scale> scales_;
  std::vector<std::byte> memory_;
  std::vector<std::byte*> buffers_;
  size_t next_ = 0;
};

void report_rate(benchmark::State& state, const Case& shape) {
  state.SetBytesProcessed(static_cast<int64_t>(state.iterations() * shape.inputs * shape.size));
}

template <size_t Footprint>
void time_local(benchmark::State& state, const Case& shape) {
  Workload workload(shape, Footprint);
  const DefaultFloatMode float_mode;
  for ([[maybe_unused]] auto iteration : state) workload.fold_next_set();
  report_rate(state, shape);
}

void time_after_peer(benchmark::State& state, const Case& shape) {
  if (std::thread::hardware_concurrency() < 2) {
    state.SkipWithError("needs two cores");
    return;
  }
  Workload workload(shape, 0);
  alignas(kPage) std::atomic<bool> peers_turn = false;
  const std::jthread peer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (!peers_turn.load(std::memory_order_acquire)) continue;
      workload.write_peer_inputs();
      peers_turn.store(false, std::memory_order_release);
    }
  });
  const DefaultFloatMode float_mode;
  for ([[maybe_unused]] auto iteration : state) {
    peers_turn.store(true, std::memory_order_release);
    while (peers_turn.load(std::memory_order_acquire)) {
    }
    const auto start = std::chrono::steady_clock::now();
    workload.fold_next_set();
    // The stores count too.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    state.SetIterationTime(elapsed.count());
  }
  report_rate(state, shape);
}

void time_reference(benchmark::State& state, const Case& shape) {
  const size_t element_size = find_dtype(shape.dtype)->size;
  std::vector<std::byte> input(shape.size);
  for (size_t offset = 0; offset < shape.size; offset += element_size) {
    reference::store(shape.dtype, static_cast<double>(offset % 101), &input[offset]);
  }
  const std::vector<const std::byte*> inputs(shape.inputs, input.data());
  std::vector<std::byte> output(shape.size);
  for ([[maybe_unused]] auto iteration : state) {
    reference::fold(shape.dtype, shape.op, inputs, output.data(), shape.size / element_size);
  }
  report_rate(state, shape);
}

benchmark::internal::Benchmark* add(const char* scenario,
                                    void (*time)(benchmark::State&, const Case&),
                                    const Case& shape) {
  const std::string name =
      fmt::format("{}/{}/{}/{}/{}/{}/{}", scenario, shape.target, find_dtype(shape.dtype)->name,
                  find_op(shape.op)->name, shape.inputs, shape.outputs, shape.size);
  return benchmark::RegisterBenchmark(name.c_str(), time, shape);
}

void add_sums(const std::string& target, rf_dtype dtype, size_t inputs) {
  for (const size_t size : {8, 28, 64, 200}) {
    add("warm", time_local<0>, {target, dtype, RF_SUM, inputs, 1, size});
  }
  for (const size_t outputs : {size_t{1}, inputs}) {
    for (const size_t size : {4 * kKiB, 32 * kKiB, 256 * kKiB}) {
      const Case shape{target, dtype, RF_SUM, inputs, outputs, size};
      add("warm", time_local<0>, shape);
      add("peer", time_after_peer, shape)->UseManualTime();
    }
    Case shape{target, dtype, RF_SUM, inputs, outputs, 256 * kKiB};
    add("cold", time_local<kBeyondCaches>, shape);
    shape.stream = true;
    add("cold_stream", time_local<kBeyondCaches>, shape);
  }
}

void add_all(const std::string& target) {
  for (const size_t inputs : {2, 3, 4, 5, 6, 8, 9, 16, 64}) {
    for (const rf_dtype dtype : {RF_F32, RF_BF16}) add_sums(target, dtype, inputs);
  }
  for (const DtypeInfo& type : kDtypes) {
    for (const OpInfo& info : kOps) {
      if (!has_builtin_op(type.type_class, info.op)) continue;
      for (const size_t size : {size_t{16}, 16 * kKiB}) {
        add("warm", time_local<0>, {target, type.dtype, info.op, 4, 1, size});
      }
    }
  }
}

}  // namespace
}  // namespace rf::kernels

int main(int argc, char** argv) {
  namespace kernels = rf::kernels;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (const std::string& target : kernels::simd_targets()) kernels::add_all(target);
  for (const rf_dtype dtype : {RF_F32, RF_BF16, RF_I32}) {
    kernels::add("warm", kernels::time_reference,
                 {"reference", dtype, RF_SUM, 4, 1, 256 * kernels::kKiB});
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
