#include "failure.hpp"

#include <array>
#include <cstdio>
#include <map>
#include <mutex>

namespace rf::mpi {
namespace {

// An MPI has room for only so many codes, and cannot take one back.
constexpr size_t kMostCodes = 256;

// A code of that class for which MPI_Error_string gives the message.
int find_code(int error_class, const std::string& message) {
  static std::mutex mutex;
  static auto& codes = *new std::map<std::string, int>();
  const std::scoped_lock lock(mutex);
  if (const auto found = codes.find(message); found != codes.end()) return found->second;
  int code = error_class;
  if (codes.size() == kMostCodes || PMPI_Add_error_code(error_class, &code) != MPI_SUCCESS) {
    return error_class;
  }
  PMPI_Add_error_string(code, message.substr(0, MPI_MAX_ERROR_STRING - 1).c_str());
  return codes[message] = code;
}

bool has_fatal_handler(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  if (PMPI_Comm_get_errhandler(comm, &handler) != MPI_SUCCESS) return false;
  bool is_fatal = handler == MPI_ERRORS_ARE_FATAL;
#ifdef MPI_ERRORS_ABORT
  is_fatal |= handler == MPI_ERRORS_ABORT;
#endif
  PMPI_Errhandler_free(&handler);
  return is_fatal;
}

int describe_current_exception(MPI_Comm comm, const char* function) {
  int error_class = MPI_ERR_INTERN;
  std::string message = std::string("rankfold: ") + function + ": ";
  try {
    throw;
  } catch (const Failure& failure) {
    error_class = failure.error_class();
    message += failure.what();
  } catch (const std::bad_alloc&) {
    error_class = MPI_ERR_NO_MEM;
    message += "out of memory";
  } catch (const std::exception& error) {
    message += error.what();
  }
  // What an MPI prints as it ends the job is cut short, and often lost.
  if (has_fatal_handler(comm)) std::fprintf(stderr, "%s\n", message.c_str());
  return find_code(error_class, message);
}

}  // namespace

Failure Failure::from_status(rf_status status) {
  const bool is_own_mistake = status == RF_ERROR_INVALID_ARGUMENT;
  return {is_own_mistake ? MPI_ERR_ARG : MPI_ERR_OTHER, rf_last_error()};
}

void throw_host_error(int code) {
  int error_class = MPI_ERR_OTHER;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  PMPI_Error_class(code, &error_class);
  PMPI_Error_string(code, text.data(), &length);
  throw Failure(error_class, text.data());
}

int report_current_exception(MPI_Comm comm, const char* function) {
  int code = MPI_ERR_NO_MEM;
  try {
    code = describe_current_exception(comm, function);
  } catch (const std::bad_alloc&) {
    // The class alone must do.
  }
  PMPI_Comm_call_errhandler(comm, code);
  return code;
}

}  // namespace rf::mpi
