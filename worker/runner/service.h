// The runner's end of the link.
#pragma once

#include <absl/synchronization/mutex.h>

#include <atomic>
#include <deque>
#include <map>

#include "common/base/cancellation.h"
#include "worker/link/link.h"
#include "worker/link/mirror.h"

namespace snodo {

class RunnerService final : public link::Runner::Service {
 public:
  // Returns when the worker has let go, or if none has come within `patience`.
  void AwaitRelease(absl::Duration patience) const;

  grpc::Status Hold(grpc::ServerContext* context, const link::HoldRequest* request,
                    grpc::ServerWriter<link::Greeting>* writer) override;
  grpc::Status Put(grpc::ServerContext* context, grpc::ServerReader<link::FileChanges>* reader,
                   link::Done* response) override;
  grpc::Status Take(grpc::ServerContext* context, const link::TakeRequest* request,
                    grpc::ServerWriter<link::FileChanges>* writer) override;
  grpc::Status Run(grpc::ServerContext* context, const link::RunRequest* request,
                   grpc::ServerWriter<link::RunEvent>* writer) override;
  grpc::Status Tunnel(grpc::ServerContext* context,
                      grpc::ServerReaderWriter<link::Bytes, link::Bytes>* stream) override;

 private:
  absl::StatusOr<Mirror*> MirrorOf(const std::string& folder);

  Cancellation released_;
  std::atomic<bool> held_ = false;
  // Held while files move or a command runs.
  absl::Mutex work_mutex_;
  std::map<std::string, Mirror> mirrors_;
  absl::Mutex connections_mutex_;
  std::deque<Fd> connections_;
};

}  // namespace snodo
