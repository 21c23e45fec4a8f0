// How vectors for texts are asked for and read, at Google and at servers that imitate OpenAI.
#pragma once

#include "worker/llm/wire.h"

namespace snodo {

absl::StatusOr<WireRequest> EmbeddingRequest(const v1::ModelEndpoint& endpoint,
                                             const std::vector<std::string>& texts);

// UNAVAILABLE unless `body` holds `count` vectors of one length.
absl::StatusOr<Embeddings> ReadEmbeddings(const Json& body, size_t count);
v1::TokenCounts EmbeddingTokens(const Json& body);

}  // namespace snodo
