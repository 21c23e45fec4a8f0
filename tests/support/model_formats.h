// The providers' side of each wire format, written apart from the client's. Reading throws
// std::invalid_argument for whatever the real service refuses.
#pragma once

#include <string>
#include <vector>

#include "tests/support/model_script.h"

namespace snodo::test {

// Every answer that calls tools carries this reasoning, and the next request must return it.
inline constexpr const char* kReasoning = "Let me think.";

ModelCall ReadOpenAiRequest(const Json& body);
ModelCall ReadAnthropicRequest(const Json& body);
ModelCall ReadResponsesRequest(const Json& body);
ModelCall ReadGeminiRequest(const std::string& model, const Json& body);

// Server-sent events.
std::vector<std::string> OpenAiEvents(const ModelAnswer& answer, int turn, bool with_usage);
std::vector<std::string> AnthropicEvents(const ModelAnswer& answer, int turn);
std::vector<std::string> ResponsesEvents(const ModelAnswer& answer, int turn);
std::vector<std::string> GeminiEvents(const ModelAnswer& answer);

}  // namespace snodo::test
