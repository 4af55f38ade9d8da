// Calls that start together. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <exception>
#include <memory>
#include <rankfold/comm_handle.hpp>
#include <rankfold/error.hpp>
#include <rankfold/options.hpp>
#include <rankfold/request.hpp>
#include <utility>
#include <vector>

namespace rankfold {

class Communicator;

// While one is open, this thread's calls are checked and put aside. Groups nest, and the end of the
// outermost starts the calls together. Their ranges must last until they have ended.
class Group {
 public:
  Group() {
    detail::check(rf_group_start());
    if (outermost() == nullptr) outermost() = this;
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  // Calls end() if nobody has. Its error is thrown unless another exception is already on its way.
  ~Group() noexcept(false) {
    if (!open_) return;
    const rf_status status = close({});
    if (std::uncaught_exceptions() == exceptions_) detail::check(status);
  }

  // Waits for the calls, unless they or options ask otherwise. Only the outermost takes options.
  void end(const GroupOptions& options = {}) {
    if (!open_) throw Error(Status::kInvalidArgument, "end: this group has already ended");
    detail::check(close(options));
  }

 private:
  friend Communicator;

  static Group*& outermost() noexcept {
    static thread_local Group* group = nullptr;
    return group;
  }

  // The library will write to it, even if its Communicator is gone by then.
  static void keep_until_end(const std::shared_ptr<detail::CommHandle>& handle) {
    if (outermost() != nullptr) outermost()->created_.push_back(handle);
  }

  rf_status close(const GroupOptions& options) {
    rf_group_options c_options{};
    c_options.struct_size = sizeof(c_options);
    const rf_status status =
        detail::Launcher::launch(options, c_options, [&](const rf_group_options* given) {
          open_ = false;
          if (outermost() == this) outermost() = nullptr;
          return rf_group_end(given);
        });
    created_.clear();
    return status;
  }

  bool open_ = true;
  int exceptions_ = std::uncaught_exceptions();
  std::vector<std::shared_ptr<detail::CommHandle>> created_;
};

}  // namespace rankfold
