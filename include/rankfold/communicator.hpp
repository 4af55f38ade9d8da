// A communicator and its calls. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <rankfold/blocks.hpp>
#include <rankfold/call.hpp>
#include <rankfold/comm_handle.hpp>
#include <rankfold/elements.hpp>
#include <rankfold/error.hpp>
#include <rankfold/group.hpp>
#include <rankfold/options.hpp>
#include <rankfold/reducer.hpp>
#include <span>
#include <string>

namespace rankfold {

// Names one communicator, and is the secret that admits a rank to it. Copy it as bytes.
using UniqueId = rf_unique_id;

// With the name or address of an interface, or with RANKFOLD_INTERFACE, it is good on other hosts.
[[nodiscard]] inline UniqueId make_unique_id(const std::string& network_interface = {}) {
  const rf_unique_id_options options{sizeof(options), detail::unless_empty(network_interface)};
  UniqueId id{};
  detail::check(rf_get_unique_id(&options, &id));
  return id;
}

// Its pointers are valid until the communicator is destroyed.
using RankInfo = rf_rank_info;

// For permute: {source, target}.
using RankPair = rf_rank_pair;

// As the target or source of send_recv: leaves that half out.
inline constexpr int kNoRank = RF_NO_RANK;

// Calls that fail throw Error. Only abort and the const functions may overlap another call.
class Communicator {
 public:
  // Empty, as after a move: every call on it is refused.
  Communicator() noexcept = default;
  Communicator(Communicator&&) noexcept = default;
  Communicator& operator=(Communicator&&) noexcept = default;

  // Takes ownership.
  explicit Communicator(rf_comm* comm) : handle_(std::make_shared<detail::CommHandle>()) {
    handle_->comm = comm;
  }

  // Joins the communicator that id names, and returns once all size ranks have. In a Group, this
  // and the next three give a communicator that is empty until the group ends.
  Communicator(const UniqueId& id, int rank, int size, const CommOptions& options = {})
      : Communicator(Communicator().create(options, [&](auto* c_options, auto* out) {
          return rf_comm_create(&id, rank, size, c_options, out);
        })) {}

  // Joins the job that a launcher started. Without one, makes a world of one.
  [[nodiscard]] static Communicator from_env(const CommOptions& options = {}) {
    return Communicator().create(options, rf_comm_create_from_env);
  }

  // The ranks that pass the same color, ordered by key and then as here. A negative color gives an
  // empty communicator. The defaults of options are this one's.
  [[nodiscard]] Communicator split(int color, int key = 0, const CommOptions& options = {}) {
    return create(options, [&](auto* c_options, auto* out) {
      return rf_comm_split(get(), color, key, c_options, out);
    });
  }

  // The same ranks. Calls on the two communicators never meet.
  [[nodiscard]] Communicator dup(const CommOptions& options = {}) {
    return create(options,
                  [&](auto* c_options, auto* out) { return rf_comm_dup(get(), c_options, out); });
  }

  // A working communicator of the ranks that call this: `comm = comm.shrink();`.
  [[nodiscard]] Communicator shrink(const ShrinkOptions& options = {}) {
    const rf_shrink_options c_options = detail::to_c(options);
    return create({}, [&](auto* /*comm_options*/, auto* out) {
      return rf_comm_shrink(get(), &c_options, out);
    });
  }

  // For calls through the C ABI. This object still owns it.
  [[nodiscard]] rf_comm* get() const noexcept { return handle_ ? handle_->comm : nullptr; }
  explicit operator bool() const noexcept { return get() != nullptr; }

  [[nodiscard]] int rank() const noexcept { return rf_comm_rank(get()); }
  [[nodiscard]] int size() const noexcept { return rf_comm_size(get()); }

  // Where a rank is: `comm.split(comm.rank_info(comm.rank()).host)` gives the ranks of this host.
  [[nodiscard]] RankInfo rank_info(int of_rank) const {
    RankInfo info{};
    detail::check(rf_comm_get_rank_info(get(), of_rank, &info));
    return info;
  }

  // The error that ended this communicator, if one has.
  [[nodiscard]] std::optional<Error> error() const { return detail::error_of(get()); }

  // Makes blocked and later calls throw, on every rank. Safe from any thread or signal handler.
  void abort() noexcept { rf_comm_abort(get()); }

  // Reports what is mismatched or undelivered, which the destructor cannot. No call may follow.
  void finalize() { detail::check(rf_comm_finalize(get())); }

  // ---- Reductions. Each has a second form that works in place on one range. ----

  // recv = the reduction of every rank's send.
  template <Operands Send, ResultsFor<Send> Recv>
  void all_reduce(const Send& send, Recv&& recv, ReducerOf<Send> op,
                  const CallOptions& options = {}) {
    call("all_reduce", rf_all_reduce, options).with(op).exchange(send, 1, recv, 1, op.op());
  }
  template <Results Data>
  void all_reduce(Data&& data, ReducerOf<Data> op, const CallOptions& options = {}) {
    all_reduce(data, data, op, options);
  }

  // As all_reduce, but only root receives. Elsewhere recv is ignored, and may be empty.
  template <Operands Send, ResultsFor<Send> Recv>
  void reduce(const Send& send, Recv&& recv, ReducerOf<Send> op, int root,
              const CallOptions& options = {}) {
    call("reduce", rf_reduce, options).with(op).exchange(send, 1, recv, at(root, 1), op.op(), root);
  }
  template <Results Data>
  void reduce(Data&& data, ReducerOf<Data> op, int root, const CallOptions& options = {}) {
    reduce(data, data, op, root, options);
  }

  // send holds one block for each rank; rank r receives the reduction of every rank's block r.
  template <Operands Send, ResultsFor<Send> Recv>
  void reduce_scatter(const Send& send, Recv&& recv, ReducerOf<Send> op,
                      const CallOptions& options = {}) {
    call("reduce_scatter", rf_reduce_scatter, options)
        .with(op)
        .exchange(send, ranks(), recv, 1, op.op());
  }
  // Returns this rank's block of data, which holds the result.
  template <Results Data>
  std::span<ElementOf<Data>> reduce_scatter(Data&& data, ReducerOf<Data> op,
                                            const CallOptions& options = {}) {
    const auto block = own_block(data);
    reduce_scatter(data, block, op, options);
    return block;
  }

  // The same with a count for each rank. The blocks of send lie end to end.
  template <Operands Send, ResultsFor<Send> Recv>
  void reduce_scatter_v(const Send& send, Recv&& recv, std::span<const size_t> counts,
                        ReducerOf<Send> op, const CallOptions& options = {}) {
    auto checked = call("reduce_scatter_v", rf_reduce_scatter_v, options);
    checked.with(op).unless(misfit("send", send, counts));
    checked.unless(detail::not_own_count("recv", std::ranges::size(recv), counts[own_rank()]))
        .run(std::ranges::data(send), std::ranges::data(recv), counts.data(),
             detail::dtype_of<Recv>(), op.op());
  }
  template <Results Data>
  std::span<ElementOf<Data>> reduce_scatter_v(Data&& data, std::span<const size_t> counts,
                                              ReducerOf<Data> op, const CallOptions& options = {}) {
    const auto block = own_block(data, counts);
    reduce_scatter_v(data, block, counts, op, options);
    return block;
  }

  // Rank r's recv = the reduction over ranks 0 to r.
  template <Operands Send, ResultsFor<Send> Recv>
  void scan(const Send& send, Recv&& recv, ReducerOf<Send> op, const CallOptions& options = {}) {
    call("scan", rf_scan, options).with(op).exchange(send, 1, recv, 1, op.op());
  }
  template <Results Data>
  void scan(Data&& data, ReducerOf<Data> op, const CallOptions& options = {}) {
    scan(data, data, op, options);
  }

  // The same over ranks 0 to r - 1. Rank 0's recv is ignored, and may be empty.
  template <Operands Send, ResultsFor<Send> Recv>
  void exclusive_scan(const Send& send, Recv&& recv, ReducerOf<Send> op,
                      const CallOptions& options = {}) {
    call("exclusive_scan", rf_exclusive_scan, options)
        .with(op)
        .exchange(send, 1, recv, rank() == 0 ? detail::kIgnored : 1, op.op());
  }
  template <Results Data>
  void exclusive_scan(Data&& data, ReducerOf<Data> op, const CallOptions& options = {}) {
    exclusive_scan(data, data, op, options);
  }

  // ---- Collectives that copy equal blocks. ----

  // Block r of recv = rank r's send.
  template <Input Send, OutputFor<Send> Recv>
  void all_gather(const Send& send, Recv&& recv, const CallOptions& options = {}) {
    call("all_gather", rf_all_gather, options).exchange(send, 1, recv, ranks());
  }
  // Sends this rank's block of data.
  template <Output Data>
  void all_gather(Data&& data, const CallOptions& options = {}) {
    all_gather(own_block(data), data, options);
  }

  // Block r of recv = this rank's block of rank r's send.
  template <Input Send, OutputFor<Send> Recv>
  void all_to_all(const Send& send, Recv&& recv, const CallOptions& options = {}) {
    call("all_to_all", rf_all_to_all, options).exchange(send, ranks(), recv, ranks());
  }
  template <Output Data>
  void all_to_all(Data&& data, const CallOptions& options = {}) {
    all_to_all(data, data, options);
  }

  // recv = root's send. Elsewhere send is ignored, and may be empty.
  template <Input Send, OutputFor<Send> Recv>
  void broadcast(const Send& send, Recv&& recv, int root, const CallOptions& options = {}) {
    call("broadcast", rf_broadcast, options).exchange(send, at(root, 1), recv, 1, root);
  }
  template <Output Data>
  void broadcast(Data&& data, int root, const CallOptions& options = {}) {
    broadcast(data, data, root, options);
  }

  // As all_gather, but only root receives. Elsewhere recv is ignored, and may be empty.
  template <Input Send, OutputFor<Send> Recv>
  void gather(const Send& send, Recv&& recv, int root, const CallOptions& options = {}) {
    call("gather", rf_gather, options).exchange(send, 1, recv, at(root, ranks()), root);
  }
  // data holds every block at root, and elsewhere only this rank's.
  template <Output Data>
  void gather(Data&& data, int root, const CallOptions& options = {}) {
    gather(rank() == root ? own_block(data) : whole(data), data, root, options);
  }

  // Rank r's recv = block r of root's send. Elsewhere send is ignored, and may be empty.
  template <Input Send, OutputFor<Send> Recv>
  void scatter(const Send& send, Recv&& recv, int root, const CallOptions& options = {}) {
    call("scatter", rf_scatter, options).exchange(send, at(root, ranks()), recv, 1, root);
  }
  // data is as for gather. Returns this rank's block.
  template <Output Data>
  std::span<ElementOf<Data>> scatter(Data&& data, int root, const CallOptions& options = {}) {
    const auto block = rank() == root ? own_block(data) : whole(data);
    scatter(data, block, root, options);
    return block;
  }

  // Each target's recv = its source's send, and every other rank's recv = zeros.
  template <Input Send, OutputFor<Send> Recv>
  void permute(const Send& send, Recv&& recv, std::span<const RankPair> pairs,
               const CallOptions& options = {}) {
    call("permute", rf_permute, options).exchange(send, 1, recv, 1, pairs.data(), pairs.size());
  }
  template <Output Data>
  void permute(Data&& data, std::span<const RankPair> pairs, const CallOptions& options = {}) {
    permute(data, data, pairs, options);
  }

  void barrier(const CallOptions& options = {}) { call("barrier", rf_barrier, options).run(); }

  // ---- The same with blocks of different lengths, which must lie within their range. ----

  template <Input Send, OutputFor<Send> Recv>
  void all_gather_v(const Send& send, Recv&& recv, Blocks blocks, const CallOptions& options = {}) {
    call("all_gather_v", rf_all_gather_v, options)
        .unless(misfit("recv", recv, blocks))
        .run(std::ranges::data(send), std::ranges::size(send), std::ranges::data(recv),
             blocks.counts.data(), detail::data_or_null(blocks.offsets), detail::dtype_of<Recv>());
  }
  template <Output Data>
  void all_gather_v(Data&& data, Blocks blocks, const CallOptions& options = {}) {
    all_gather_v(own_block(data, blocks), data, blocks, options);
  }

  // recv and blocks matter only at root.
  template <Input Send, OutputFor<Send> Recv>
  void gather_v(const Send& send, Recv&& recv, Blocks blocks, int root,
                const CallOptions& options = {}) {
    call("gather_v", rf_gather_v, options)
        .unless(rank() == root ? misfit("recv", recv, blocks) : "")
        .run(std::ranges::data(send), std::ranges::size(send), std::ranges::data(recv),
             blocks.counts.data(), detail::data_or_null(blocks.offsets), detail::dtype_of<Recv>(),
             root);
  }
  template <Output Data>
  void gather_v(Data&& data, Blocks blocks, int root, const CallOptions& options = {}) {
    gather_v(rank() == root ? own_block(data, blocks) : whole(data), data, blocks, root, options);
  }

  // send and blocks matter only at root.
  template <Input Send, OutputFor<Send> Recv>
  void scatter_v(const Send& send, Blocks blocks, Recv&& recv, int root,
                 const CallOptions& options = {}) {
    call("scatter_v", rf_scatter_v, options)
        .unless(rank() == root ? misfit("send", send, blocks) : "")
        .run(std::ranges::data(send), blocks.counts.data(), detail::data_or_null(blocks.offsets),
             std::ranges::data(recv), std::ranges::size(recv), detail::dtype_of<Recv>(), root);
  }
  template <Output Data>
  std::span<ElementOf<Data>> scatter_v(Data&& data, Blocks blocks, int root,
                                       const CallOptions& options = {}) {
    const auto block = rank() == root ? own_block(data, blocks) : whole(data);
    scatter_v(data, blocks, block, root, options);
    return block;
  }

  template <Input Send, OutputFor<Send> Recv>
  void all_to_all_v(const Send& send, Blocks send_blocks, Recv&& recv, Blocks recv_blocks,
                    const CallOptions& options = {}) {
    call("all_to_all_v", rf_all_to_all_v, options)
        .unless(misfit("send", send, send_blocks))
        .unless(misfit("recv", recv, recv_blocks))
        .run(std::ranges::data(send), send_blocks.counts.data(),
             detail::data_or_null(send_blocks.offsets), std::ranges::data(recv),
             recv_blocks.counts.data(), detail::data_or_null(recv_blocks.offsets),
             detail::dtype_of<Recv>());
  }
  template <Output Data>
  void all_to_all_v(Data&& data, Blocks blocks, const CallOptions& options = {}) {
    all_to_all_v(data, blocks, data, blocks, options);
  }

  // With a type for each block.
  void all_to_all_w(std::span<const std::byte> send, const TypedBlocks& send_blocks,
                    std::span<std::byte> recv, const TypedBlocks& recv_blocks,
                    const CallOptions& options = {}) {
    call("all_to_all_w", rf_all_to_all_w, options)
        .unless(detail::misfit("send", send.size(), send_blocks, ranks()))
        .unless(detail::misfit("recv", recv.size(), recv_blocks, ranks()))
        .run(send.data(), send_blocks.counts.data(), detail::data_or_null(send_blocks.byte_offsets),
             reinterpret_cast<const rf_dtype*>(send_blocks.dtypes.data()), recv.data(),
             recv_blocks.counts.data(), detail::data_or_null(recv_blocks.byte_offsets),
             reinterpret_cast<const rf_dtype*>(recv_blocks.dtypes.data()));
  }
  void all_to_all_w(std::span<std::byte> data, const TypedBlocks& blocks,
                    const CallOptions& options = {}) {
    all_to_all_w(data, blocks, data, blocks, options);
  }

  // ---- Point to point. A send and its receive must agree in length, type and tag. ----

  template <Input Data>
  void send(const Data& data, int peer, const CallOptions& options = {}) {
    call("send", rf_send, options)
        .run(std::ranges::data(data), std::ranges::size(data), detail::dtype_of<Data>(), peer);
  }
  template <Output Data>
  void recv(Data&& data, int peer, const CallOptions& options = {}) {
    call("recv", rf_recv, options)
        .run(std::ranges::data(data), std::ranges::size(data), detail::dtype_of<Data>(), peer);
  }

  // A send and a receive that go on side by side. Either rank may be kNoRank.
  template <Input Send, OutputFor<Send> Recv>
  void send_recv(const Send& send, int target, Recv&& recv, int source,
                 const CallOptions& options = {}) {
    call("send_recv", rf_send_recv, options)
        .run(std::ranges::data(send), std::ranges::size(send), target, std::ranges::data(recv),
             std::ranges::size(recv), source, detail::dtype_of<Recv>());
  }

  // Whether a send from peer with this tag awaits its receive. Never waits.
  [[nodiscard]] bool probe(int peer, int tag = 0) {
    int found = 0;
    detail::check(rf_probe(get(), peer, tag, &found));
    return found != 0;
  }

 private:
  template <typename... Parameters>
  [[nodiscard]] detail::Call<Parameters...> call(const char* name,
                                                 rf_status (*function)(rf_comm*, Parameters...),
                                                 const CallOptions& options) const noexcept {
    return {name, function, handle_, options};
  }

  // An empty communicator counts as a world of one, until the library refuses the call.
  [[nodiscard]] size_t ranks() const noexcept { return *this ? static_cast<size_t>(size()) : 1; }
  [[nodiscard]] size_t own_rank() const noexcept { return *this ? static_cast<size_t>(rank()) : 0; }

  // The number of blocks in a range that only root uses.
  [[nodiscard]] size_t at(int root, size_t blocks) const noexcept {
    return rank() == root ? blocks : detail::kIgnored;
  }

  template <typename Range>
  [[nodiscard]] std::string misfit(const char* name, const Range& range, Blocks blocks) const {
    return detail::misfit(name, std::ranges::size(range), blocks, ranks());
  }

  template <typename Data>
  [[nodiscard]] static std::span<ElementOf<Data>> whole(Data& data) {
    return data;
  }

  template <typename Data>
  [[nodiscard]] std::span<ElementOf<Data>> own_block(Data& data) const {
    const size_t count = std::ranges::size(data) / ranks();
    return whole(data).subspan(own_rank() * count, count);
  }

  template <typename Data>
  [[nodiscard]] std::span<ElementOf<Data>> own_block(Data& data, Blocks blocks) const {
    return detail::block_of(whole(data), blocks, own_rank(), ranks());
  }

  // A communicator that keeps this one's on_wait, unless options have their own.
  template <typename Create>
  [[nodiscard]] Communicator create(const CommOptions& options, Create create_comm) const {
    Communicator made(nullptr);
    auto& on_wait = made.handle_->on_wait;
    if (handle_) on_wait = handle_->on_wait;
    if (options.on_wait) on_wait = std::make_shared<std::function<bool()>>(options.on_wait);
    Group::keep_until_end(made.handle_);
    const rf_comm_options c_options = detail::to_c(options, on_wait.get());
    detail::check(create_comm(&c_options, &made.handle_->comm));
    return made;
  }

  std::shared_ptr<detail::CommHandle> handle_;
};

}  // namespace rankfold
