#include "cli/mcp/methods.h"

#include "cli/mcp/catalog.h"
#include "cli/mcp/guide.h"
#include "cli/mcp/resources.h"
#include "common/base/installation.h"
#include "common/base/text.h"

namespace snodo::mcp {
namespace {

constexpr std::string_view kModernVersion = "2026-07-28";
// Newest first.
constexpr auto kLegacyVersions =
    std::to_array<std::string_view>({"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"});

constexpr std::string_view kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr std::string_view kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr std::string_view kServerInfoKey = "io.modelcontextprotocol/serverInfo";

using Result = absl::StatusOr<Json>;

const Json& MetaOf(const Json& request) { return Member(Member(request, "params"), "_meta"); }

Json ServerInfo(const ServedProject& served, const v1::Protocol& protocol) {
  std::string name = "snodo";
  for (const std::string& part : {protocol.id(), served.named_mode()}) {
    if (!part.empty()) name += "-" + part;
  }
  return {{"name", name}, {"version", Version()}};
}

Json Capabilities() {
  const Json plain = Json::object();
  return {{"tools", plain}, {"resources", plain}, {"prompts", plain}, {"completions", plain}};
}

Result Initialize(ServedProject& served, const Json& params) {
  const std::string wanted = TextMember(params, "protocolVersion");
  const ServedProject::Scope scope = served.KnownScope();
  Json capabilities = Capabilities();
  capabilities["logging"] = Json::object();
  return Json{
      {"protocolVersion", IsLegacyVersion(wanted) ? std::string_view(wanted) : kLegacyVersions[0]},
      {"capabilities", capabilities},
      {"serverInfo", ServerInfo(served, scope.protocol)},
      {"instructions", Instructions(scope)}};
}

Result Discover(ServedProject& served, const Json&) {
  const ServedProject::Scope scope = served.KnownScope();
  return Json{{"supportedVersions", Json::array({kModernVersion})},
              {"capabilities", Capabilities()},
              {"instructions", Instructions(scope)},
              {"_meta", {{kServerInfoKey, ServerInfo(served, scope.protocol)}}}};
}

Result Acknowledge(ServedProject&, const Json&) { return Json::object(); }

Result ListToolsOfMode(ServedProject& served, const Json&) {
  ABSL_ASSIGN_OR_RETURN(const ServedProject::Scope scope, served.CurrentScope());
  return Json{{"tools", ListTools(scope.mode)}};
}

Result Call(ServedProject& served, const Json& params) {
  return CallTool(served, TextMember(params, "name"), Member(params, "arguments"));
}

Result ReadOneResource(ServedProject& served, const Json& params) {
  const std::string uri = TextMember(params, "uri");
  ABSL_ASSIGN_OR_RETURN(const Json contents, ReadResource(served, uri));
  return Json{{"contents",
               {{{"uri", uri}, {"mimeType", "application/json"}, {"text", DumpJson(contents)}}}}};
}

Result Complete(ServedProject& served, const Json& params) {
  ABSL_ASSIGN_OR_RETURN(const Json values,
                        CompleteResource(served, TextMember(Member(params, "ref"), "uri"),
                                         TextMember(Member(params, "argument"), "value")));
  return Json{{"completion", {{"values", values}}}};
}

struct Method {
  enum Eras { kBoth, kLegacy, kModern };

  std::string_view name;
  Result (*answer)(ServedProject&, const Json& params);
  // A modern result says for how long it may be kept.
  bool cacheable = false;
  Eras eras = kBoth;
};

constexpr auto kMethods = std::to_array<Method>({
    {.name = "initialize", .answer = Initialize, .eras = Method::kLegacy},
    {.name = "ping", .answer = Acknowledge, .eras = Method::kLegacy},
    // The server sends no log messages, at any level.
    {.name = "logging/setLevel", .answer = Acknowledge, .eras = Method::kLegacy},
    {"server/discover", Discover, true, Method::kModern},
    {"tools/list", ListToolsOfMode, true},
    {"tools/call", Call},
    {"resources/list",
     [](ServedProject&, const Json&) -> Result { return Json{{"resources", ListResources()}}; },
     true},
    {"resources/templates/list",
     [](ServedProject&, const Json&) -> Result {
       return Json{{"resourceTemplates", ListResourceTemplates()}};
     },
     true},
    {"resources/read", ReadOneResource, true},
    {"prompts/list",
     [](ServedProject&, const Json&) -> Result { return Json{{"prompts", Json::array()}}; }, true},
    {"prompts/get",
     [](ServedProject&, const Json&) -> Result { return NotFound("There are no prompts"); }},
    {"completion/complete", Complete},
});

Json Failure(const Json& request, const absl::Status& status) {
  if (!absl::IsNotFound(status)) return ErrorReply(request, kInternalError, status.message());
  if (request["method"] != "resources/read")
    return ErrorReply(request, kInvalidParams, status.message());
  return ErrorReply(request, IsModern(request) ? kInvalidParams : kLegacyResourceNotFound,
                    status.message(), {{"uri", TextMember(Member(request, "params"), "uri")}});
}

}  // namespace

Json ErrorReply(const Json& request, ErrorCode code, std::string_view message, const Json& data) {
  const Json& id = Member(request, "id");
  Json reply = {{"jsonrpc", "2.0"},
                {"id", id.is_string() || id.is_number() ? id : Json()},
                {"error", {{"code", code}, {"message", message}}}};
  if (!data.is_null()) reply["error"]["data"] = data;
  return reply;
}

bool IsLegacyVersion(std::string_view version) {
  return std::ranges::contains(kLegacyVersions, version);
}

bool IsModern(const Json& request) {
  return MetaOf(request).contains(kVersionKey) || MetaOf(request).contains(kCapabilitiesKey) ||
         Member(request, "method") == "server/discover";
}

std::string VersionOf(const Json& request) { return TextMember(MetaOf(request), kVersionKey); }

Json RefuseMeta(const Json& request) {
  const std::string version = VersionOf(request);
  if (!version.empty() && version != kModernVersion) {
    return ErrorReply(request, kUnsupportedVersion, "Unsupported protocol version",
                      {{"supported", Json::array({kModernVersion})}, {"requested", version}});
  }
  if (!version.empty() && Member(MetaOf(request), kCapabilitiesKey).is_object()) return nullptr;
  return ErrorReply(request, kInvalidParams,
                    absl::StrCat("`_meta` needs ", kVersionKey, " and ", kCapabilitiesKey));
}

Json Answer(ServedProject& served, const Json& request) {
  const bool modern = IsModern(request);
  if (Json refusal = modern ? RefuseMeta(request) : Json(); !refusal.is_null()) return refusal;
  const std::string name = TextMember(request, "method");
  const auto* method = std::ranges::find(kMethods, name, &Method::name);
  if (method == kMethods.end() || method->eras == (modern ? Method::kLegacy : Method::kModern))
    return ErrorReply(request, kMethodNotFound, "Method not found: " + FirstLine(name, 100));

  Result result = method->answer(served, Member(request, "params"));
  if (!result.ok()) return Failure(request, result.status());
  if (modern) (*result)["resultType"] = "complete";
  // The protocol may be edited at any time.
  if (modern && method->cacheable) result->update({{"ttlMs", 0}, {"cacheScope", "private"}});
  return {{"jsonrpc", "2.0"}, {"id", request["id"]}, {"result", *std::move(result)}};
}

}  // namespace snodo::mcp
