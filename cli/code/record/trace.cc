#include "cli/code/record/trace.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <curl/curl.h>
#include <fcntl.h>

#include "cli/shell/terminal.h"
#include "common/base/digest.h"
#include "common/base/installation.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/net/http.h"

namespace snodo::code {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(5);
constexpr int kInternalSpan = 1;
constexpr int kClientSpan = 3;
constexpr int kErrorStatus = 2;

Json AnyValue(const Json& value) {
  if (value.is_string()) return {{"stringValue", value}};
  if (value.is_number_integer()) return {{"intValue", DumpJson(value)}};
  if (value.is_number()) return {{"doubleValue", value}};
  return {{"arrayValue", {{"values", JsonArray(value, AnyValue)}}}};
}

Json Attributes(const Json& object) {
  Json list = Json::array();
  for (const auto& [key, value] : object.items()) {
    if (!value.is_null()) list.push_back({{"key", key}, {"value", AnyValue(value)}});
  }
  return list;
}

std::string Request(const Json& spans) {
  const std::string service = GetEnv("OTEL_SERVICE_NAME");
  const Json resource = {{"service.name", service.empty() ? "snodo-code" : service},
                         {"service.version", Version()}};
  const Json scoped = {{"scope", {{"name", "snodo"}}}, {"spans", spans}};
  const Json all = {{"resource", {{"attributes", Attributes(resource)}}},
                    {"scopeSpans", Json::array({scoped})}};
  return DumpJson({{"resourceSpans", Json::array({all})}});
}

std::string Unescape(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> plain(
      curl_easy_unescape(nullptr, text.c_str(), 0, nullptr), curl_free);
  return plain.get();
}

// The variable holds `name=value` pairs with commas between, and percent-encoded values.
std::vector<std::string> CollectorHeaders() {
  std::vector<std::string> headers = {"Content-Type: application/json"};
  const std::string list = GetEnv("OTEL_EXPORTER_OTLP_HEADERS");
  for (const std::string_view pair : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(pair, absl::MaxSplits('=', 1));
    headers.push_back(
        absl::StrCat(CleanText(parts.first), ": ", Unescape(CleanText(parts.second))));
  }
  return headers;
}

absl::Status AppendLine(const Path& path, const std::string& line) {
  ABSL_RETURN_IF_ERROR(MakeSnoFolder(path.parent_path()));
  ABSL_ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_WRONLY | O_CREAT | O_APPEND, 0600));
  return WriteAll(file.get(), line + "\n");
}

}  // namespace

TraceSettings EffectiveTrace(TraceSettings settings) {
  if (!GetEnv("SNO_TRACE").empty()) settings.enabled = IsOn("SNO_TRACE");
  if (settings.path.empty()) settings.path = "traces.jsonl";
  settings.path = settings.path.starts_with("~/") ? Path(GetEnv("HOME")) / settings.path.substr(2)
                                                  : SnoHome() / settings.path;
  if (settings.endpoint.empty() && !GetEnv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").empty()) {
    settings.endpoint = GetEnv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
    return settings;
  }
  if (settings.endpoint.empty()) settings.endpoint = GetEnv("OTEL_EXPORTER_OTLP_ENDPOINT");
  if (settings.endpoint.empty()) settings.endpoint = "http://localhost:4318";
  if (!settings.endpoint.ends_with("/v1/traces"))
    settings.endpoint = absl::StrCat(absl::StripSuffix(settings.endpoint, "/"), "/v1/traces");
  return settings;
}

std::string DestinationOf(const TraceSettings& settings) {
  if (settings.exporter == "stdout") return "standard output";
  return settings.exporter == "file" ? settings.path : settings.endpoint;
}

Trace::Trace(const TraceSettings& settings)
    : settings_(settings), trace_id_(RandomHex(32)), root_id_(RandomHex(16)) {}

void Trace::Add(const Span& span) { Export(span, /*is_root=*/false); }

absl::Status Trace::Finish(const Span& root) {
  Export(root, /*is_root=*/true);
  if (!waiting_.empty()) failure_.Update(Send());
  return Annotate(failure_, "spans were not written to " + DestinationOf(settings_));
}

void Trace::Export(const Span& span, bool is_root) {
  if (!settings_.enabled) return;
  Json attributes = {{"gen_ai.operation.name", span.operation},
                     {"error.type", TextOrNull(span.error)}};
  attributes.update(span.attributes);
  if (settings_.include_body) attributes.update(span.body);
  const bool remote = span.operation == "chat" || span.operation == "embeddings";
  const Json written = {{"traceId", trace_id_},
                        {"spanId", is_root ? root_id_ : RandomHex(16)},
                        {"parentSpanId", is_root ? "" : root_id_},
                        {"name", absl::StrCat(span.operation, " ", span.subject)},
                        {"kind", remote ? kClientSpan : kInternalSpan},
                        {"startTimeUnixNano", absl::StrCat(absl::ToUnixNanos(span.start))},
                        {"endTimeUnixNano", absl::StrCat(absl::ToUnixNanos(span.end))},
                        {"attributes", Attributes(attributes)},
                        {"status", {{"code", span.error.empty() ? 0 : kErrorStatus}}}};
  if (settings_.exporter == "otlp") return waiting_.push_back(written);
  const std::string line = Request(Json::array({written}));
  if (settings_.exporter == "stdout") return Print(line);
  failure_.Update(AppendLine(settings_.path, line));
}

absl::Status Trace::Send() const {
  ABSL_ASSIGN_OR_RETURN(const HttpResponse response,
                        HttpFetch({.url = settings_.endpoint,
                                   .headers = CollectorHeaders(),
                                   .body = Request(waiting_),
                                   .silence = kPatience,
                                   .deadline = absl::Now() + kPatience},
                                  Cancellation()));
  return response.status / 100 == 2
             ? absl::OkStatus()
             : absl::UnavailableError(absl::StrCat("HTTP ", response.status));
}

}  // namespace snodo::code
