#include "fold.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "failure.hpp"

namespace rf::mpi {
namespace {

// Of the room for one unpacked operand, and the most that one element may span.
constexpr int64_t kOperandBytes = 64 << 10;
constexpr int64_t kAlignment = 64;

// An op may copy whole structs of which the type names only some fields.
int64_t margin_of(const Datatype& type) { return std::abs(type.extent); }
int64_t room_for(const Datatype& type) { return kOperandBytes + 2 * margin_of(type) + kAlignment; }

constexpr unsigned set_of(std::initializer_list<Kind> kinds) {
  unsigned set = 0;
  for (const Kind kind : kinds) set |= 1U << static_cast<unsigned>(kind);
  return set;
}

struct PredefinedOp {
  MPI_Op handle;
  rf_op op;
  unsigned kinds;
};

const PredefinedOp* find_predefined(MPI_Op handle) {
  using enum Kind;
  constexpr unsigned kNumbers = set_of({kInteger, kFloat, kComplex});
  constexpr unsigned kOrdered = set_of({kInteger, kFloat});
  constexpr unsigned kTruths = set_of({kInteger, kLogical});
  constexpr unsigned kBits = set_of({kInteger, kByte});
  static const auto ops = std::to_array<PredefinedOp>({
      {MPI_SUM, RF_SUM, kNumbers},
      {MPI_MAX, RF_MAX, kOrdered},
      {MPI_MIN, RF_MIN, kOrdered},
      {MPI_PROD, RF_PROD, kNumbers},
      {MPI_LAND, RF_LAND, kTruths},
      {MPI_LOR, RF_LOR, kTruths},
      {MPI_LXOR, RF_LXOR, kTruths},
      {MPI_BAND, RF_BAND, kBits},
      {MPI_BOR, RF_BOR, kBits},
      {MPI_BXOR, RF_BXOR, kBits},
      {MPI_MINLOC, RF_MINLOC, set_of({kPair})},
      {MPI_MAXLOC, RF_MAXLOC, set_of({kPair})},
      {MPI_REPLACE, 0, 0},
      {MPI_NO_OP, 0, 0},
  });
  const auto* found = std::ranges::find(ops, handle, &PredefinedOp::handle);
  return found == ops.end() ? nullptr : found;
}

}  // namespace

Fold::Fold(MPI_Datatype type, MPI_Op op) : type_(Datatype::of(type)), host_op_(op) {
  if (op == MPI_OP_NULL || op == MPI_Op()) throw Failure(MPI_ERR_OP, "the op is null");
  const PredefinedOp* predefined = find_predefined(op);
  if (predefined == nullptr) {
    is_user_defined_ = true;
    leave_to_host(type_);
    return;
  }
  const Datatype* base = type_.base;
  if (base == nullptr || (predefined->kinds & set_of({base->kind})) == 0) return;
  const bool is_padded = base->size != base->extent;
  if (base->dtype == 0 || (is_padded && base->handle != type)) {
    leave_to_host(*base);
    return;
  }
  dtype_ = base->dtype;
  op_ = predefined->op;
  element_bytes_ = base->extent;
  if (!is_padded) return;
  // rankfold's pairs include their padding, which in the program's buffers is not MPI's to touch.
  type_.filled_bytes = type_.size;
  type_.size = type_.extent;
  type_.is_run = false;
}

void Fold::leave_to_host(const Datatype& element) {
  const bool is_dense = element.is_dense(2);
  if (element.size > RF_MAX_USER_ELEMENT_SIZE ||
      (!is_dense && std::max(element.true_extent, std::abs(element.extent)) > kOperandBytes)) {
    return;
  }
  if (!is_dense) room_ = std::make_unique_for_overwrite<std::byte[]>(2 * room_for(element));
  element_ = &element;
  element_bytes_ = std::max<int64_t>(element.size, 1);
  op_ = RF_USER;
  options_ = {};
  options_.struct_size = sizeof options_;
  options_.user_element_size = element_bytes_;
  options_.user_context = this;
  options_.user_function = [](void* context, const void* left, void* right, size_t count) {
    Fold& self = *static_cast<Fold*>(context);
    try {
      self.apply(displace(left, 0), displace(right, 0), static_cast<int64_t>(count));
    } catch (const std::exception&) {
      self.failure_ = std::current_exception();
    }
  };
}

void Fold::apply(const std::byte* left, std::byte* right, int64_t count) {
  const Datatype& type = *element_;
  const int64_t step = std::abs(type.extent);
  int64_t most = INT_MAX;
  if (room_) most = step < type.true_extent ? 1 : 1 + (kOperandBytes - type.true_extent) / step;

  for (int64_t done = 0; done < count; done += most) {
    const int portion = static_cast<int>(std::min(most, count - done));
    const std::byte* in = left + done * type.size;
    std::byte* in_out = right + done * type.size;
    if (!room_) {
      check_host(PMPI_Reduce_local(displace(in, -type.true_start),
                                   displace(in_out, -type.true_start), portion, type.handle,
                                   host_op_));
      continue;
    }
    // An aligned buffer address from which the elements fall within that half of the room.
    const int64_t lowest = type.true_start + std::min<int64_t>(0, (portion - 1) * type.extent);
    const auto buffer_in = [&](int half) {
      std::byte* least = displace(&room_[half * room_for(type) + margin_of(type)], -lowest);
      return displace(least, -reinterpret_cast<intptr_t>(least) & (kAlignment - 1));
    };
    type.unpack(in, buffer_in(0), portion);
    type.unpack(in_out, buffer_in(1), portion);
    check_host(PMPI_Reduce_local(buffer_in(0), buffer_in(1), portion, type.handle, host_op_));
    type.pack(buffer_in(1), portion, in_out);
  }
}

void Fold::throw_any_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace rf::mpi
