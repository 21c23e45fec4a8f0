#include <absl/strings/match.h>

#include "cli/commands/audit.h"
#include "cli/commands/commands.h"
#include "cli/record/event_text.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "snodo/v1/console_service.grpc.pb.h"

namespace snodo {
namespace {

constexpr int kDefaultLimit = 50;
constexpr size_t kSummaryBytes = 140;

// A date or time, local unless it says otherwise, or an age such as `90m` or `7d`.
absl::StatusOr<absl::Time> ParseMoment(const Args& args, const std::string& option,
                                       absl::Time fallback) {
  if (!args.Has(option)) return fallback;
  const std::string text = absl::AsciiStrToLower(CleanText(args.Text(option)));
  const bool in_days = text.ends_with('d');
  if (absl::Duration age;
      absl::ParseDuration(in_days ? text.substr(0, text.size() - 1) + "h" : text, &age))
    return absl::Now() - age * (in_days ? 24 : 1);
  for (const char* format :
       {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S",
        "%Y-%m-%d%ET%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    if (absl::Time time; absl::ParseTime(format, text, absl::LocalTimeZone(), &time, nullptr))
      return time;
  }
  return UsageError(option +
                    " takes a date such as 2027-01-31, a time such as 2027-01-31T14:30, or an age "
                    "such as 2h or 7d");
}

struct Filter {
  static absl::StatusOr<Filter> From(const Args& args) {
    Filter filter{.types = SplitList(absl::AsciiStrToLower(args.Text("--type"))),
                  .text = args.Text("--grep")};
    for (const auto& [option, field] :
         {std::pair("--task", "task_ref"), {"--session", "session_id"}}) {
      if (args.Has(option)) filter.fields[field] = args.Text(option);
    }
    ABSL_ASSIGN_OR_RETURN(filter.since, ParseMoment(args, "--since", absl::InfinitePast()));
    ABSL_ASSIGN_OR_RETURN(filter.until, ParseMoment(args, "--until", absl::InfiniteFuture()));
    return filter;
  }

  // Lets the controller leave out most of what does not match.
  v1::ReadAuditLogRequest Request() const {
    v1::ReadAuditLogRequest request;
    if (!types.empty()) {
      auto& any = *request.add_filters();
      for (const std::string& type : types) any.add_texts(DumpJson(type));
    }
    for (const auto& [field, value] : fields) request.add_filters()->add_texts(DumpJson(value));
    // As a line spells it, without the quotes.
    if (const std::string spelled = DumpJson(text); !text.empty())
      request.add_filters()->add_texts(spelled.substr(1, spelled.size() - 2));
    return request;
  }

  bool Matches(const Json& event) const {
    return (types.empty() || std::ranges::contains(types, TextMember(event, "event_type"))) &&
           std::ranges::all_of(fields,
                               [&](const auto& field) {
                                 return TextMember(Member(event, "data"), field.first) ==
                                        field.second;
                               }) &&
           TimeOf(event) >= since && TimeOf(event) < until;
  }

  std::vector<std::string> types;
  std::string text;
  std::map<std::string, std::string> fields;
  absl::Time since;
  absl::Time until;
};

std::string Summary(const Json& event) {
  const Json& data = Member(event, "data");
  return FirstLine(
      absl::StrFormat("%-6d %s  %-24s %-17s %s", IntMember(event, "sequence"),
                      absl::FormatTime("%Y-%m-%d %H:%M:%S", TimeOf(event), absl::LocalTimeZone()),
                      TextMember(event, "event_type"), TextMember(data, "task_ref"),
                      DetailsOf(event)),
      70 + kSummaryBytes);
}

// Narrows `request` to the stretch of the chain that holds the task's events, if the controller's
// index knows it.
void NarrowToTask(const RemoteChain& chain, const std::string& task_id,
                  v1::ReadAuditLogRequest& request) {
  v1::SearchEventsRequest search;
  search.set_project_id(chain.project_id);
  search.set_task_id(task_id);
  search.set_page_size(INT32_MAX);
  const auto found = chain.client.Call(&v1::ConsoleService::Stub::SearchEvents, search);
  if (!found.ok() || found->lines().empty() || found->events_unindexed() > 0) return;
  const auto sequence = [](const std::string& line) {
    return IntMember(ParseJson(line).value_or(Json()), "sequence");
  };
  request.set_end(sequence(*found->lines().begin()) + 1);
  if (found->next_page_token().empty()) request.set_start(sequence(*found->lines().rbegin()));
}

// Points `request` at the last `limit` events that match.
absl::Status FindStart(const RemoteChain& chain, const Filter& filter, int limit,
                       v1::ReadAuditLogRequest& request) {
  v1::ReadAuditLogRequest backwards = request;
  backwards.set_backwards(true);
  // If every event matches, only the chain's length is needed.
  const bool all_match = request.filters().empty() && filter.since == absl::InfinitePast() &&
                         filter.until == absl::InfiniteFuture();
  if (all_match) backwards.set_end(0);
  std::optional<int64_t> start;
  ABSL_ASSIGN_OR_RETURN(const ChainHead head, chain.Read(backwards, [&](std::string_view line) {
    const Json event = ParseJson(line).value_or(Json());
    if (!filter.Matches(event))
      return TimeOf(event) < filter.since - absl::Hours(24) ? absl::CancelledError()
                                                            : absl::OkStatus();
    start = IntMember(event, "sequence");
    return --limit > 0 ? absl::OkStatus() : absl::CancelledError();
  }));
  if (all_match) start = std::max<int64_t>(0, head.event_count - limit);
  request.set_start(start.value_or(head.event_count));
  if (!request.has_end()) request.set_end(head.event_count);
  return absl::OkStatus();
}

Outcome Log(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Filter filter, Filter::From(args));
  ABSL_ASSIGN_OR_RETURN(const RemoteChain chain, OpenChain(args, /*settle=*/true));
  const bool follow = args.Has("--follow");
  v1::ReadAuditLogRequest request = filter.Request();
  if (args.Has("--task") && chain.copy.empty() && !follow)
    NarrowToTask(chain, args.Text("--task"), request);
  if (const int limit = args.Number("--limit", kDefaultLimit); limit > 0)
    ABSL_RETURN_IF_ERROR(FindStart(chain, filter, limit, request));
  if (follow) request.clear_end();
  request.set_follow(follow);

  // An object that never ends could not be read, so following gives lines.
  EventPrinter printer(follow ? Args({}, "") : args, "snodo.audit.log.v1");
  bool found = false;
  const auto show = [&](std::string_view line) {
    const Json event = ParseJson(line).value_or(Json());
    if (!filter.Matches(event)) return absl::OkStatus();
    found = true;
    return args.json() ? printer.Add(line) : printer.Add(Summary(event));
  };
  const absl::Status status = chain
                                  .Read(request, show,
                                        [&](const ChainHead&) {
                                          printer.Flush();
                                          return absl::OkStatus();
                                        })
                                  .status();
  if (status.ok() && !found && !args.json()) Print("No events match.");
  return printer.Finish(status);
}

}  // namespace

Command AuditLogCommand() {
  return {.name = "log",
          .help = "Show the latest events, oldest first",
          .options = WithChainOptions(
              {{"--type,-t", kText, "Only these types, with commas between"},
               {"--task", kText, "Only this task's"},
               {"--session", kText, "Only this session's"},
               {"--grep", kText, "Only those that hold this text"},
               {"--since", kText, "From this date, time or age, such as 2027-01-31 or 2h"},
               {"--until", kText, "Before this one"},
               {"--limit,-n", kNumber, "How many (default 50); 0 for all"},
               {"--follow,-f", kFlag, "Go on showing new ones; with --json, an event to a line"}}),
          .run = Log,
          .failure_code = kUnreadableCode};
}

}  // namespace snodo
