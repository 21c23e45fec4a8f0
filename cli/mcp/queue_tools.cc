#include "cli/mcp/run_options.h"
#include "cli/mcp/tool.h"

namespace snodo::mcp {

Tools QueueTools() {
  const Parameter plan = Required("plan", kText, "The plan").As("PLAN");
  return {
      {"queue_list", "The queues, each with its plans in order.", {}, Runs("queue list")},
      {"queue_validate",
       "Says whether each queue can run, whether it is being run, and what stops it.",
       {Optional("queue", kText, "Only this queue").As("QUEUE")},
       Runs("queue validate")},
      {"queue_create",
       "Adds a queue.",
       {Required("name", kText, "Its name").As("NAME")},
       Runs("queue create")},
      {"queue_remove", "Takes a plan out of its queue.", {plan}, Runs("queue remove")},
      {"queue_move",
       "Moves a plan within its queue, or to another.",
       {plan, Optional("front", kFlag, "To the front").As("--front"),
        Optional("before", kText, "Before this plan").As("--before"),
        Optional("after", kText, "After this plan").As("--after"),
        Optional("queue", kText, "To this queue").As("--to")},
       Runs("queue move")},
      {"queue_run",
       "Runs a queue's plans in order. Returns at once, with the job of the first; each later plan "
       "has a job of its own.",
       {Optional("queues", kList, "Queues to run side by side; by default `default`").As("QUEUES"),
        Optional("all", kFlag, "Run every queue, one after another").As("--all"),
        Optional("non_blocking", kFlag, "Leave a plan that does not complete, and go on")
            .As("--non-blocking"),
        Optional("parallel_run", kNumber, "With non_blocking: plans at once").As("--parallel-run"),
        ProtocolParameter(), MockParameter()},
       [](const ToolCall& call) { return StartRun(call, "queue run"); }},
  };
}

}  // namespace snodo::mcp
