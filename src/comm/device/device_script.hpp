// What every call on device memory does. The host orders its phases: it polls an event, and then
// tells the other ranks through the engine. No device ever waits for a rank, so ranks can share a
// GPU, and a lost rank leaves no kernel behind.
#pragma once

#include "async/script.hpp"
#include "comm/device/links.hpp"
#include "comm/device/routine.hpp"

namespace rf::comm::on_device {

// Where a call runs. Throws for buffers or a stream that it cannot use.
struct Place {
  Place(std::initializer_list<device::Buffer> buffers, device::Stream callers_stream);

  int device;
  device::Stream stream;
};

class DeviceScript : public async::Script {
 public:
  DeviceScript(std::shared_ptr<Links> links, Place place)
      : links_(std::move(links)), place_(place) {}

  void begin() final;
  [[nodiscard]] Next resume(async::Work& work) final;
  void abandon() noexcept final;

 protected:
  struct Pause : std::suspend_always {
    void await_suspend(std::coroutine_handle<> paused) const { script->paused_ = paused; }

    DeviceScript* script;
  };

  // Each is for a co_await. The first comes before the caller's buffers are touched.
  [[nodiscard]] Pause arrival();
  // Until the device has done all that was launched.
  [[nodiscard]] Pause completion();
  [[nodiscard]] Pause step(const async::Work& work);

  void copy(void* to, const void* from, size_t bytes) const;
  void fold(const device::FoldArguments& arguments) const;
  // Calls launch, which may use the buffers that the ranks from first_lender on have lent.
  void borrow_from(int first_lender, std::span<const uint64_t> tickets,
                   const std::function<void()>& launch) const;
  // It lasts until the device has finished with it.
  [[nodiscard]] std::byte* take_block(int device, size_t bytes);

  [[nodiscard]] Links& links() const { return *links_; }
  [[nodiscard]] int rank() const { return links_->board.rank(); }
  [[nodiscard]] int size() const { return links_->board.size(); }
  [[nodiscard]] Site site() const { return {process_id(), place_.device}; }
  [[nodiscard]] int own_device() const { return place_.device; }

 private:
  virtual Routine perform() = 0;
  void end() noexcept;

  std::shared_ptr<Links> links_;
  Place place_;
  SharedStream stream_;
  std::optional<device::Marker> marker_;
  std::vector<device::Block> blocks_;

  Routine routine_;
  std::coroutine_handle<> paused_;
  bool awaits_marker_ = false;
  async::Work* work_ = nullptr;
};

}  // namespace rf::comm::on_device
