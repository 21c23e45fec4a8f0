// What differs between providers' APIs: how a request is written, and how its stream is read.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/net/http.h"
#include "snodo/v1/settings.pb.h"
#include "worker/llm/conversation.h"

namespace snodo {

// Serves one call. UNAVAILABLE from either reading method means that another try may work.
class Wire {
 public:
  virtual ~Wire() = default;

  // Sets the URL, headers and body. `key` may be empty.
  virtual HttpRequest Request(const v1::ModelEndpoint& endpoint, const v1::ModelSettings& settings,
                              const std::string& key, const Conversation& conversation) const = 0;
  // Takes the data of one server-sent event.
  virtual absl::Status ReadEvent(std::string_view data) = 0;
  // Fails if the stream ended before the provider said why the model stopped.
  virtual absl::StatusOr<Reply> Finish() = 0;
};

std::unique_ptr<Wire> MakeAnthropicWire();
std::unique_ptr<Wire> MakeOpenAiWire();

inline absl::Status StreamCutShort() {
  return absl::UnavailableError("the reply broke off before its end");
}

}  // namespace snodo
