#include "worker/coders/gateway_calls.h"

#include <absl/strings/match.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "common/net/http.h"

namespace snodo {
namespace {

absl::Status Denied(std::string_view what) {
  return absl::PermissionDeniedError(FirstLine(Printable(what), 200));
}

absl::Status CheckFields(const Json& request, bool gemini) {
  static const RE2 kForbidden(
      "mcp_servers|container|fallbacks?|models|plugins|web_search_options|search_parameters|"
      "background|previous_response_id|conversation|prompt");
  // Gemini knows each field by two spellings, so its fields are listed the other way round.
  static const RE2 kGemini(
      "contents|systemInstruction|tools|toolConfig|generationConfig|safetySettings|labels");
  for (const auto& [name, value] : request.items()) {
    if (!value.is_null() &&
        (gemini ? !RE2::FullMatch(name, kGemini) : RE2::FullMatch(name, kForbidden)))
      return Denied("the field " + name);
  }
  return absl::OkStatus();
}

// Only tools that the coder itself runs, in the sandbox.
absl::Status CheckTools(const Json& holder, bool gemini) {
  static const RE2 kLocal(
      "|function|custom|namespace|local_shell|apply_patch|tool_search\\w*|(bash|text_editor|memory)"
      "_\\d+");
  const Json& tools = Member(holder, "tools");
  if (!tools.is_null() && !tools.is_array()) return Denied("tools that are not a list");
  for (const Json& tool : tools) {
    if (!tool.is_object()) return Denied("a tool that is not an object");
    if (!RE2::FullMatch(TextMember(tool, "type"), kLocal))
      return Denied("the provider's tool " + TextMember(tool, "type"));
    for (const auto& [name, value] : tool.items()) {
      if (gemini && name != "functionDeclarations") return Denied("the provider's tool " + name);
    }
    ABSL_RETURN_IF_ERROR(CheckTools(tool, gemini));
  }
  return absl::OkStatus();
}

// Whether a message holds a picture or a file by its address, which the provider would fetch.
bool NamesAddress(const Json& value) {
  if (!value.is_structured()) return false;
  for (const char* name : {"image_url", "file_url", "fileUri", "file_uri", "source"}) {
    const Json& member = Member(value, name);
    const bool plain = member.is_string() && std::string_view(name) != "source";
    const std::string address = plain ? member.get<std::string>() : TextMember(member, "url");
    if (absl::StrContains(Head(address, 30), "://")) return true;
  }
  return std::ranges::any_of(value, NamesAddress);
}

void DropLongCaching(Json& value) {
  if (!value.is_structured()) return;
  if (Member(value, "cache_control").is_object()) value["cache_control"].erase("ttl");
  for (Json& member : value) DropLongCaching(member);
}

// Returns the bound that the request then has.
int64_t Bound(Json& holder, const char* name, const v1::ModelSettings& model) {
  const int64_t able = model.endpoints(0).facts().output_tokens();
  const int64_t most = able > 0 ? std::min<int64_t>(able, model.max_tokens()) : model.max_tokens();
  const int64_t asked = IntMember(holder, name);
  const int64_t bound = asked > 0 ? std::min(asked, most) : most;
  holder[name] = bound;
  return bound;
}

void AimAtGemini(const v1::ModelSettings& model, Json& request, GatewayCall& call) {
  const v1::ModelEndpoint& endpoint = model.endpoints(0);
  call.url = absl::StrCat(endpoint.base_url(), "/models/", UrlEscape(endpoint.model_id()),
                          call.streams ? ":streamGenerateContent?alt=sse" : ":generateContent");
  Json& config = request["generationConfig"];
  if (!config.is_object()) config = Json::object();
  for (const char* name : {"candidateCount", "candidate_count", "max_output_tokens"})
    config.erase(name);
  call.max_tokens = Bound(config, "maxOutputTokens", model);
}

void AimAtOthers(const v1::ModelSettings& model, std::string_view path, Json& request,
                 GatewayCall& call) {
  const v1::ModelEndpoint& endpoint = model.endpoints(0);
  call.url = absl::StrCat(endpoint.base_url(), path.substr(std::string_view("/v1").size()));
  call.streams = Member(request, "stream") == true;
  request["model"] = endpoint.model_id();
  // Each of these would raise the price above the one that is reserved.
  for (const char* dearer : {"n", "service_tier", "speed", "inference_geo"}) request.erase(dearer);
  DropLongCaching(request);
  const char* name =
      call.format == v1::WIRE_FORMAT_OPENAI_RESPONSES ? "max_output_tokens" : "max_tokens";
  if (call.format == v1::WIRE_FORMAT_OPENAI) {
    // OpenAI wants the newer name, which several compatible servers ignore.
    const char* other = "max_completion_tokens";
    if (endpoint.first_party()) std::swap(name, other);
    if (const Json asked = Member(request, other); !asked.is_null()) request[name] = asked;
    request.erase(other);
    if (call.streams && !endpoint.refuses_stream_options())
      request["stream_options"] = {{"include_usage", true}};
  }
  call.max_tokens = Bound(request, name, model);
}

// Unspecified if `path` is no model call that `endpoint` could serve.
v1::WireFormat FormatOf(const v1::ModelEndpoint& endpoint, std::string_view path) {
  static const RE2 kGemini("/v1beta/models/[^/]+:(streamG|g)enerateContent");
  const v1::WireFormat format = endpoint.wire_format();
  if (format == v1::WIRE_FORMAT_ANTHROPIC && path == "/v1/messages") return format;
  if (format == v1::WIRE_FORMAT_GEMINI && RE2::FullMatch(path, kGemini)) return format;
  if (format == v1::WIRE_FORMAT_OPENAI || format == v1::WIRE_FORMAT_OPENAI_RESPONSES) {
    if (path == "/v1/chat/completions") return v1::WIRE_FORMAT_OPENAI;
    if (path == "/v1/responses") return v1::WIRE_FORMAT_OPENAI_RESPONSES;
  }
  return v1::WIRE_FORMAT_UNSPECIFIED;
}

}  // namespace

absl::StatusOr<GatewayCall> AdmitCall(const v1::ModelSettings& model, std::string_view path,
                                      std::string_view body) {
  GatewayCall call{.format = FormatOf(model.endpoints(0), path)};
  if (call.format == v1::WIRE_FORMAT_UNSPECIFIED) return Denied(absl::StrCat("POST ", path));
  Json request = ParseJson(body).value_or(Json());
  if (!request.is_object()) return Denied("a body that is not a JSON object");
  const bool gemini = call.format == v1::WIRE_FORMAT_GEMINI;
  ABSL_RETURN_IF_ERROR(CheckFields(request, gemini));
  ABSL_RETURN_IF_ERROR(CheckTools(request, gemini));
  for (const Json& item : Member(request, "input")) ABSL_RETURN_IF_ERROR(CheckTools(item, gemini));
  if (NamesAddress(request)) return Denied("a picture or file given by its address");
  if (gemini) {
    call.streams = path.ends_with(":streamGenerateContent");
    AimAtGemini(model, request, call);
  } else {
    AimAtOthers(model, path, request, call);
  }
  call.body = DumpJson(request);
  return call;
}

std::string AsEvent(v1::WireFormat format, std::string_view reply) {
  if (format == v1::WIRE_FORMAT_OPENAI_RESPONSES)
    return absl::StrCat(R"({"response":)", reply, "}");
  if (format != v1::WIRE_FORMAT_ANTHROPIC) return std::string(reply);
  return DumpJson(
      {{"type", "message_delta"}, {"usage", Member(ParseJson(reply).value_or(Json()), "usage")}});
}

}  // namespace snodo
