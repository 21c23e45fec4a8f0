#include "cli/mcp/resources.h"

#include "cli/flow/views.h"
#include "cli/record/remote_chain.h"
#include "common/protocol/words.h"

namespace snodo::mcp {
namespace {

constexpr std::string_view kSessionTemplate = "snodo://sessions/{session_id}";
constexpr size_t kMostListed = 100;

Json ProtocolJson(const v1::Protocol& protocol) {
  const auto mode_json = [](const v1::Mode& mode) {
    return Json{{"mode_id", mode.id()},
                {"name", mode.name()},
                {"description", mode.description()},
                {"tools", JsonArray(mode.tools())},
                {"validators", JsonArray(mode.validators())}};
  };
  const auto validator_json = [](const v1::Validator& validator) {
    return Json{{"validator_id", validator.id()},
                {"validator_type", validator.type()},
                {"evaluation_phase", Word(validator.phase())},
                {"criteria", JsonArray(validator.criteria())}};
  };
  const auto constraint_json = [](const v1::Constraint& constraint) {
    return Json{{"constraint_id", constraint.id()},
                {"description", constraint.description()},
                {"severity", Word(constraint.severity())}};
  };
  const auto module_json = [](const v1::Module& module) {
    return Json{{"module_id", module.id()}, {"paths", JsonArray(module.paths())}};
  };
  return {{"protocol_id", protocol.id()},
          {"name", protocol.name()},
          {"version", protocol.version()},
          {"initial_mode", protocol.initial_mode()},
          {"disagreement_policy", Word(protocol.policy())},
          {"modes", JsonArray(protocol.modes(), mode_json)},
          {"validators", JsonArray(protocol.validators(), validator_json)},
          {"global_constraints", JsonArray(protocol.global_constraints(), constraint_json)},
          {"modules", JsonArray(protocol.modules(), module_json)},
          {"protected_paths", JsonArray(protocol.protected_paths())},
          {"write_allowed_prefixes", JsonArray(protocol.write_allowed_prefixes())}};
}

// The project's latest, or the one that `session_id` names.
absl::StatusOr<Json> Sessions(const ConnectedProject& open, std::string_view session_id) {
  v1::ListSessionsRequest request;
  request.set_project_id(open.project.id);
  request.set_session_id(session_id);
  request.set_page_size(kMostListed);
  ABSL_ASSIGN_OR_RETURN(const auto found, open.client.Call(&ProjectStub::ListSessions, request));
  return JsonArray(found.sessions(), [](const v1::Session& session) {
    return Json{{"session_id", session.id()},
                {"mode", session.mode()},
                {"current_task", TextOrNull(session.current_task_id())},
                {"created_at", TimeJson(session.create_time())},
                {"updated_at", TimeJson(session.update_time())}};
  });
}

// Oldest first. With a `session_id`, only that session's.
absl::StatusOr<Json> LatestEvents(const ConnectedProject& open, std::string_view session_id) {
  v1::ReadAuditLogRequest request;
  request.set_backwards(true);
  if (!session_id.empty()) request.add_filters()->add_texts(DumpJson(session_id));
  Json events = Json::array();
  const auto take = [&](std::string_view line) {
    Json event = ParseJson(line).value_or(Json::object());
    for (const char* key : {"project_id", "previous_hash", "event_hash"}) event.erase(key);
    events.push_back(std::move(event));
    return events.size() < kMostListed ? absl::OkStatus() : absl::CancelledError();
  };
  const RemoteChain chain{open.client, open.project.id};
  ABSL_RETURN_IF_ERROR(chain.Read(request, take).status());
  std::reverse(events.begin(), events.end());
  return events;
}

absl::StatusOr<Json> Session(const ServedProject& served, const ConnectedProject& open,
                             const std::string& id) {
  ABSL_ASSIGN_OR_RETURN(const Json found, Sessions(open, id));
  if (id.empty() || found.empty()) return NotFound("this project has no such session");
  ABSL_ASSIGN_OR_RETURN(const Json shown,
                        CallCommand(served.commands(), "session show", {{"ID", id}}));
  Json session = found[0];
  session.update(shown["checkpoint"]);
  ABSL_ASSIGN_OR_RETURN(session["audit_events"], LatestEvents(open, id));
  return session;
}

Json Resource(const char* key, std::string_view uri, const char* name, const char* description) {
  return {
      {key, uri}, {"name", name}, {"description", description}, {"mimeType", "application/json"}};
}

}  // namespace

Json ListResources() {
  return {Resource("uri", "snodo://protocol", "protocol",
                   "The modes, validators and constraints that govern this project"),
          Resource("uri", "snodo://sessions", "sessions", "The project's latest 100 sessions"),
          Resource("uri", "snodo://audit", "audit", "The last 100 events of the audit log")};
}

Json ListResourceTemplates() {
  return Json::array({Resource("uriTemplate", kSessionTemplate, "session",
                               "One session, with its pending decisions and last 100 events")});
}

absl::StatusOr<Json> ReadResource(ServedProject& served, std::string_view uri) {
  if (uri == "snodo://protocol") {
    ABSL_ASSIGN_OR_RETURN(const ServedProject::Scope scope, served.CurrentScope());
    return ProtocolJson(scope.protocol);
  }
  const bool one_session = absl::ConsumePrefix(&uri, "snodo://sessions/");
  if (!one_session && uri != "snodo://sessions" && uri != "snodo://audit")
    return NotFound("Resource not found");
  ABSL_ASSIGN_OR_RETURN(const ServedProject::Opened opened, served.Open());
  if (one_session) return Session(served, opened.project, std::string(uri));
  return uri == "snodo://audit" ? LatestEvents(opened.project, "") : Sessions(opened.project, "");
}

absl::StatusOr<Json> CompleteResource(ServedProject& served, std::string_view uri_template,
                                      std::string_view start) {
  Json values = Json::array();
  if (uri_template != kSessionTemplate) return values;
  ABSL_ASSIGN_OR_RETURN(const Json sessions, ReadResource(served, "snodo://sessions"));
  for (const Json& session : sessions) {
    if (TextMember(session, "session_id").starts_with(start))
      values.push_back(session["session_id"]);
  }
  return values;
}

}  // namespace snodo::mcp
