#include "cli/commands/commands.h"
#include "cli/flow/council_views.h"
#include "cli/shell/terminal.h"
#include "common/base/cancellation.h"
#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/listener/loopback_guard.h"
#include "common/task/deliberation.h"

namespace snodo {
namespace {

constexpr int kCouncilPort = 8090;
constexpr size_t kMinTokenBytes = 16;

absl::StatusOr<v1::StartDeliberationRequest> ReadProblem(const std::string& body) {
  const Json asked = ParseJson(body).value_or(Json());
  const auto refuse = [] {
    return InvalidArgument(
        R"(send {"problem": TEXT}, and if you like "initiator": NAME and "with": [NAME, ...])");
  };
  if (!Member(asked, "problem").is_string()) return refuse();
  v1::StartDeliberationRequest request;
  request.set_problem(TextMember(asked, "problem"));
  for (const auto& [key, value] : asked.items()) {
    if (key == "initiator" && value.is_string()) {
      request.set_initiator(value.get<std::string>());
    } else if (key == "with" && value.is_array() && std::ranges::all_of(value, &Json::is_string)) {
      for (const Json& name : value) request.add_participants(name.get<std::string>());
    } else if (key != "problem" && !value.is_null()) {
      return refuse();
    }
  }
  return request;
}

// The project is opened anew each time, so that a request gets the present protocol and commit.
absl::StatusOr<v1::Deliberation> Deliberate(const std::string& body) {
  ABSL_ASSIGN_OR_RETURN(const v1::StartDeliberationRequest request, ReadProblem(body));
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Deliberation started, StartDeliberation(open, request));
  PrintError(DescribeSeats(started));
  absl::StatusOr<v1::Deliberation> ended = WatchDeliberation(open, started.id());
  return ended.ok() ? ended : Annotate(ended.status(), "following " + started.id());
}

int HttpStatusOf(const absl::Status& error) {
  if (absl::IsInvalidArgument(error) || absl::IsNotFound(error) || absl::IsOutOfRange(error))
    return 400;
  return absl::IsPermissionDenied(error) ? 403 : 503;
}

Outgoing AnswerRun(const Incoming& incoming) {
  const auto reply = [](int status, const Json& body) {
    return Outgoing{.status = status, .content_type = "application/json", .body = DumpJson(body)};
  };
  if (incoming.path != "/run" || incoming.method != "POST")
    return reply(404, {{"error", "the only request is POST /run"}});
  const absl::StatusOr<v1::Deliberation> ended = Deliberate(incoming.body);
  if (!ended.ok())
    return reply(HttpStatusOf(ended.status()), {{"error", ended.status().message()}});
  Json result = DeliberationJson(*ended);
  if (!IsDecided(*ended)) result["error"] = ended->error();
  return reply(IsDecided(*ended) ? 200 : 502, result);
}

Outcome ServeCouncil(const Args& args) {
  ABSL_RETURN_IF_ERROR(GovernedProject::Open().status());
  const std::string given = CleanText(GetEnv("SNODO_COUNCIL_TOKEN"));
  if (!given.empty() && given.size() < kMinTokenBytes)
    return InvalidArgument("SNODO_COUNCIL_TOKEN is too short; give it at least ", kMinTokenBytes,
                           " characters, or unset it");
  const std::string token = given.empty() ? RandomHex(48) : given;
  const Cancellation& stop = OnTermination();
  OutliveReaders();
  ABSL_ASSIGN_OR_RETURN(
      const Listener listener,
      Listener::Start({.address = absl::StrCat("127.0.0.1:", args.Number("--port", kCouncilPort)),
                       .body_bytes = limits::kMiB},
                      GuardLoopback(token, AnswerRun)));
  const std::string url = absl::StrCat("http://127.0.0.1:", listener.port(), "/run");
  const std::string shown = given.empty() ? token : "";
  args.Show({{"url", url}, {"token", TextOrNull(shown)}},
            absl::StrCat("POST ", url, "\nAuthorization: Bearer ",
                         shown.empty() ? "$SNODO_COUNCIL_TOKEN" : shown));
  stop.Sleep(absl::InfiniteDuration());
  return 0;
}

}  // namespace

Command CouncilServeCommand() {
  return {
      "serve",
      "Take problems as POST /run on loopback, until stopped. SNODO_COUNCIL_TOKEN sets its token",
      {{"--port", kNumber, "8090 by default; 0 takes a free one"}},
      ServeCouncil};
}

}  // namespace snodo
