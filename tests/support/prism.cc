#include "tests/support/prism.h"

#include <fcntl.h>

#include "common/net/http.h"
#include "tests/support/paths.h"

namespace snodo::test {
namespace {

// The whole description takes Prism minutes to load.
constexpr const char* kCut = R"(
  const all = require(process.argv[1]), paths = {};
  for (const path of ['pulls', 'pulls/{pull_number}', 'pulls/{pull_number}/comments', 'pulls/{pull_number}/reviews',
                      'pulls/{pull_number}/files', 'issues/{issue_number}/comments', 'statuses/{sha}']) {
    paths['/repos/{owner}/{repo}/' + path] = all.paths['/repos/{owner}/{repo}/' + path];
  }
  require('fs').writeFileSync(process.argv[2], JSON.stringify({openapi: all.openapi, info: all.info, paths}));
)";

}  // namespace

GitHubPrism::GitHubPrism() {
  const Path packages = BuildFolder() / "node_modules";
  const Path description = folder_.path() / "github.json";
  const ProcessOutput cut = Must(RunProcess(
      {.argv = {"node", "-e", kCut,
                packages / "@octokit/openapi/generated/api.github.com.deref.json", description}}));
  if (cut.exit_code != 0) throw std::runtime_error(cut.err);
  const Fd file = Must(OpenFile(folder_.path() / "log", O_WRONLY | O_CREAT | O_APPEND));
  process_.emplace(Must(Process::Start(
      {.argv = {"node", packages / "@stoplight/prism-cli/dist/index.js", "mock", "-h", "127.0.0.1",
                "-p", absl::StrCat(port_), "--no-multiprocess", description},
       .fds = {-1, file.get(), file.get()}})));
  WaitUntil("Prism listens",
            [&] { return IsListening(port_) || process_->Wait(absl::ZeroDuration()); });
  if (!IsListening(port_)) throw std::runtime_error(log());
}

ServedResponse GitHubPrism::Answer(const ServedRequest& request) const {
  HttpRequest forwarded{.url = url() + request.target,
                        .body = request.body,
                        .silence = absl::Seconds(60),
                        .method = request.method};
  for (const char* name : {"accept", "content-type"}) {
    if (request.headers.contains(name))
      forwarded.headers.push_back(absl::StrCat(name, ": ", request.headers.at(name)));
  }
  const HttpResponse response = Must(HttpFetch(forwarded, Cancellation()));
  return {.status = response.status, .pieces = {response.body}};
}

}  // namespace snodo::test
