// A program as it was written. Custom syntax is kept as its generic form would be.
#pragma once

#include <deque>
#include <map>

#include "syntax/attribute.hpp"

namespace rf::hlo {

// An index into Module::values.
using Name = int;

struct Declaration {
  // Empty if it is not supported, or an op that is not supported has left it unsaid.
  std::optional<Type> type;
  size_t type_at = 0;
};

struct Op;

struct Region {
  std::vector<Name> arguments;
  std::vector<Op> ops;  // The last one returns.
};

struct Op {
  const Section* section = nullptr;
  size_t at = 0;
  std::string_view name;
  std::vector<Name> operands;
  std::vector<Name> results;
  std::vector<std::pair<std::string_view, Attribute>> attributes;
  std::vector<Region> regions;

  [[nodiscard]] std::optional<Attribute> find(std::string_view key) const;
  [[nodiscard]] Attribute attribute(std::string_view key) const;
  // False if it is left out.
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] bool is_return() const { return name.ends_with(".return"); }
  // Of a custom call, and otherwise empty.
  [[nodiscard]] std::string_view call_target() const;
  // The attribute that names the function which it calls, if any.
  [[nodiscard]] std::optional<Attribute> callee() const;

  // The message follows the op's name.
  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, const Args&... args) const {
    fail_with(Status::kInvalidArgument, fmt::vformat(format, fmt::make_format_args(args...)));
  }
  [[noreturn]] void fail_with(Status status, const std::string& message) const;
  [[noreturn]] void refuse_as_unsupported() const;
};

struct Function {
  std::string_view name;
  bool is_public = true;
  Op op;

  [[nodiscard]] const Region& body() const { return op.regions[0]; }
};

using Functions = std::vector<const Function*>;

struct Module {
  std::unique_ptr<Section> section;
  std::string_view name;
  Op op;  // For its attributes.
  std::deque<Declaration> values;
  std::map<std::string_view, Function> functions;
  std::map<std::string_view, Attribute> meshes;

  // Both throw if the type is not supported.
  [[nodiscard]] const Type& type_of(Name value) const;
  [[nodiscard]] Types types_of(const std::vector<Name>& names) const;

  [[nodiscard]] const Function& function(const Attribute& symbol) const;
  // The one of that name; or else @main; or else the public ones that no other calls.
  [[nodiscard]] Functions entries(const std::string& wanted) const;
  // The ops of those functions, of their regions and of all that they call, in the text's order.
  [[nodiscard]] std::vector<const Op*> reachable_ops(const Functions& roots) const;
};

// Custom syntax differs from op to op, so one that knows_op denies is only passed over.
[[nodiscard]] Module parse(Section section, bool (*knows_op)(std::string_view name));

}  // namespace rf::hlo
