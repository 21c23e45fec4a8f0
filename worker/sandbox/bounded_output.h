// Keeps the start and the end of a command's output, however much there is.
#pragma once

#include <absl/strings/str_cat.h>

#include <string>
#include <string_view>

#include "common/base/limits.h"

namespace snodo {

class BoundedOutput {
 public:
  void Append(std::string_view bytes) {
    total_ += bytes.size();
    const std::string_view start = bytes.substr(0, limits::kOutputHeadBytes - head_.size());
    head_.append(start);
    tail_.append(bytes.substr(start.size()));
    if (tail_.size() > limits::kOutputTailBytes)
      tail_.erase(0, tail_.size() - limits::kOutputTailBytes);
  }

  std::string Text() const {
    const size_t omitted = total_ - head_.size() - tail_.size();
    if (omitted == 0) return head_ + tail_;
    // Cut at white space where there is some near, so that no part of a secret escapes masking.
    const size_t head_end = head_.find_last_of(" \n");
    const size_t tail_start = tail_.find_first_of(" \n");
    const std::string head =
        head_.size() - head_end < kWordBytes ? head_.substr(0, head_end) : head_;
    const std::string tail = tail_start < kWordBytes ? tail_.substr(tail_start + 1) : tail_;
    return absl::StrCat(head, "\n[... ", total_ - head.size() - tail.size(),
                        " bytes omitted ...]\n", tail);
  }

 private:
  static constexpr size_t kWordBytes = 200;

  std::string head_;
  std::string tail_;
  size_t total_ = 0;
};

}  // namespace snodo
