// Runs the collectives as lowering/ has planned them.
#include "graph/body.hpp"
#include "lanes/sweep.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

// A reducer that the library has no kernel for, as a user op. Those cannot throw.
class UserOp {
 public:
  UserOp(Rank& rank, LaneFunction body, int64_t width)
      : rank_(rank), body_(std::move(body)), width_(width) {
    rank_.is_in_user_op = true;
    options_.struct_size = sizeof options_;
    options_.user_function = apply;
    options_.user_context = this;
  }
  UserOp(const UserOp&) = delete;
  UserOp& operator=(const UserOp&) = delete;
  ~UserOp() { rank_.is_in_user_op = false; }

  [[nodiscard]] const rf_call_options* options() const { return &options_; }
  void throw_any_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static void apply(void* context, const void* left, void* right, size_t count) {
    UserOp& self = *static_cast<UserOp*>(context);
    try {
      for (size_t done = 0; done < count && !self.failure_; done += kLanes) {
        void* const to = static_cast<std::byte*>(right) + done * self.width_;
        const std::array<const void*, 2> from = {
            static_cast<const std::byte*>(left) + done * self.width_, to};
        self.body_(from.data(), &to, std::min<int64_t>(kLanes, count - done));
      }
    } catch (...) {
      self.failure_ = std::current_exception();
    }
  }

  Rank& rank_;
  LaneFunction body_;
  int64_t width_;
  rf_call_options options_{};
  std::exception_ptr failure_;
};

// The library's own fp8 saturates, which StableHLO's does not.
Element element_in_transit(const Reducer& reducer) {
  return (bytes_of(reducer.results[0]) == 1 ? reducer.working : reducer.results)[0];
}

rf_op find_library_op(const Reducer& reducer) {
  // In the order of Reducer::Known.
  constexpr std::array<rf_op, 9> kOps = {RF_USER, RF_USER, RF_SUM, RF_PROD, RF_MIN,
                                         RF_MAX,  RF_BAND, RF_BOR, RF_BXOR};
  const Element element = element_in_transit(reducer);
  const bool is_ordered = reducer.known == Reducer::kMinimum || reducer.known == Reducer::kMaximum;
  if (info(element).dtype == 0 || (is_ordered && kind_of(element) == Kind::kComplex))
    return RF_USER;
  return kOps[reducer.known];
}

// [..., n * size, ...] to [n, ..., size, ...].
Tensor to_blocks(const Tensor& tensor, int64_t dim, int64_t blocks) {
  Dims shape = tensor.shape();
  shape[dim] /= blocks;
  shape.insert(shape.begin() + dim, blocks);
  return tensor.reshaped(shape).transposed(Dims{dim} + others(std::ssize(shape), {dim}));
}

// The opposite, for a tensor that has the final shape but holds its blocks end to end.
Tensor from_blocks(const Tensor& tensor, int64_t dim, int64_t blocks) {
  Dims shape = Dims{blocks} + tensor.shape();
  shape[dim + 1] /= blocks;
  const Dims order = count_up(1, dim + 1) + Dims{0} + count_up(dim + 1, std::ssize(shape));
  return tensor.reshaped(shape).transposed(order).reshaped(tensor.shape());
}

Tensor permute(Rank& rank, const Collective& collective, const Tensor& operand) {
  const int64_t target = collective.send_to[rank.number()];
  const int64_t source = collective.receive_from[rank.number()];
  if (target == rank.number()) return operand;
  const Tensor send = target >= 0 ? operand.dense() : operand;
  Tensor result = source >= 0 ? Tensor::allocate(operand.type) : Tensor::zeros(operand.type);
  if (target < 0 && source < 0) return result;
  const size_t count = operand.type.count();
  check(rf_send_recv(rank.channel(-1), send.data, target >= 0 ? count : 0, target, result.data,
                     source >= 0 ? count : 0, source, dtype_for_copies(operand.element()),
                     nullptr));
  return result;
}

struct Exchange {
  [[nodiscard]] Tensor run(Rank& rank, Tensors& inputs, size_t index) const;
  [[nodiscard]] int find_root(const Tensors& inputs, size_t index, int size) const;

  const Collective* collective;
  std::optional<Reducer> reducer;
  rf_op op = 0;
};

int Exchange::find_root(const Tensors& inputs, size_t index, int size) const {
  if (!collective->has_dynamic_root) return 0;
  const Tensor& roots = inputs[collective->transfers.size()];
  const int root = *roots.sliced(0, index, 1).as<int32_t>();
  if (root < 0 || root >= size) {
    refuse("the root of operand {} is {}, but its group has {} ranks", index, root, size);
  }
  return root;
}

Tensor Exchange::run(Rank& rank, Tensors& inputs, size_t index) const {
  const Pattern pattern = collective->pattern;
  const Transfer& transfer = collective->transfers[index];
  Tensor send = std::move(inputs[index]);
  if (pattern == Pattern::kPermute) return permute(rank, *collective, send);
  rf_comm* const comm = rank.channel(collective->channel);
  if (comm == nullptr) return Tensor::zeros(transfer.result);
  const int size = rf_comm_size(comm);
  const int root = find_root(inputs, index, size);
  const bool is_root = rf_comm_rank(comm) == root;

  std::optional<UserOp> user_op;
  if (reducer) send = converted(send, element_in_transit(*reducer));
  if (op == RF_USER) user_op.emplace(rank, reducer->instantiate(rank, inputs), send.width());
  if (transfer.rearranges_operand) send = to_blocks(send, collective->split_dim, size);
  if (!send.is_dense() && (pattern != Pattern::kBroadcast || is_root)) send = send.copied();

  const bool is_in_place =
      (pattern == Pattern::kBroadcast && is_root) ||
      (collective->split_dim < 0 && collective->concat_dim < 0 && send.is_writable());
  Tensor result = pattern == Pattern::kReduce && !is_root ? Tensor::zeros(transfer.result)
                  : is_in_place ? send
                                : Tensor::allocate({send.element(), transfer.result.shape});
  const rf_dtype dtype = dtype_for_copies(send.element());
  const rf_call_options* options = user_op ? user_op->options() : nullptr;
  const size_t count = transfer.count;
  const auto call = [&](const void* from, void* to) {
    switch (pattern) {
      case Pattern::kAllReduce:
        return rf_all_reduce(comm, from, to, count, dtype, op, options);
      case Pattern::kReduceScatter:
        return rf_reduce_scatter(comm, from, to, count, dtype, op, options);
      case Pattern::kReduce:
        return rf_reduce(comm, from, to, count, dtype, op, root, options);
      case Pattern::kAllGather:
        return rf_all_gather(comm, from, to, count, dtype, nullptr);
      case Pattern::kAllToAll:
        return rf_all_to_all(comm, from, to, count, dtype, nullptr);
      default:
        return rf_broadcast(comm, from, to, count, dtype, root, nullptr);
    }
  };
  const int64_t send_step = send.type.bytes() / transfer.calls;
  const int64_t result_step = result.type.bytes() / transfer.calls;
  for (int64_t piece = 0; piece < transfer.calls; ++piece) {
    check(call(send.data + piece * send_step, result.data + piece * result_step));
  }
  if (user_op) user_op->throw_any_failure();
  send = {};
  if (transfer.rearranges_result) return from_blocks(result, collective->concat_dim, size);
  return result.element() == transfer.result.element ? result
                                                     : converted(result, transfer.result.element);
}

}  // namespace

void build_collective(Site& site) {
  Exchange exchange = {&site.builder.lowering.collective(site.op), std::nullopt};
  Types results;
  for (const Transfer& transfer : exchange.collective->transfers)
    results.push_back(transfer.result);
  if (!site.op.regions.empty()) {
    const Reducer& reducer =
        exchange.reducer.emplace(site, 0, std::vector{site.operands[0].element});
    exchange.op = find_library_op(reducer);
    for (size_t at = 0; at < results.size(); ++at) {
      results[at].element = reducer.results[0];
      site.require(is_promotable(site.operands[at].element, reducer.results[0]),
                   "cannot reduce {} in {}", describe(site.operands[at]),
                   info(reducer.results[0]).name);
    }
  }
  site.mark_effect();
  site.emit(results, [exchange](Rank& rank, Tensors& in) {
    Tensors out;
    for (size_t at = 0; at < exchange.collective->transfers.size(); ++at) {
      out.push_back(exchange.run(rank, in, at));
    }
    return out;
  });
}

}  // namespace rf::hlo
