// A list of items that link themselves through a member named next, so it never allocates.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rf {

template <typename T>
class IntrusiveList {
 public:
  [[nodiscard]] bool empty() const { return first_ == nullptr; }
  // Each is null if the list is empty.
  [[nodiscard]] T* front() const { return first_; }
  [[nodiscard]] T* back() const { return empty() ? nullptr : last_; }

  void push_back(T& item) {
    item.next = nullptr;
    (empty() ? first_ : last_->next) = &item;
    last_ = &item;
  }

  T* pop_front() {
    T* item = first_;
    if (item != nullptr) first_ = item->next;
    return item;
  }

  // Visits the items in order. One for which should_go is true may already be in another list.
  // Stops once most have gone.
  template <typename Predicate>
  void remove_if(Predicate should_go, size_t most = SIZE_MAX) {
    T* kept = nullptr;
    for (T* item = first_; item != nullptr;) {
      if (most == 0) return;
      T* following = item->next;
      if (should_go(*item)) {
        (kept == nullptr ? first_ : kept->next) = following;
        --most;
      } else {
        kept = item;
      }
      item = following;
    }
    last_ = kept;
  }

  // Removes the first item that matches. Null if there is none.
  template <typename Predicate>
  T* take(Predicate matches) {
    T* item = find_if(matches);
    if (item == first_) return pop_front();
    if (item != nullptr) remove_if([&](const T& other) { return &other == item; }, 1);
    return item;
  }

  // Null if there is none.
  template <typename Predicate>
  [[nodiscard]] T* find_if(Predicate matches) const {
    T* item = first_;
    while (item != nullptr && !matches(*item)) item = item->next;
    return item;
  }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
};

}  // namespace rf
