#include "cli/checkout/project.h"

#include "common/config/code_hosts.h"
#include "common/task/task.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

TEST(ProjectTest, EverySpellingOfARemoteGivesOneId) {
  for (const char* url : {"git@Example.com:Team/Shop.git", "https://example.com/team/shop",
                          "https://me:p@ss@example.com:8443/team/shop.git/",
                          "ssh://git@example.com:22/team/shop.git", "example.com:team/shop"}) {
    EXPECT_EQ(NormalizeRemote(url), "example.com/team/shop") << url;
  }
  for (const char* url : {"/srv/shop.git", "../shop", "file:///srv/shop.git", ""})
    EXPECT_EQ(NormalizeRemote(url), "") << url;
}

TEST(ProjectTest, ATasksBranchIsItsFirstFiveWords) {
  EXPECT_EQ(TaskBranch("task", "task_1", "Add a --quiet\nflag, please, now"),
            "task/task_1/add-a---quiet-flag-please");
  EXPECT_EQ(TaskBranch("task", "task_1", "日本語 ../.."), "task/task_1/task");
}

}  // namespace
}  // namespace snodo::test
