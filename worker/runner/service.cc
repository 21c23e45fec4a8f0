#include "worker/runner/service.h"

#include <absl/cleanup/cleanup.h>

#include "common/base/installation.h"
#include "common/base/text.h"
#include "worker/link/tunnel.h"
#include "worker/runner/canary.h"
#include "worker/runner/command.h"
#include "worker/sandbox/read_watch.h"
#include "worker/sandbox/sandbox.h"

namespace snodo {
namespace {

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), ToUtf8(Head(status.message(), 1000))};
}

}  // namespace

void RunnerService::AwaitRelease(absl::Duration patience) const {
  if (released_.Sleep(patience) && held_) released_.Sleep(absl::InfiniteDuration());
}

grpc::Status RunnerService::Hold(grpc::ServerContext* context, const link::HoldRequest* request,
                                 grpc::ServerWriter<link::Greeting>* writer) {
  if (!request->canary_host().empty()) {
    const absl::Status isolated = AwaitIsolation(request->canary_host(), request->canary_port());
    if (!isolated.ok()) return ToGrpc(isolated);
  }
  held_ = true;
  link::Greeting greeting;
  greeting.set_version(Version());
  writer->Write(greeting);
  while (!context->IsCancelled()) absl::SleepFor(absl::Milliseconds(100));
  released_.Cancel();
  return grpc::Status::OK;
}

absl::StatusOr<Mirror*> RunnerService::MirrorOf(const std::string& folder) {
  if (Path(folder).parent_path() != kSandboxRoot)
    return InvalidArgument(folder, " is not directly under ", kSandboxRoot);
  if (std::error_code ignored; std::filesystem::is_symlink(folder, ignored))
    return FailedPrecondition("a command has replaced ", folder, " with a link");
  ABSL_RETURN_IF_ERROR(MakeFolders(folder));
  return &mirrors_.try_emplace(folder, folder, folder).first->second;
}

grpc::Status RunnerService::Put(grpc::ServerContext*, grpc::ServerReader<link::FileChanges>* reader,
                                link::Done*) {
  link::FileChanges first;
  if (!reader->Read(&first)) return grpc::Status::OK;
  const absl::MutexLock lock(work_mutex_);
  const absl::StatusOr<Mirror*> mirror = MirrorOf(first.folder());
  if (!mirror.ok()) return ToGrpc(mirror.status());
  return ToGrpc((*mirror)->Receive([&, started = false](link::FileChanges& batch) mutable {
    if (std::exchange(started, true)) return reader->Read(&batch);
    batch = std::move(first);
    return true;
  }));
}

grpc::Status RunnerService::Take(grpc::ServerContext*, const link::TakeRequest* request,
                                 grpc::ServerWriter<link::FileChanges>* writer) {
  const absl::MutexLock lock(work_mutex_);
  const absl::StatusOr<Mirror*> mirror = MirrorOf(request->folder());
  if (!mirror.ok()) return ToGrpc(mirror.status());
  return ToGrpc(
      (*mirror)->Send([&](const link::FileChanges& batch) { return writer->Write(batch); }));
}

grpc::Status RunnerService::Run(grpc::ServerContext* context, const link::RunRequest* request,
                                grpc::ServerWriter<link::RunEvent>* writer) {
  const absl::MutexLock working(work_mutex_);
  const absl::Cleanup drop_connections = [this] {
    const absl::MutexLock lock(connections_mutex_);
    connections_.clear();
  };
  const auto announce = [&](Fd connection) {
    {
      const absl::MutexLock lock(connections_mutex_);
      connections_.push_back(std::move(connection));
    }
    link::RunEvent event;
    event.mutable_connected();
    writer->Write(event);
  };
  const auto forward = [&](std::string_view bytes) {
    link::RunEvent event;
    event.set_output(bytes);
    writer->Write(event);
  };
  std::optional<ReadWatch> watch;
  if (request->watches_reads()) watch.emplace(kSandboxWorkspace);
  absl::StatusOr<v1::CommandRun> run =
      RunCommand(*request, {announce, [&] { return context->IsCancelled(); }, forward});
  if (!run.ok()) return ToGrpc(run.status());
  link::RunEvent event;
  *event.mutable_ended() = *std::move(run);
  for (const std::string& path : watch ? watch->Finish() : Inputs()) event.add_reads(path);
  writer->Write(event);
  return grpc::Status::OK;
}

grpc::Status RunnerService::Tunnel(grpc::ServerContext*,
                                   grpc::ServerReaderWriter<link::Bytes, link::Bytes>* stream) {
  Fd connection;
  {
    const absl::MutexLock lock(connections_mutex_);
    if (connections_.empty()) return {grpc::NOT_FOUND, "no connection is waiting"};
    connection = std::move(connections_.front());
    connections_.pop_front();
  }
  CarryTunnel(connection, *stream);
  return grpc::Status::OK;
}

}  // namespace snodo
