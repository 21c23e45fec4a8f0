#include "common/models/access.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "common/base/installation.h"
#include "common/base/text.h"

namespace snodo {
namespace {

std::string Of(const v1::ModelEndpoint& endpoint,
               const google::protobuf::Map<std::string, std::string>& values) {
  const auto found = values.find(endpoint.provider());
  return found == values.end() ? "" : found->second;
}

}  // namespace

std::vector<std::string> ProviderHeaders(const v1::ModelEndpoint& endpoint,
                                         const v1::Credentials& credentials,
                                         std::string_view task_id) {
  std::vector<std::string> headers = absl::StrSplit(
      absl::StrReplaceAll(Of(endpoint, credentials.extra_headers()), {{"{task_id}", task_id}}),
      '\n', absl::SkipEmpty());
  const auto add = [&](std::string_view name, std::string_view value) {
    const auto same = [&](const std::string& header) {
      return absl::StartsWithIgnoreCase(header, name);
    };
    if (std::ranges::none_of(headers, same)) headers.push_back(absl::StrCat(name, " ", value));
  };
  add("User-Agent:", absl::StrCat("snodo/", Version()));
  const v1::WireFormat format = endpoint.wire_format();
  // The version that compatible servers know too.
  if (format == v1::WIRE_FORMAT_ANTHROPIC) add("anthropic-version:", "2023-06-01");
  const std::string key = Of(endpoint, credentials.api_keys());
  if (key.empty()) return headers;
  if (format == v1::WIRE_FORMAT_ANTHROPIC) {
    add("x-api-key:", key);
  } else if (format == v1::WIRE_FORMAT_GEMINI) {
    add("x-goog-api-key:", key);
  } else {
    add("Authorization:", "Bearer " + key);
  }
  return headers;
}

std::string MaskKey(const v1::ModelEndpoint& endpoint, const v1::Credentials& credentials,
                    std::string_view text) {
  // A shorter value is no secret, and masking it would garble the text.
  constexpr size_t kShortestSecret = 8;
  std::vector<std::string> secrets = {Of(endpoint, credentials.api_keys())};
  const std::string headers = Of(endpoint, credentials.extra_headers());
  for (const std::string_view header : absl::StrSplit(headers, '\n', absl::SkipEmpty()))
    secrets.emplace_back(header.substr(header.rfind(' ') + 1));
  std::string masked = ToUtf8(text);
  for (const std::string& secret : secrets) {
    if (secret.size() >= kShortestSecret) absl::StrReplaceAll({{secret, "[masked]"}}, &masked);
  }
  return masked;
}

}  // namespace snodo
