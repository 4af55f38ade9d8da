#include "lowering/mesh.hpp"

#include <algorithm>
#include <ranges>

#include "data/limits.hpp"

namespace rf::hlo {

Mesh::Mesh(const Module& module, Scanner& in) {
  const Attribute given(in.section(), in.at());
  if (in.peek() != '@') {
    in.skip_term();
    read_definition(given);
    return;
  }
  const auto found = module.meshes.find(in.symbol());
  if (found == module.meshes.end()) given.fail("there is no mesh @{}", given.name());
  read_definition(found->second);
}

void Mesh::read_definition(const Attribute& definition) {
  if (Scanner in = definition.inside(); in.eat('[')) {
    in.list_until(']', [&] {
      const std::string_view name = in.string();
      in.expect('=');
      axes_.push_back({name, in.integer()});
    });
  } else {
    for (const Attribute& axis : definition.field("axes").items()) {
      axes_.push_back({axis.field("name").name(), axis.field("size").integer()});
    }
  }
  if (axes_.size() > kMostDims) definition.fail("this mesh has more than {} axes", kMostDims);
  int64_t size = 1;
  for (Axis& axis : std::views::reverse(axes_)) {
    if (axis.size < 1) definition.fail("the axis \"{}\" has the size {}", axis.name, axis.size);
    axis.stride = size;
    size *= axis.size;
    if (size > kMostRanks) definition.fail("this mesh has more than {} devices", kMostRanks);
  }
  const Dims all = count_up(0, size);
  devices_ = definition.integers_of("device_ids");
  if (devices_.empty() || axes_.empty()) devices_ = all;
  if (!std::ranges::is_permutation(devices_, all)) {
    definition.fail("device_ids must name each of the {} devices once", size);
  }
}

int64_t Mesh::size_of(const std::vector<std::string_view>& names) const {
  int64_t size = 1;
  for (const Axis& axis : axes_) {
    if (std::ranges::find(names, axis.name) != names.end()) size *= axis.size;
  }
  return size;
}

Axis Mesh::read_axis(Scanner& in) const {
  const Attribute given(in.section(), in.at());
  std::string_view name;
  std::optional<Attribute> sub_axis;
  if (in.peek() == '"') {
    name = in.string();
    if (in.eat(':')) {
      sub_axis.emplace(in.section(), in.at());
      in.skip_group();
      in.integer();
    }
  } else if (Scanner inside = given.inside(); inside.eat_word("axis_ref") && inside.peek() == '"') {
    in.skip_term();
    return read_axis(inside);
  } else {
    name = given.field("name").name();
    sub_axis = given.find_field("sub_axis_info");
    in.skip_term();
  }
  const auto whole = std::ranges::find(axes_, name, &Axis::name);
  if (whole == axes_.end()) given.fail("the mesh has no axis \"{}\"", name);
  if (!sub_axis) return *whole;

  Scanner text = sub_axis->scanner();
  text.expect('(');
  const int64_t before = text.integer();
  text.expect(')');
  const int64_t size = text.integer();
  if (before < 1 || size < 1 || whole->size % times(before, size) != 0) {
    sub_axis->fail("({}){} does not divide the axis \"{}\" of size {}", before, size, name,
                   whole->size);
  }
  return {name, size, whole->stride * whole->size / (before * size)};
}

std::vector<Dims> Mesh::groups(const std::vector<Axis>& axes, const Attribute& blamed) const {
  Dims sizes;
  Dims strides;
  for (const Axis& axis : axes) {
    if (axis.size == 1) continue;
    sizes.push_back(axis.size);
    strides.push_back(axis.stride);
  }
  std::vector<Dims> all;
  std::vector<bool> is_taken(size());
  for (int64_t first = 0; first < size(); ++first) {
    if (is_taken[first]) continue;
    Dims& group = all.emplace_back();
    for_each_position(sizes, strides, strides, [&](int64_t offset, int64_t) {
      if (first + offset >= size() || is_taken[first + offset]) blamed.fail("these axes overlap");
      is_taken[first + offset] = true;
      group.push_back(devices_[first + offset]);
    });
  }
  return all;
}

}  // namespace rf::hlo
