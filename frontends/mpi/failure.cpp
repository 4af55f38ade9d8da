#include "failure.hpp"

#include <array>
#include <cstdio>
#include <map>
#include <mutex>

namespace rf::mpi {
namespace {

// An MPI has room for only so many codes, and cannot take one back.
constexpr size_t kMostCodes = 256;

std::string text_of(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  PMPI_Error_string(code, text.data(), &length);
  return text.data();
}

// Gives the class itself if the host has no code for the text.
int add_code(int error_class, const std::string& text) {
  int code = error_class;
  const bool is_added = PMPI_Add_error_code(error_class, &code) == MPI_SUCCESS &&
                        PMPI_Add_error_string(code, text.c_str()) == MPI_SUCCESS;
  return is_added && text_of(code) == text ? code : error_class;
}

// A code of that class for which MPI_Error_string gives the message. MPICH keeps a message only in
// a class that was added, so there it is of a stand-in with that class's text.
int find_code(int error_class, const std::string& message) {
  static std::mutex mutex;
  static auto& codes = *new std::map<std::string, int>();
  static auto& stand_ins = *new std::map<int, int>();
  const std::scoped_lock lock(mutex);
  if (const auto found = codes.find(message); found != codes.end()) return found->second;
  if (codes.size() == kMostCodes) return error_class;
  const std::string text = message.substr(0, MPI_MAX_ERROR_STRING - 1);
  if (!stand_ins.contains(error_class)) {
    if (const int code = add_code(error_class, text); code != error_class)
      return codes[message] = code;
    int stand_in = error_class;
    if (PMPI_Add_error_class(&stand_in) != MPI_SUCCESS) return error_class;
    PMPI_Add_error_string(stand_in, text_of(error_class).c_str());
    stand_ins[error_class] = stand_in;
  }
  return codes[message] = add_code(stand_ins[error_class], text);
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
  PMPI_Error_class(code, &error_class);
  throw Failure(error_class, text_of(code));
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
