// An audit chain, as a controller serves it.
#pragma once

#include <absl/time/clock.h>

#include <functional>
#include <string>

#include "common/audit/chain.h"
#include "common/client/client.h"

namespace snodo {

struct RemoteChain {
  // Visits the lines that `request` asks for, and carries on where it left off if the connection
  // breaks. `after_page` is told where the controller says that the chain ends, which is returned
  // too. CANCELLED from either of them ends the reading well.
  absl::StatusOr<ChainHead> Read(
      v1::ReadAuditLogRequest request, const ByteSink& visit,
      const std::function<absl::Status(const ChainHead&)>& after_page = nullptr) const;

  Client client;
  std::string project_id;
  // Empty for the project's own chain.
  std::string copy;
};

// Gathers consecutive lines into parts that fit a message.
class PartSender {
 public:
  PartSender(int64_t first_sequence, std::function<absl::Status(const v1::LogPart&)> send);

  absl::Status Add(std::string_view line);
  absl::Status Flush();

 private:
  std::function<absl::Status(const v1::LogPart&)> send_;
  v1::LogPart part_;
  size_t bytes_ = 0;
};

// Says on standard error how far a long job has come, once a second at most.
class Progress {
 public:
  explicit Progress(std::string things) : things_(std::move(things)) {}
  void Show(int64_t done, int64_t total);

 private:
  std::string things_;
  absl::Time shown_ = absl::Now();
};

}  // namespace snodo
