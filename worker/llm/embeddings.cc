#include "worker/llm/embeddings.h"

#include "common/net/http.h"

namespace snodo {

absl::StatusOr<WireRequest> EmbeddingRequest(const v1::ModelEndpoint& endpoint,
                                             const std::vector<std::string>& texts) {
  if (endpoint.wire_format() == v1::WIRE_FORMAT_ANTHROPIC)
    return FailedPrecondition("the provider `", endpoint.provider(), "` serves no embeddings");
  if (endpoint.wire_format() != v1::WIRE_FORMAT_GEMINI)
    return WireRequest{"/embeddings", {{"model", endpoint.model_id()}, {"input", texts}}};
  const Json requests = JsonArray(texts, [&](const std::string& text) {
    return Json{{"model", "models/" + endpoint.model_id()},
                {"content", {{"parts", Json::array({{{"text", text}}})}}}};
  });
  return WireRequest{
      absl::StrCat("/models/", UrlEscape(endpoint.model_id()), ":batchEmbedContents"),
      {{"requests", requests}}};
}

absl::StatusOr<Embeddings> ReadEmbeddings(const Json& body, size_t count) {
  const bool google = body.contains("embeddings");
  Embeddings vectors(count);
  int64_t position = 0;
  for (const Json& item : Member(body, google ? "embeddings" : "data")) {
    const auto index = static_cast<size_t>(IntMember(item, "index", position++));
    if (index >= count) continue;
    for (const Json& number : Member(item, google ? "values" : "embedding")) {
      if (number.is_number()) vectors[index].push_back(number.get<float>());
    }
  }
  for (const std::vector<float>& vector : vectors) {
    if (vector.empty() || vector.size() != vectors[0].size())
      return absl::UnavailableError("the reply does not hold a vector for each text");
  }
  return vectors;
}

v1::TokenCounts EmbeddingTokens(const Json& body) {
  v1::TokenCounts tokens;
  tokens.set_prompt(TokenCount(Member(body, "usage"), "prompt_tokens") +
                    TokenCount(Member(body, "usageMetadata"), "promptTokenCount"));
  return tokens;
}

}  // namespace snodo
