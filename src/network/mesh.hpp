// One rank's connections to the other hosts of a communicator, as the program's threads see them.
#pragma once

#include "base/placement.hpp"
#include "engine/board.hpp"
#include "network/agreement.hpp"
#include "network/endpoint.hpp"
#include "transport/stream/stream_transport.hpp"

namespace rf::network {

class Node;

class Mesh {
 public:
  // host is the board that this rank shares with neighbours, who include it. Its memory must
  // outlive the mesh.
  Mesh(Directory directory, const engine::Board& host, std::span<const int> neighbours);
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;
  ~Mesh();

  // Tells the others that this rank has left, and gives them a moment to take what it has sent. The
  // destructor does the same, and so does a process that exits.
  void leave() const;

  [[nodiscard]] const engine::Board& board() const { return board_; }
  [[nodiscard]] const Directory& directory() const { return directory_; }
  [[nodiscard]] const transport::Links& links() const;

  // Runs work on what is known of a shrink, and tells all of any change to this rank's stance.
  // The doorbell rings at each change to another's.
  void deliberate(const std::function<void(Assembly&)>& work) const;

 private:
  os::HomeProcess home_;
  Directory directory_;
  engine::Board board_;
  std::unique_ptr<Node> node_;
};

[[nodiscard]] Placement placement_of(std::span<const bootstrap::Seat> seats);

}  // namespace rf::network
