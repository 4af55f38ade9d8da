#include "bootstrap/unique_id.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"

namespace rf::bootstrap {
namespace {

enum Outcome : int { kAccepted, kRefusedAsForeign, kRefusedOtherwise, kNoNamespace };

Outcome open_in_new_namespace(const rf_unique_id& id) {
  if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return kNoNamespace;
  try {
    (void)open_unique_id(id);
    return kAccepted;
  } catch (const Error& error) {
    const bool says_why = std::string_view(error.what()).find("another host") != std::string::npos;
    return says_why ? kRefusedAsForeign : kRefusedOtherwise;
  }
}

TEST(UniqueId, IsRefusedWhereItsMakerCannotBeReached) {
  const rf_unique_id id = make_unique_id();
  EXPECT_NO_THROW((void)open_unique_id(id));
  const pid_t child = fork();
  if (child == 0) _exit(open_in_new_namespace(id));
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_TRUE(WIFEXITED(status));
  if (WEXITSTATUS(status) == kNoNamespace) GTEST_SKIP() << "network namespaces are not permitted";
  EXPECT_EQ(WEXITSTATUS(status), kRefusedAsForeign);
}

}  // namespace
}  // namespace rf::bootstrap
