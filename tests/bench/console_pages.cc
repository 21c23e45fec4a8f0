#include "tests/bench/console_pages.h"

#include <iostream>

#include "tests/bench/measure.h"
#include "tests/support/visitor.h"

namespace snodo::test {
namespace {

constexpr int kPageRuns = 7;

void PrintTime(std::string_view work, double milliseconds) {
  std::cout << absl::StrFormat("    %-46s %6.0f ms\n", work, milliseconds) << std::flush;
}

}  // namespace

void PrintConsolePages(const Scene& scene) {
  const Machine& machine = scene.machine();
  const std::string project = machine.Sql("SELECT id FROM projects")[0];
  const std::string hash = machine.Sql("SELECT protocol_hash FROM projects")[0];
  const std::string task =
      machine.Sql("SELECT id FROM tasks WHERE number > 50000 ORDER BY number LIMIT 1")[0];
  const Json link = MakeLink(machine);
  Visitor visitor(link["console_url"]);
  visitor.Redeem(link);
  const auto call = [&](const std::string& method, const Json& request) {
    const HttpResponse response = visitor.Call(method, request);
    if (response.status != 200) throw std::runtime_error(method + ": " + response.body);
    return response.body;
  };
  const auto ask = [&](const std::string& method, Json request = Json::object()) {
    request["projectId"] = project;
    return call(method, request);
  };
  const std::vector<std::pair<std::string, std::function<void()>>> pages = {
      {"Inbox",
       [&] {
         call("ListConsoleProjects", Json::object());
         ask("ListTasks", {{"withPendingDecisions", true}});
       }},
      {"Tasks", [&] { ask("ListTasks"); }},
      {"A task, with its diff, timeline and log",
       [&] {
         call("GetTask", {{"id", task}});
         call("GetTaskDiff", {{"taskId", task}});
         ask("SearchEvents", {{"taskId", task}});
         call("WatchTask", {{"taskId", task}});
       }},
      {"Plans", [&] { ask("ListRecentPlans"); }},
      {"Lanes", [&] { ask("ListLanes"); }},
      {"Workers", [&] { call("GetServerStatus", Json::object()); }},
      {"Protocol",
       [&] {
         ask("GetProtocol");
         ask("ListProtocols");
         ask("DescribeProtocol", {{"protocolHash", hash}});
       }},
      {"Audit log",
       [&] {
         ask("SearchEvents");
         ask("GetCheckpoint");
       }},
      {"Trends, 30 days", [&] { ask("GetTrends", {{"days", 30}}); }},
      {"Trends, 365 days", [&] { ask("GetTrends", {{"days", 365}}); }},
  };

  std::cout << "The web console, with 100,000 tasks and a million events\n";

  for (const auto& [name, open] : pages) {
    std::vector<double> times(kPageRuns);
    for (double& time : times) time = Milliseconds(open);
    PrintTime(name, Median(times));
  }
  PrintTime(
      "A search of every event that finds none", Milliseconds([&] {
        std::string token;
        do {
          token = TextMember(
              Must(ParseJson(ask("SearchEvents", {{"text", "nowhere"}, {"pageToken", token}}))),
              "nextPageToken");
        } while (!token.empty());
      }));
  PrintTime("Hashing every event again", Milliseconds([&] { ask("VerifyAuditLog"); }));
}

}  // namespace snodo::test
