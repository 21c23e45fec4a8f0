#include "common/base/limits.h"
#include "common/git/pack.h"
#include "controller/core/backend.h"
#include "snodo/v1/code_service.grpc.pb.h"

namespace snodo {
namespace {

class CodeService final : public v1::CodeService::Service {
 public:
  explicit CodeService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(FindCommits, kPerson)

  grpc::Status UploadPack(grpc::ServerContext*, grpc::ServerReader<v1::UploadPackRequest>* reader,
                          v1::UploadPackResponse*) override {
    return backend_.Serve("UploadPack", Backend::Caller::kWorker, [&]() -> absl::Status {
      v1::UploadPackRequest first;
      if (!reader->Read(&first)) return InvalidArgument("the upload is empty");
      ABSL_RETURN_IF_ERROR(backend_.projects.Read(first.project_id()).status());
      ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(first.project_id()));
      return code.Receive(first.commit(), first.basis(), [&](const ByteSink& sink) {
        absl::Status status = sink(first.chunk());
        for (v1::UploadPackRequest next; status.ok() && reader->Read(&next);)
          status = sink(next.chunk());
        return status;
      });
    });
  }

  grpc::Status DownloadPack(grpc::ServerContext*, const v1::DownloadPackRequest* request,
                            grpc::ServerWriter<v1::DownloadPackResponse>* writer) override {
    return backend_.Serve("DownloadPack", Backend::Caller::kWorker, [&]() -> absl::Status {
      ABSL_RETURN_IF_ERROR(backend_.projects.Read(request->project_id()).status());
      ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(request->project_id()));
      ABSL_RETURN_IF_ERROR(code.Fetch(request->commit()));
      const std::vector<std::string> held(request->held_commits().begin(),
                                          request->held_commits().end());
      size_t depth = limits::kHistoryDepth;
      if (request->whole_history()) {
        ABSL_ASSIGN_OR_RETURN(const std::vector<CommitInfo> history,
                              code.FetchHistory(request->commit(), held));
        depth = std::max(depth, history.size());
      }
      v1::DownloadPackResponse response;
      const ByteSink send = [&](std::string_view bytes) {
        if (response.mutable_chunk()->append(bytes).size() < limits::kPackChunkBytes)
          return absl::OkStatus();
        return writer->Write(std::exchange(response, {})) ? absl::OkStatus()
                                                          : absl::CancelledError();
      };
      ABSL_RETURN_IF_ERROR(WritePack(code.repository(), request->commit(), held, send, depth));
      writer->WriteLast(response, {});
      return absl::OkStatus();
    });
  }

 private:
  absl::Status Handle(const v1::FindCommitsRequest& request, v1::FindCommitsResponse& response) {
    const PackStore packs(*backend_.database, request.project_id());
    ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> held,
                          packs.Held({request.commits().begin(), request.commits().end()}));
    response.mutable_held_commits()->Assign(held.begin(), held.end());
    if (!held.empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> latest, packs.Latest());
    response.mutable_latest_commits()->Assign(latest.begin(), latest.end());
    return absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeCodeService(Backend& backend) {
  return std::make_unique<CodeService>(backend);
}

}  // namespace snodo
