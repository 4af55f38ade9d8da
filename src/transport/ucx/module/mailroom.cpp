#include "transport/ucx/module/mailroom.hpp"

#include <algorithm>
#include <new>

namespace rf::transport::ucx {
namespace {

constexpr int kPostedReceives = 4;

}  // namespace

// A packet that finds no receive posted costs one more copy. It gets a tray of its own, since a
// peer that stops in the middle of a packet holds on to one.
void Mailroom::collect(ucp_worker_h worker) {
  ucp_tag_recv_info_t facts;
  while (ucp_tag_message_h message = ucp_tag_probe_nb(worker, 0, 0, 1, &facts)) {
    receive(worker, message);
  }
  while (busy_trays_ < kPostedReceives) receive(worker, nullptr);
}

void Mailroom::cancel(ucp_worker_h worker) {
  for (const Tray& tray : trays_) {
    if (tray.is_busy) ucp_request_cancel(worker, tray.request);
  }
}

void Mailroom::receive(ucp_worker_h worker, ucp_tag_message_h message) {
  static_assert(offsetof(Tray, data) == offsetof(Tray, header) + sizeof(PacketHeader));
  constexpr size_t kBytes = sizeof(PacketHeader) + kLongestPacket;
  const auto idle = std::ranges::find(trays_, false, &Tray::is_busy);
  Tray& tray = idle != trays_.end() ? *idle : trays_.emplace_back();
  tray.room = this;
  tray.is_busy = true;
  ++busy_trays_;
  ucp_request_param_t parameters{};
  parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                            UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
  parameters.memory_type = UCS_MEMORY_TYPE_HOST;
  parameters.cb.recv = empty;
  parameters.user_data = &tray;
  tray.request = message != nullptr
                     ? ucp_tag_msg_recv_nbx(worker, &tray.header, kBytes, message, &parameters)
                     : ucp_tag_recv_nbx(worker, &tray.header, kBytes, 0, 0, &parameters);
  if (UCS_PTR_IS_PTR(tray.request)) return;
  tray.is_busy = false;
  --busy_trays_;
  throw std::bad_alloc();  // Nothing else can keep UCX from posting a receive.
}

void Mailroom::empty(void* request, ucs_status_t status, const ucp_tag_recv_info_t* facts,
                     void* filled) {
  Tray& tray = *static_cast<Tray*>(filled);
  if (status == UCS_OK && facts->length >= sizeof tray.header) {
    tray.room->receiver_.on_packet(tray.header,
                                   std::span(tray.data).first(facts->length - sizeof tray.header));
  }
  tray.is_busy = false;
  --tray.room->busy_trays_;
  ucp_request_free(request);
}

}  // namespace rf::transport::ucx
