#include "base/dtype.hpp"

#include <algorithm>

namespace rf {
namespace {

template <typename Table>
const typename Table::value_type* find_by_name(const Table& table, std::string_view name) {
  const auto found = std::ranges::find_if(table, [&](auto& entry) { return entry.name == name; });
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

const DtypeInfo* find_dtype(std::string_view name) { return find_by_name(kDtypes, name); }

const OpInfo* find_op(std::string_view name) { return find_by_name(kOps, name); }

}  // namespace rf
