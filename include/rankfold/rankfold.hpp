// rankfold for C++20: ownership, ranges and exceptions over the C ABI. rankfold.h says what each
// call means. Everything here is inline, so a program depends on the C ABI alone.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <rankfold/elements.hpp>
#include <rankfold/error.hpp>
#include <rankfold/indexed.hpp>
#include <rankfold/options.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace rankfold {

// The version of the loaded library.
[[nodiscard]] inline std::string_view version() noexcept { return rf_version(); }

// Names one communicator, and is the secret that admits a rank to it. Copy it as bytes.
using UniqueId = rf_unique_id;

[[nodiscard]] inline UniqueId make_unique_id() {
  UniqueId id{};
  detail::check(rf_get_unique_id(nullptr, &id), nullptr);
  return id;
}

// Calls that fail throw Error. Only abort, error, rank and size may overlap another call.
class Communicator {
 public:
  // Empty, as after a move: every call on it is refused.
  Communicator() noexcept = default;

  // Takes ownership.
  explicit Communicator(rf_comm* comm) noexcept : comm_(comm) {}

  // Joins the communicator that id names, and returns once all size ranks have.
  Communicator(const UniqueId& id, int rank, int size, const CommOptions& options = {}) {
    create(options, [&](auto* c_options, auto* out) {
      return rf_comm_create(&id, rank, size, c_options, out);
    });
  }

  // Joins the job that `rankfold run` started. Without a launcher, makes a world of one.
  [[nodiscard]] static Communicator from_env(const CommOptions& options = {}) {
    Communicator comm;
    comm.create(options, rf_comm_create_from_env);
    return comm;
  }

  // For calls through the C ABI. This object still owns it.
  [[nodiscard]] rf_comm* get() const noexcept { return comm_.get(); }
  explicit operator bool() const noexcept { return comm_ != nullptr; }

  [[nodiscard]] int rank() const noexcept { return rf_comm_rank(get()); }
  [[nodiscard]] int size() const noexcept { return rf_comm_size(get()); }

  // The error that ended this communicator, if one has.
  [[nodiscard]] std::optional<Error> error() const { return detail::error_of(get()); }

  // A working communicator of the ranks that call this: `comm = comm.shrink();`.
  [[nodiscard]] Communicator shrink(const ShrinkOptions& options = {}) {
    const rf_shrink_options c_options = detail::to_c(options);
    rf_comm* survivors = nullptr;
    check(rf_comm_shrink(get(), &c_options, &survivors));
    Communicator shrunk(survivors);
    shrunk.on_wait_ = on_wait_;
    return shrunk;
  }

  // Makes blocked and later calls throw, on every rank. Safe from any thread or signal handler.
  void abort() noexcept { rf_comm_abort(get()); }

  // Reports what is mismatched or undelivered, which the destructor cannot. No call may follow.
  void finalize() { check(rf_comm_finalize(get())); }

  // ---- Collectives. Each has a second form that works in place on one range. ----

  // recv = the reduction of every rank's send.
  template <Input Send, OutputFor<Send> Recv>
  void all_reduce(const Send& send, Recv&& recv, Op op, const CallOptions& options = {}) {
    exchange("all_reduce", rf_all_reduce, send, 1, recv, 1, options, static_cast<rf_op>(op));
  }
  template <Output Data>
  void all_reduce(Data&& data, Op op, const CallOptions& options = {}) {
    all_reduce(data, data, op, options);
  }

  // As all_reduce, but only root receives. Elsewhere recv is ignored, and may be empty.
  template <Input Send, OutputFor<Send> Recv>
  void reduce(const Send& send, Recv&& recv, Op op, int root, const CallOptions& options = {}) {
    exchange("reduce", rf_reduce, send, 1, recv, rank() == root ? 1 : kIgnored, options,
             static_cast<rf_op>(op), root);
  }
  template <Output Data>
  void reduce(Data&& data, Op op, int root, const CallOptions& options = {}) {
    reduce(data, data, op, root, options);
  }

  // send holds one block for each rank; rank r receives the reduction of every rank's block r.
  template <Input Send, OutputFor<Send> Recv>
  void reduce_scatter(const Send& send, Recv&& recv, Op op, const CallOptions& options = {}) {
    exchange("reduce_scatter", rf_reduce_scatter, send, ranks(), recv, 1, options,
             static_cast<rf_op>(op));
  }
  // Returns this rank's block of data, which holds the result.
  template <Output Data>
  std::span<ElementOf<Data>> reduce_scatter(Data&& data, Op op, const CallOptions& options = {}) {
    const auto block = own_block(data);
    reduce_scatter(data, block, op, options);
    return block;
  }

  // Block r of recv = rank r's send.
  template <Input Send, OutputFor<Send> Recv>
  void all_gather(const Send& send, Recv&& recv, const CallOptions& options = {}) {
    exchange("all_gather", rf_all_gather, send, 1, recv, ranks(), options);
  }
  // Sends this rank's block of data.
  template <Output Data>
  void all_gather(Data&& data, const CallOptions& options = {}) {
    all_gather(own_block(data), data, options);
  }

  // Block r of recv = this rank's block of rank r's send.
  template <Input Send, OutputFor<Send> Recv>
  void all_to_all(const Send& send, Recv&& recv, const CallOptions& options = {}) {
    exchange("all_to_all", rf_all_to_all, send, ranks(), recv, ranks(), options);
  }
  template <Output Data>
  void all_to_all(Data&& data, const CallOptions& options = {}) {
    all_to_all(data, data, options);
  }

  // recv = root's send. Elsewhere send is ignored, and may be empty.
  template <Input Send, OutputFor<Send> Recv>
  void broadcast(const Send& send, Recv&& recv, int root, const CallOptions& options = {}) {
    exchange("broadcast", rf_broadcast, send, rank() == root ? 1 : kIgnored, recv, 1, options,
             root);
  }
  template <Output Data>
  void broadcast(Data&& data, int root, const CallOptions& options = {}) {
    broadcast(data, data, root, options);
  }

  void barrier(const CallOptions& options = {}) {
    const rf_call_options c_options = detail::to_c(options);
    check(rf_barrier(get(), &c_options));
  }

  // ---- Point to point. A send and its receive must agree in length and type. ----

  template <Input Data>
  void send(const Data& data, int peer, const CallOptions& options = {}) {
    transfer(rf_send, data, peer, options);
  }
  template <Output Data>
  void recv(Data&& data, int peer, const CallOptions& options = {}) {
    transfer(rf_recv, data, peer, options);
  }

 private:
  struct Destroy {
    void operator()(rf_comm* comm) const noexcept { rf_comm_destroy(comm); }
  };

  // As a number of blocks: this rank does not use the range.
  static constexpr size_t kIgnored = 0;

  void check(rf_status status) const { detail::check(status, get()); }

  [[nodiscard]] size_t ranks() const noexcept { return comm_ ? static_cast<size_t>(size()) : 1; }

  template <typename Data>
  [[nodiscard]] std::span<ElementOf<Data>> own_block(Data& data) const {
    const std::span<ElementOf<Data>> all(data);
    const size_t count = all.size() / ranks();
    return comm_ ? all.subspan(static_cast<size_t>(rank()) * count, count) : all;
  }

  template <typename Create>
  void create(const CommOptions& options, Create create_comm) {
    if (options.on_wait) on_wait_ = std::make_shared<std::function<bool()>>(options.on_wait);
    const rf_comm_options c_options = detail::to_c(options, on_wait_.get());
    rf_comm* comm = nullptr;
    check(create_comm(&c_options, &comm));
    comm_.reset(comm);
  }

  template <typename Function, typename Data>
  void transfer(Function function, Data& data, int peer, const CallOptions& options) {
    const rf_call_options c_options = detail::to_c(options);
    check(function(get(), std::ranges::data(data), std::ranges::size(data),
                   static_cast<rf_dtype>(kDtypeOf<ElementOf<Data>>), peer, &c_options));
  }

  // Calls a collective whose ranges each hold some number of equal blocks.
  template <typename Function, typename Send, typename Recv, typename... Extra>
  void exchange(const char* name, Function function, const Send& send, size_t send_blocks,
                Recv& recv, size_t recv_blocks, const CallOptions& options, Extra... extra) {
    constexpr auto kDtype = static_cast<rf_dtype>(kDtypeOf<ElementOf<Recv>>);
    const rf_call_options c_options = detail::to_c(options);
    const size_t send_size = std::ranges::size(send);
    const size_t recv_size = std::ranges::size(recv);
    const size_t count = send_blocks == kIgnored ? recv_size : send_size / send_blocks;
    if ((send_blocks == kIgnored || send_size == count * send_blocks) &&
        (recv_blocks == kIgnored || recv_size == count * recv_blocks)) {
      check(function(get(), std::ranges::data(send), std::ranges::data(recv), count, kDtype,
                     extra..., &c_options));
      return;
    }
    // The library must refuse this call too, so that it takes its number. Otherwise this rank's
    // next call would pair with the one that its peers are in now.
    const rf_status status = function(get(), nullptr, nullptr, 1, kDtype, extra..., &c_options);
    if (status != RF_ERROR_INVALID_ARGUMENT || !comm_) check(status);
    throw_wrong_sizes(name, send_size, send_blocks, recv_size, recv_blocks);
  }

  [[noreturn]] static void throw_wrong_sizes(const char* name, size_t send_size, size_t send_blocks,
                                             size_t recv_size, size_t recv_blocks) {
    using std::to_string;
    const auto refuse = [&](const char* range, size_t size, const std::string& problem) {
      return Error(Status::kInvalidArgument, std::string(name) + ": " + range + " has " +
                                                 to_string(size) + " elements, but " + problem);
    };
    const auto uneven = [](size_t ranks) {
      return "must have an equal block for each of " + to_string(ranks) + " ranks";
    };
    if (send_size % send_blocks != 0) throw refuse("send", send_size, uneven(send_blocks));
    if (recv_size % recv_blocks != 0) throw refuse("recv", recv_size, uneven(recv_blocks));
    throw refuse("recv", recv_size,
                 "must have " + to_string(send_size / send_blocks * recv_blocks) +
                     " since send has " + to_string(send_size));
  }

  // Shared with the communicators that shrink makes, which keep calling it.
  std::shared_ptr<std::function<bool()>> on_wait_;
  std::unique_ptr<rf_comm, Destroy> comm_;
};

}  // namespace rankfold
