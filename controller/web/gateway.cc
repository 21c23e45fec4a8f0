#include "controller/web/gateway.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/strip.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <google/protobuf/json/json.h>

#include <thread>

#include "common/base/text.h"
#include "controller/web/replies.h"
#include "snodo/v1/console_service.grpc.pb.h"
#include "snodo/v1/council_service.grpc.pb.h"

namespace snodo {
namespace {

using google::protobuf::Message;
using ConsoleStub = v1::ConsoleService::Stub;
using CouncilStub = v1::CouncilService::Stub;
using Method = std::function<absl::StatusOr<Outgoing>(const Client&, const std::string&)>;
using Visit = std::function<absl::Status(Message&)>;
using ReadStream = std::function<absl::Status(const Visit&, grpc::ClientContext&)>;

// Each keeps one of the listener's connections, and some must be left for other calls.
constexpr int kMaxStreams = 512;
constexpr absl::Duration kHangUpCheck = absl::Milliseconds(250);
// So that a proxy does not take a quiet stream for a dead one.
constexpr absl::Duration kHeartbeat = absl::Seconds(15);

absl::Status FromJson(const std::string& json, Message& request) {
  const absl::Status parsed = google::protobuf::json::JsonStringToMessage(json, &request);
  if (!parsed.ok()) return InvalidArgument("the request: ", FirstLine(parsed.message(), 300));
  // A laptop's controller would run the task under these.
  for (const char* name : {"settings", "credentials"}) {
    const auto* field = request.GetDescriptor()->FindFieldByName(name);
    if (field != nullptr && request.GetReflection()->HasField(request, field))
      return InvalidArgument("a browser may not send `", name, "`");
  }
  return absl::OkStatus();
}

// A task's settings name variables, folders and headers that no page shows.
void DropSettings(Message& message) {
  const auto& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr || field->is_repeated()) continue;
    if (field->message_type() == v1::RunSettings::descriptor()) {
      reflection.ClearField(&message, field);
    } else {
      DropSettings(*reflection.MutableMessage(&message, field));
    }
  }
}

absl::StatusOr<std::string> ToJson(Message& response) {
  DropSettings(response);
  std::string json;
  ABSL_RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(
      response, &json, {.always_print_fields_with_no_presence = true}));
  return json;
}

absl::Status CopyStream(const ReadStream& read, const OutgoingStream& out) {
  static std::atomic<int> open = 0;
  const absl::Cleanup close = [] { --open; };
  if (++open > kMaxStreams)
    return absl::ResourceExhaustedError("too many pages are open on this controller");
  absl::Mutex mutex;
  const auto write = [&](std::string_view line) {
    const absl::MutexLock lock(mutex);
    return out.write(line);
  };
  grpc::ClientContext call;
  absl::Notification ended;
  const std::jthread watch([&] {
    for (absl::Time beat = absl::Now(); !ended.WaitForNotificationWithTimeout(kHangUpCheck);) {
      const bool due = absl::Now() - beat > kHeartbeat;
      if (due) beat = absl::Now();
      if (out.gone() || (due && !write("\n"))) return call.TryCancel();
    }
  });
  const absl::Cleanup end = [&] { ended.Notify(); };
  return read(
      [&](Message& response) -> absl::Status {
        ABSL_ASSIGN_OR_RETURN(const std::string json, ToJson(response));
        return write(absl::StrCat("{\"result\":", json, "}\n")) ? absl::OkStatus()
                                                                : absl::CancelledError();
      },
      call);
}

Outgoing StreamReply(ReadStream read) {
  return {.headers = {{"Cache-Control", "no-store"}, {"X-Accel-Buffering", "no"}},
          .content_type = "application/x-ndjson",
          .stream = [read = std::move(read)](const OutgoingStream& out) {
            const absl::Status status = CopyStream(read, out);
            if (!status.ok()) out.write(ErrorJson(status) + "\n");
          }};
}

template <typename Request>
std::string_view MethodName() {
  return absl::StripSuffix(Request::descriptor()->name(), "Request");
}

template <typename Stub, typename Request, typename Response>
std::pair<std::string_view, Method> Expose(grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                                        const Request&,
                                                                        Response*)) {
  return {MethodName<Request>(),
          [method](const Client& client, const std::string& json) -> absl::StatusOr<Outgoing> {
            Request request;
            ABSL_RETURN_IF_ERROR(FromJson(json, request));
            ABSL_ASSIGN_OR_RETURN(Response response, client.Call(method, request));
            ABSL_ASSIGN_OR_RETURN(std::string reply, ToJson(response));
            return JsonReply(std::move(reply));
          }};
}

template <typename Stub, typename Request, typename Response>
std::pair<std::string_view, Method> Expose(std::unique_ptr<grpc::ClientReader<Response>> (
    Stub::*method)(grpc::ClientContext*, const Request&)) {
  return {MethodName<Request>(),
          [method](const Client& client, const std::string& json) -> absl::StatusOr<Outgoing> {
            Request request;
            ABSL_RETURN_IF_ERROR(FromJson(json, request));
            return StreamReply([=](const Visit& visit, grpc::ClientContext& call) {
              return client.Read(method, request, visit, &call);
            });
          }};
}

}  // namespace

Outgoing CallMethod(const Client& client, std::string_view method, const std::string& request) {
  // Their types are in api.d.ts.
  static const std::map<std::string_view, Method> kMethods = {
      Expose(&ConsoleStub::DescribeProtocol),
      Expose(&ConsoleStub::GetTrends),
      Expose(&ConsoleStub::ListConsoleProjects),
      Expose(&ConsoleStub::ListRecentPlans),
      Expose(&ConsoleStub::RelayApproval),
      Expose(&ConsoleStub::SearchEvents),
      Expose(&ConsoleStub::VerifyAuditLog),
      Expose(&CouncilStub::GetDeliberation),
      Expose(&CouncilStub::ListDeliberations),
      Expose(&EvidenceStub::GetCheckpoint),
      Expose(&LoginStub::WhoAmI),
      Expose(&PlanStub::GetPlan),
      Expose(&ProjectStub::GetProtocol),
      Expose(&ProjectStub::GetServerStatus),
      Expose(&ProjectStub::ListProtocols),
      Expose(&ProjectStub::WatchProject),
      Expose(&TaskStub::DecideTask),
      Expose(&TaskStub::GetTask),
      Expose(&TaskStub::GetTaskDiff),
      Expose(&TaskStub::ListLanes),
      Expose(&TaskStub::ListTasks),
      Expose(&TaskStub::WatchTask),
  };
  const auto found = kMethods.find(method);
  if (found == kMethods.end()) return ErrorReply(NotFound("the console has no such method"));
  absl::StatusOr<Outgoing> reply = found->second(client, request);
  return reply.ok() ? *std::move(reply) : ErrorReply(reply.status());
}

}  // namespace snodo
