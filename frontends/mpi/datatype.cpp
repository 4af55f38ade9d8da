#include "datatype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "failure.hpp"

namespace rf::mpi {
namespace {

Datatype measure(MPI_Datatype handle) {
  MPI_Count size = 0;
  MPI_Count start = 0;
  MPI_Count extent = 0;
  MPI_Count true_start = 0;
  MPI_Count true_extent = 0;
  check_host(PMPI_Type_size_x(handle, &size));
  check_host(PMPI_Type_get_extent_x(handle, &start, &extent));
  check_host(PMPI_Type_get_true_extent_x(handle, &true_start, &true_extent));
  return {handle, size, extent, true_start, true_extent};
}

rf_dtype find_dtype(Kind kind, int64_t size, bool is_signed) {
  constexpr std::array<rf_dtype, 4> kSigned = {RF_I8, RF_I16, RF_I32, RF_I64};
  constexpr std::array<rf_dtype, 4> kUnsigned = {RF_U8, RF_U16, RF_U32, RF_U64};
  const auto bytes = static_cast<uint64_t>(size);
  if ((kind == Kind::kInteger || kind == Kind::kByte) && std::has_single_bit(bytes) && size <= 8) {
    return (is_signed ? kSigned : kUnsigned)[std::countr_zero(bytes)];
  }
  if (kind == Kind::kFloat && (size == 4 || size == 8)) return size == 4 ? RF_F32 : RF_F64;
  if (kind == Kind::kComplex && size == 8) return RF_COMPLEX64;
  return kind == Kind::kComplex && size == 16 ? RF_COMPLEX128 : 0;
}

// type must be where it will stay.
void mark_as_predefined(Datatype& type, Kind kind, bool is_signed = true) {
  type.is_run = type.size == type.true_extent;
  type.base = &type;
  type.kind = kind;
  type.dtype = find_dtype(kind, type.size, is_signed);
}

using Table = std::unordered_map<MPI_Datatype, Datatype>;

const Table& make_predefined() {
  Table& table = *new Table();
  const auto add = [&](Kind kind, std::initializer_list<MPI_Datatype> handles,
                       bool is_signed = true) {
    for (const auto& handle : handles) {
      if (handle == MPI_DATATYPE_NULL) continue;
      mark_as_predefined(table[handle] = measure(handle), kind, is_signed);
    }
  };
  const auto add_as = [&](Kind kind, MPI_Datatype handle, rf_dtype dtype) {
    add(kind, {handle});
    if (handle == MPI_DATATYPE_NULL) return;
    Datatype& type = table[handle];
    if (type.is_run && type.extent == static_cast<int64_t>(rf_dtype_size(dtype)))
      type.dtype = dtype;
  };
  add(Kind::kInteger,
      {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T,
       MPI_INT32_T, MPI_INT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_INTEGER});
  add(Kind::kInteger,
      {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
       MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T},
      false);
  add(Kind::kInteger, {MPI_CHAR}, std::is_signed_v<char>);
  add(Kind::kByte, {MPI_BYTE}, false);
  add(Kind::kFloat, {MPI_FLOAT, MPI_DOUBLE, MPI_LONG_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION});
  add(Kind::kComplex,
      {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
       MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX});
  add(Kind::kLogical, {MPI_LOGICAL});
  add_as(Kind::kLogical, MPI_C_BOOL, RF_BOOL);
  add_as(Kind::kLogical, MPI_CXX_BOOL, RF_BOOL);
  add(Kind::kPair, {MPI_SHORT_INT, MPI_LONG_DOUBLE_INT, MPI_2REAL, MPI_2DOUBLE_PRECISION});
  add_as(Kind::kPair, MPI_FLOAT_INT, RF_F32_I32);
  add_as(Kind::kPair, MPI_DOUBLE_INT, RF_F64_I32);
  add_as(Kind::kPair, MPI_LONG_INT, RF_I64_I32);
  add_as(Kind::kPair, MPI_2INT, RF_I32_I32);
  add_as(Kind::kPair, MPI_2INTEGER, RF_I32_I32);
  // An MPI has these only if its Fortran compiler does.
#ifdef MPI_INTEGER8
  add(Kind::kInteger, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8});
  add(Kind::kFloat, {MPI_REAL4, MPI_REAL8});
  add(Kind::kComplex, {MPI_COMPLEX8, MPI_COMPLEX16});
#endif
#ifdef MPI_REAL16
  add(Kind::kFloat, {MPI_REAL16});
#endif
#ifdef MPI_COMPLEX32
  add(Kind::kComplex, {MPI_COMPLEX32});
#endif
  return table;
}

// How a type was made, and of which others.
class Recipe {
 public:
  explicit Recipe(MPI_Datatype handle) {
#if MPI_VERSION >= 4
    std::array<MPI_Count, 4> n{};
    check_host(PMPI_Type_get_envelope_c(handle, n.data(), &n[1], &n[2], &n[3], &combiner));
#else
    std::array<int, 4> n{};
    check_host(PMPI_Type_get_envelope(handle, n.data(), &n[1], &n[3], &combiner));
#endif
    if (n[3] == 0) return;
    std::vector<int> integers(n[0] + 1);
    std::vector<MPI_Aint> addresses(n[1] + 1);
    std::vector<MPI_Datatype> types(n[3]);
#if MPI_VERSION >= 4
    std::vector<MPI_Count> counts(n[2] + 1);
    check_host(PMPI_Type_get_contents_c(handle, n[0], n[1], n[2], n[3], integers.data(),
                                        addresses.data(), counts.data(), types.data()));
#else
    check_host(PMPI_Type_get_contents(handle, n[0], n[1], n[3], integers.data(), addresses.data(),
                                      types.data()));
#endif
    parts = std::move(types);
  }
  Recipe(const Recipe&) = delete;
  Recipe& operator=(const Recipe&) = delete;

  // Copies what is known of the parts, since their handles must be freed.
  [[nodiscard]] std::vector<Datatype> take_parts() {
    std::vector<Datatype> known;
    for (MPI_Datatype& part : parts) {
      check_host(PMPI_Type_commit(&part));
      const Datatype& type = Datatype::of(part);
      known.push_back(type);
      if (type.base != &type) PMPI_Type_free(&part);
    }
    return known;
  }

  int combiner = MPI_COMBINER_NAMED;
  std::vector<MPI_Datatype> parts;
};

// Packs a pattern, which spares a case for each way of making types.
bool packs_in_order(const Datatype& type) {
  std::vector<std::byte> element(type.size);
  std::vector<std::byte> packed(type.size);
  for (const int shift : {0, 8}) {
    for (size_t at = 0; at < element.size(); ++at)
      element[at] = static_cast<std::byte>(at >> shift);
    type.pack(displace(element.data(), -type.true_start), 1, packed.data());
    if (packed != element) return false;
  }
  return true;
}

void analyse(Datatype& type) {
  constexpr int64_t kLongestPattern = 1 << 16;
  Recipe recipe(type.handle);
  switch (recipe.combiner) {
    case MPI_COMBINER_NAMED:
      return mark_as_predefined(type, Kind::kOther);
    case MPI_COMBINER_F90_INTEGER:
      return mark_as_predefined(type, Kind::kInteger);
    case MPI_COMBINER_F90_REAL:
      return mark_as_predefined(type, Kind::kFloat);
    case MPI_COMBINER_F90_COMPLEX:
      return mark_as_predefined(type, Kind::kComplex);
    default:
      break;
  }
  const std::vector<Datatype> parts = recipe.take_parts();
  if (parts.empty()) return;
  const auto has_first_base = [&](const Datatype& part) { return part.base == parts[0].base; };
  if (std::ranges::all_of(parts, has_first_base)) type.base = parts[0].base;
  if (type.size != type.true_extent || type.size == 0) return;
  if (recipe.combiner == MPI_COMBINER_DUP || recipe.combiner == MPI_COMBINER_RESIZED ||
      recipe.combiner == MPI_COMBINER_CONTIGUOUS) {
    type.is_run = parts[0].is_dense(type.size / parts[0].size);
  } else {
    type.is_run = type.size <= kLongestPattern && packs_in_order(type);
  }
}

int make_keyval() {
  int keyval = MPI_KEYVAL_INVALID;
  const auto forget = [](MPI_Datatype, int, void* known, void*) {
    delete static_cast<Datatype*>(known);
    return MPI_SUCCESS;
  };
  check_host(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &keyval, nullptr));
  return keyval;
}

}  // namespace

const Datatype& Datatype::of(MPI_Datatype handle) {
  static const Table& predefined = make_predefined();
  if (const auto found = predefined.find(handle); found != predefined.end()) return found->second;
  if (handle == MPI_DATATYPE_NULL || handle == MPI_Datatype()) {
    throw Failure(MPI_ERR_TYPE, "the datatype is null");
  }

  static const int keyval = make_keyval();
  static std::recursive_mutex mutex;
  const std::scoped_lock lock(mutex);
  Datatype* known = nullptr;
  int is_known = 0;
  check_host(PMPI_Type_get_attr(handle, keyval, static_cast<void*>(&known), &is_known));
  if (is_known != 0) return *known;
  auto type = std::make_unique<Datatype>(measure(handle));
  analyse(*type);
  check_host(PMPI_Type_set_attr(handle, keyval, type.get()));
  return *type.release();
}

}  // namespace rf::mpi
