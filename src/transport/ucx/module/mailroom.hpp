// Keeps receives posted on a worker, and hands on what they bring.
#pragma once

#include <ucp/api/ucp.h>

#include <list>

#include "transport/ucx/worker.hpp"

namespace rf::transport::ucx {

// Its functions come within a Visit, and it outlives the worker.
class Mailroom {
 public:
  explicit Mailroom(Receiver& receiver) : receiver_(receiver) {}

  // For after the worker has made progress.
  void collect(ucp_worker_h worker);
  void cancel(ucp_worker_h worker);

 private:
  struct Tray {
    Mailroom* room;
    bool is_busy;
    void* request;
    PacketHeader header;
    std::array<std::byte, kLongestPacket> data;
  };

  // Receives the message, or without one the next that comes.
  void receive(ucp_worker_h worker, ucp_tag_message_h message);
  static void empty(void* request, ucs_status_t status, const ucp_tag_recv_info_t* facts,
                    void* filled);

  Receiver& receiver_;
  std::list<Tray> trays_;
  int busy_trays_ = 0;
};

}  // namespace rf::transport::ucx
