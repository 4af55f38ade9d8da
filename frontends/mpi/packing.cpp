// Datatype::pack and unpack. On one kind of machine, both MPIs pack the data's bytes and no more.
#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "datatype.hpp"
#include "failure.hpp"
#include "host.hpp"

namespace rf::mpi {
namespace {

// Any number of bytes, as one element.
class ByteRun {
 public:
  explicit ByteRun(int64_t bytes) {
    constexpr int kPiece = 1 << 30;
    MPI_Datatype piece = MPI_DATATYPE_NULL;
    check_host(PMPI_Type_contiguous(kPiece, MPI_BYTE, &piece));
    const std::array counts = {static_cast<int>(bytes / kPiece), static_cast<int>(bytes % kPiece)};
    const std::array<MPI_Aint, 2> starts = {0, bytes - bytes % kPiece};
    const std::array<MPI_Datatype, 2> types = {piece, MPI_BYTE};
    check_host(PMPI_Type_create_struct(2, counts.data(), starts.data(), types.data(), &handle));
    PMPI_Type_free(&piece);
    check_host(PMPI_Type_commit(&handle));
  }
  ByteRun(const ByteRun&) = delete;
  ByteRun& operator=(const ByteRun&) = delete;
  ~ByteRun() { PMPI_Type_free(&handle); }

  MPI_Datatype handle = MPI_DATATYPE_NULL;
};

// Calls copy(elements, packed, count) for portions whose bytes an int can count, where there are
// any.
template <typename Copy>
void in_portions(const Datatype& type, const void* buffer, const void* packed, int64_t count,
                 const Copy& copy) {
  if (type.size == 0) return;
  const int64_t most = type.filled_bytes != 0 ? 1 : std::max<int64_t>(1, INT_MAX / type.size);
  for (int64_t done = 0; done < count; done += most) {
    copy(displace(buffer, done * type.extent), displace(packed, done * type.size),
         static_cast<int>(std::min(most, count - done)));
  }
}

// MPICH's MPI_Pack refuses MPI_BOTTOM.
bool suits_mpi_pack(const Datatype& type, const void* buffer) {
  return type.size <= INT_MAX && buffer != MPI_BOTTOM;
}

}  // namespace

void Datatype::pack(const std::byte* buffer, int64_t count, std::byte* packed) const {
  in_portions(*this, buffer, packed, count, [&](const std::byte* from, std::byte* to, int portion) {
    int position = 0;
    if (filled_bytes != 0) {
      std::memcpy(to, from, filled_bytes);
    } else if (suits_mpi_pack(*this, from)) {
      check_host(PMPI_Pack(from, portion, handle, to, portion * size, &position, private_comm()));
    } else {
      copy_by_host(from, portion, handle, to, 1, ByteRun(portion * size).handle);
    }
  });
}

void Datatype::unpack(const std::byte* packed, std::byte* buffer, int64_t count) const {
  in_portions(*this, buffer, packed, count, [&](std::byte* to, const std::byte* from, int portion) {
    int position = 0;
    if (filled_bytes != 0) {
      std::memcpy(to, from, filled_bytes);
    } else if (suits_mpi_pack(*this, to)) {
      check_host(PMPI_Unpack(from, portion * size, &position, to, portion, handle, private_comm()));
    } else {
      copy_by_host(from, 1, ByteRun(portion * size).handle, to, portion, handle);
    }
  });
}

}  // namespace rf::mpi
