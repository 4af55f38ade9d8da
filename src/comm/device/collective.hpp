// A collective with even blocks on device memory. Each of its steps carries the call's signature,
// so the engine finds mismatches and lost ranks as it does on the host.
//
// m is the bytes of a block, and n the number of ranks. It takes the first route that is open:
//   direct    ranks of one process on one device work on each other's buffers, in one phase
//   staged    ranks of one host copy pieces to device memory that all can read
//   host      pieces pass through pinned memory, and through the collective of the CPU
#pragma once

#include "comm/device/device_script.hpp"

namespace rf::comm::on_device {

class CollectiveScript final : public DeviceScript {
 public:
  CollectiveScript(std::shared_ptr<Links> links, Place place, const CollectiveCall& call,
                   const engine::Task& task);

  [[nodiscard]] const char* name() const override { return collective_name(call_.collective); }

 private:
  // What a rank tells the others once its stream has arrived.
  struct Card {
    Site site;
    const std::byte* send;
    std::byte* recv;
    uint64_t ticket;
    uint64_t scale;
    // It writes where others would still have to read.
    uint64_t needs_staging;
  };
  // The same bytes of each block.
  struct Piece {
    size_t offset;
    size_t bytes;
  };
  // Where each rank's send begins, and how far apart its blocks are.
  struct Sources {
    std::vector<const std::byte*> of_rank;
    size_t block_stride;
  };

  Routine perform() override;
  Routine run_direct(Loan& loan);
  Routine connect_stages();
  Routine run_staged();
  Routine run_through_host();

  // A trace shows the route, if there is one, in place of the step's algorithm.
  [[nodiscard]] Pause host_step(const CollectiveCall& call, const char* route = nullptr);
  [[nodiscard]] Pause barrier(const char* route = nullptr) {
    return host_step({Collective::kBarrier}, route);
  }
  template <typename T>
  [[nodiscard]] Pause share(const T& own, std::vector<T>& all) {
    all.resize(size());
    return host_step({Collective::kAllGather, &own, all.data(), sizeof own, RF_BYTE});
  }

  // Launches what gives this rank its part of a piece.
  void receive(const Sources& sources, Piece piece) const;
  // Folds bytes at offset of the first ranks' sources.
  void fold_into(std::span<std::byte* const> outputs, const Sources& sources, int ranks,
                 Piece part) const;
  // The part of that many bytes which a rank folds for all.
  [[nodiscard]] Piece slice_of(int owner, size_t bytes) const;

  // How many bytes of each block fit in a room that holds a piece of either buffer.
  [[nodiscard]] size_t piece_bytes(size_t room) const;
  [[nodiscard]] Piece piece_at(size_t index, size_t bytes) const {
    return {index * bytes, std::min(bytes, block_bytes_ - (index * bytes))};
  }
  // Each is between the caller's buffer and a room in which the blocks lie end to end.
  void pack(std::byte* room, Piece piece) const;
  void unpack(const std::byte* room, Piece piece) const;

  CollectiveCall call_;
  engine::Task task_;
  Signature signature_;
  size_t element_bytes_;
  size_t block_bytes_;
  size_t send_blocks_;  // 0 for a buffer that this rank ignores.
  size_t recv_blocks_;
  std::vector<Card> cards_;
};

}  // namespace rf::comm::on_device
