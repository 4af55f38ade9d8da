// Devices arranged along named axes, as Shardy and StableHLO write them.
#pragma once

#include "syntax/module.hpp"

namespace rf::hlo {

// An axis or a part of one. The place of a position along it is position / stride % size.
struct Axis {
  std::string_view name;
  int64_t size = 1;
  int64_t stride = 1;
};

class Mesh {
 public:
  // From a symbol or from a mesh that is written out. Moves past it.
  Mesh(const Module& module, Scanner& in);

  [[nodiscard]] int64_t size() const { return std::ssize(devices_); }
  // Of the axes with those names together.
  [[nodiscard]] int64_t size_of(const std::vector<std::string_view>& names) const;
  // "x", "x":(1)2 or #stablehlo.axis_ref<...>. Moves past it.
  [[nodiscard]] Axis read_axis(Scanner& in) const;

  // The devices that differ only along those axes, of which the first is the slowest.
  [[nodiscard]] std::vector<Dims> groups(const std::vector<Axis>& axes,
                                         const Attribute& blamed) const;

 private:
  void read_definition(const Attribute& definition);

  std::vector<Axis> axes_;
  Dims devices_;  // By position.
};

}  // namespace rf::hlo
