// Packets are eager tagged messages. Active messages would first have the two endpoints introduce
// themselves, and UCX 1.13 aborts the process if the peer goes in the middle of that.

#include <algorithm>
#include <csignal>
#include <map>
#include <stdexcept>
#include <vector>

#include "transport/ucx/module/context.hpp"
#include "transport/ucx/module/mailroom.hpp"
#include "transport/ucx/module/visit.hpp"

namespace rf::transport::ucx {
namespace {

class UcpRoute final : public Route {
 public:
  UcpRoute(ucp_worker_h worker, std::span<const std::byte> address, Receiver& receiver)
      : receiver_(receiver) {
    const Visit visit;
    if (!visit.is_allowed()) return;
    ucp_ep_params_t parameters{};
    parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    parameters.address = reinterpret_cast<const ucp_address_t*>(address.data());
    parameters.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    parameters.err_handler = {[](void* route, ucp_ep_h, ucs_status_t status) {
                                static_cast<UcpRoute*>(route)->judge(status);
                              },
                              this};
    judge(ucp_ep_create(worker, &parameters, &endpoint_));
  }
  UcpRoute(const UcpRoute&) = delete;
  UcpRoute& operator=(const UcpRoute&) = delete;

  [[nodiscard]] bool has_room() const override {
    return failure_.empty() && std::ranges::any_of(parcels_, &Parcel::is_free);
  }

  void send(const PacketHeader& header, std::span<const std::byte> data,
            const std::shared_ptr<const void>& owner) override {
    const Visit visit;
    if (!visit.is_allowed()) return;
    Parcel& parcel = *std::ranges::find_if(parcels_, &Parcel::is_free);
    parcel = {
        header,
        {{{&parcel.header, sizeof header}, {const_cast<std::byte*>(data.data()), data.size()}}},
        owner,
        this};
    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_CALLBACK |
                              UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    parameters.datatype = ucp_dt_make_iov();
    parameters.memory_type = UCS_MEMORY_TYPE_HOST;
    parameters.user_data = &parcel;
    parameters.cb.send = [](void* request, ucs_status_t status, void* sent) {
      ucp_request_free(request);
      static_cast<Parcel*>(sent)->finish(status);
    };
    ucs_status_ptr_t result =
        ucp_tag_send_nbx(endpoint_, parcel.pieces.data(), data.empty() ? 1 : 2, 0, &parameters);
    if (!UCS_PTR_IS_PTR(result)) parcel.finish(UCS_PTR_STATUS(result));
  }

  [[nodiscard]] const std::string& failure() const override { return failure_; }

  // Within a Visit. It waits for nothing from the peer.
  void close() {
    if (endpoint_ == nullptr) return;
    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = UCP_EP_CLOSE_FLAG_FORCE;
    ucs_status_ptr_t result = ucp_ep_close_nbx(endpoint_, &parameters);
    if (UCS_PTR_IS_PTR(result)) ucp_request_free(result);
  }

 private:
  // What UCX may still read of one packet.
  struct Parcel {
    PacketHeader header{};
    std::array<ucp_dt_iov_t, 2> pieces{};
    std::shared_ptr<const void> owner;
    UcpRoute* route = nullptr;

    [[nodiscard]] bool is_free() const { return route == nullptr; }
    void finish(ucs_status_t status) {
      route->judge(status);
      *this = {};
    }
  };

  void judge(ucs_status_t status) noexcept {
    if (status == UCS_OK || !failure_.empty()) return;
    try {
      failure_ = Visit::complaint(ucs_status_string(status));
    } catch (const std::bad_alloc&) {
      failure_ = "no memory";  // Short enough to need none.
    }
    receiver_.on_route_failure();
  }

  Receiver& receiver_;
  ucp_ep_h endpoint_ = nullptr;
  std::array<Parcel, 16> parcels_;
  std::string failure_;
};

class UcpWorker final : public Worker {
 public:
  explicit UcpWorker(Receiver& receiver) : receiver_(receiver), mailroom_(receiver) {}

  ~UcpWorker() override {
    constexpr int kMostRounds = 64;
    const Visit visit;
    if (!visit.is_allowed()) return;
    if (worker_ != nullptr) {
      for (auto& [address, route] : routes_) route.close();
      for (int round = 0; round < kMostRounds && ucp_worker_progress(worker_) != 0; ++round) {
      }
      mailroom_.cancel(worker_);
      ucp_worker_destroy(worker_);
    }
    if (context_ != nullptr) ucp_cleanup(context_);
  }

  // Apart from the constructor, so that the destructor undoes as much as succeeded.
  void start(const Site& site) {
    const Visit visit;
    if (!visit.is_allowed()) throw std::runtime_error("the process is exiting");
    context_ = make_context(site);
    ucp_worker_params_t parameters{};
    parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    check(ucp_worker_create(context_, &parameters, &worker_));
    check(ucp_worker_get_efd(worker_, &descriptor_));
    mailroom_.collect(worker_);

    ucp_address_t* address = nullptr;
    size_t bytes = 0;
    check(ucp_worker_get_address(worker_, &address, &bytes));
    const auto* const start = reinterpret_cast<const std::byte*>(address);
    address_.assign(start, start + bytes);
    ucp_worker_release_address(worker_, address);
  }

  [[nodiscard]] std::span<const std::byte> address() const override { return address_; }
  [[nodiscard]] int descriptor() const override { return descriptor_; }

  Route& route_to(std::span<const std::byte> address) override {
    const std::string key(reinterpret_cast<const char*>(address.data()), address.size());
    return routes_.try_emplace(key, worker_, address, receiver_).first->second;
  }

  bool progress() override {
    const Visit visit;
    if (!visit.is_allowed()) return false;
    const bool has_moved = ucp_worker_progress(worker_) != 0;
    mailroom_.collect(worker_);
    return has_moved;
  }

  bool arm() override {
    const Visit visit;
    return !visit.is_allowed() || ucp_worker_arm(worker_) != UCS_ERR_BUSY;
  }

 private:
  Tenancy tenancy_;
  Receiver& receiver_;
  Mailroom mailroom_;
  ucp_context_h context_ = nullptr;
  ucp_worker_h worker_ = nullptr;
  int descriptor_ = -1;
  std::vector<std::byte> address_;
  std::map<std::string, UcpRoute> routes_;
};

// UCX's thread inherits the mask, and so never takes a signal that is meant for the program.
class SignalBlock {
 public:
  SignalBlock() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

std::unique_ptr<Worker> make_worker(const Site& site, Receiver& receiver) {
  const SignalBlock block;
  auto worker = std::make_unique<UcpWorker>(receiver);
  worker->start(site);
  return worker;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): a name for dlsym.
extern "C" [[gnu::visibility("default")]] const Module rankfold_ucx_module = {
    kModuleRevision, ucp_get_version_string, make_worker};

}  // namespace rf::transport::ucx
