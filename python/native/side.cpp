#include "side.hpp"

#include <algorithm>

namespace rf::python {
namespace {

uintptr_t to_number(const std::byte* address) { return reinterpret_cast<uintptr_t>(address); }

bool lie_end_to_end(const std::vector<Array>& blocks) {
  const std::byte* end = nullptr;
  for (const Array& block : blocks) {
    const View& view = block.view();
    if (view.bytes() == 0) continue;
    if (!view.is_dense() || (end != nullptr && view.data != end)) return false;
    end = view.data + view.bytes();
  }
  return true;
}

}  // namespace

Side::Side(Array array) {
  Part& part = parts_.emplace_back(std::move(array));
  const View& view = part.array.view();
  count_ = to_count(view.count());
  data_ = view.data;
  if (view.is_dense() || part.array.is_on_device()) return;
  copy_ = std::make_unique_for_overwrite<std::byte[]>(view.bytes());
  data_ = part.copy = copy_.get();
}

Side::Side(std::vector<Array> blocks, Layout layout) {
  const bool copies_all = layout == Layout::kEndToEnd && !lie_end_to_end(blocks);
  parts_.reserve(blocks.size());
  for (Array& block : blocks) parts_.emplace_back(std::move(block));
  const size_t unit = rf_dtype_size(dtype());
  // Offsets count elements, so blocks must lie a whole number of them apart.
  const auto needs_copy = [&](const View& view) {
    if (array().is_on_device()) return false;
    if (layout == Layout::kEndToEnd) return copies_all;
    return !view.is_dense() || to_number(view.data) % unit != 0;
  };

  size_t copy_bytes = 0;
  for (const Part& part : parts_) {
    if (needs_copy(part.array.view())) copy_bytes += part.array.view().bytes();
  }
  if (copy_bytes != 0) copy_ = std::make_unique_for_overwrite<std::byte[]>(copy_bytes);

  std::byte* room = copy_.get();
  uintptr_t lowest = UINTPTR_MAX;
  for (Part& part : parts_) {
    const View& view = part.array.view();
    if (view.bytes() != 0 && needs_copy(view)) part.copy = std::exchange(room, room + view.bytes());
    count_ += counts_.emplace_back(to_count(view.count()));
    offsets_.push_back(to_number(part.copy == nullptr ? view.data : part.copy));
    if (view.bytes() != 0) lowest = std::min(lowest, offsets_.back());
  }
  // The library ignores the offset of an empty block.
  for (size_t& offset : offsets_) offset = (offset - lowest) / unit;
  if (count_ != 0) data_ = reinterpret_cast<std::byte*>(lowest);
}

bool Side::hides_overlap_with(const Side& other) const {
  if (!has_copy() && !other.has_copy()) return false;
  return std::ranges::any_of(parts_, [&](const Part& own) {
    return std::ranges::any_of(other.parts_, [&](const Part& part) {
      return own.array.view().may_overlap(part.array.view());
    });
  });
}

void Side::stage(bool on_host) {
  if (empty() || (!on_host && parts_.size() == 1 && array().view().is_dense())) return;
  nb::list arrays;
  for (const Part& part : parts_) arrays.append(part.array.device_array());
  staging_ =
      nb::module_::import_("rankfold._staging").attr("Staging")(arrays, array().name(), on_host);
  data_ = Array::output(staging_.attr("room"), "a copy").view().data;
  offsets_.clear();
}

void Side::fill_staging() const {
  if (is_staged()) staging_.attr("copy_in")();
}

void Side::empty_staging() {
  if (!is_staged()) return;
  // Another thread may get here meanwhile, and be done first.
  const nb::object staging = staging_;
  staging.attr("copy_out")();
  staging_.reset();
}

rf_dtype Side::dtype() const {
  const rf_dtype own = array().view().dtype;
  return own == 0 ? RF_BYTE : own;
}

size_t Side::to_count(size_t elements) const {
  const View& view = array().view();
  return view.dtype == 0 ? elements * view.element_bytes : elements;
}

void Side::copy_in() const {
  for (const auto& [array, copy] : parts_) {
    if (copy != nullptr) copy_elements(array.view(), array.view().dense_at(copy));
  }
}

void Side::copy_out() const {
  for (const auto& [array, copy] : parts_) {
    if (copy != nullptr) copy_elements(array.view().dense_at(copy), array.view());
  }
}

}  // namespace rf::python
