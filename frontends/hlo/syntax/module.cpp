#include "syntax/module.hpp"

#include <algorithm>
#include <set>

namespace rf::hlo {
namespace {

void collect_ops(const Region& region, std::vector<const Op*>& ops) {
  for (const Op& op : region.ops) {
    ops.push_back(&op);
    for (const Region& inner : op.regions) collect_ops(inner, ops);
  }
}

}  // namespace

std::optional<Attribute> Op::find(std::string_view key) const {
  for (const auto& [own_key, value] : attributes) {
    if (own_key == key) return value;
  }
  return std::nullopt;
}

Attribute Op::attribute(std::string_view key) const {
  const std::optional<Attribute> found = find(key);
  if (!found) fail("lacks the attribute {}", key);
  return *found;
}

bool Op::flag(std::string_view key) const {
  const std::optional<Attribute> found = find(key);
  return found && found->boolean();
}

std::string_view Op::call_target() const {
  return name == "stablehlo.custom_call" ? attribute("call_target_name").name() : "";
}

std::optional<Attribute> Op::callee() const {
  if (name == "func.call") return attribute("callee");
  if (name == "stablehlo.composite") return attribute("decomposition");
  return std::nullopt;
}

void Op::fail_with(Status status, const std::string& message) const {
  section->source->fail(at, Failure(status, fmt::format("{} {}", name, message)));
}

void Op::refuse_as_unsupported() const {
  const std::string_view target = call_target();
  fail_with(Status::kUnsupported,
            target.empty() ? "is not supported" : fmt::format("@{} is not supported", target));
}

const Type& Module::type_of(Name value) const {
  const Declaration& declared = values[value];
  if (!declared.type) refuse_type(*section, declared.type_at);
  return *declared.type;
}

Types Module::types_of(const std::vector<Name>& names) const {
  Types types;
  for (const Name value : names) types.push_back(type_of(value));
  return types;
}

const Function& Module::function(const Attribute& symbol) const {
  const auto found = functions.find(symbol.name());
  if (found == functions.end()) symbol.fail("there is no function @{}", symbol.name());
  return found->second;
}

Functions Module::entries(const std::string& wanted) const {
  const std::string_view entry = wanted.empty() ? "main" : std::string_view(wanted);
  const auto found = functions.find(entry.substr(entry.starts_with('@') ? 1 : 0));
  if (found != functions.end()) return {&found->second};
  if (!wanted.empty()) refuse("{} has no function @{}", section->source->name(), wanted);

  Functions all;
  for (const auto& [unused, function] : functions) all.push_back(&function);
  if (all.empty()) Scanner(*section, 0).fail(op.at, "this module has no function");
  std::set<std::string_view> called;
  for (const Op* caller : reachable_ops(all)) {
    if (const std::optional<Attribute> callee = caller->callee()) called.insert(callee->name());
  }
  Functions roots = all;
  std::erase_if(
      roots, [&](const Function* each) { return !each->is_public || called.contains(each->name); });
  return roots.empty() ? all : roots;
}

std::vector<const Op*> Module::reachable_ops(const Functions& roots) const {
  std::vector<const Op*> ops;
  std::set<const Function*> seen;
  const auto visit = [&](const Function& each) {
    if (seen.insert(&each).second) collect_ops(each.body(), ops);
  };
  for (const Function* root : roots) visit(*root);
  for (size_t next = 0; next != ops.size();) {
    if (const std::optional<Attribute> callee = ops[next++]->callee()) visit(function(*callee));
  }
  std::ranges::stable_sort(ops, {}, &Op::at);
  return ops;
}

}  // namespace rf::hlo
