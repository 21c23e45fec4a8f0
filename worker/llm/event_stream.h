// Splits a stream of server-sent events, arriving in pieces of any size, into each event's data.
#pragma once

#include <string>
#include <string_view>

#include "common/base/file.h"

namespace snodo {

// An event that the stream does not end with a blank line is dropped, as the format requires.
class EventStream {
 public:
  explicit EventStream(ByteSink on_event) : on_event_(std::move(on_event)) {}

  absl::Status Feed(std::string_view bytes);

 private:
  absl::Status EndLine();

  ByteSink on_event_;
  std::string line_;
  std::string data_;
  bool after_return_ = false;
};

}  // namespace snodo
