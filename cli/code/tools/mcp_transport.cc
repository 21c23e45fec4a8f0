#include "cli/code/tools/mcp_transport.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/net/http.h"
#include "worker/llm/event_stream.h"

namespace snodo::code {
namespace {

constexpr size_t kMessageBytes = 16 * limits::kMiB;
constexpr absl::Duration kTimeToEnd = absl::Milliseconds(500);

bool Answers(const Json& message, const Json& request) {
  return !message.contains("method") && request.contains("id") &&
         Member(message, "id") == request["id"];
}

// We offer a server nothing but an answer to its ping. Null if `message` asks for nothing.
Json ReplyTo(const Json& message) {
  if (!message.contains("method") || !message.contains("id")) return nullptr;
  Json reply = {{"jsonrpc", "2.0"}, {"id", message["id"]}};
  if (TextMember(message, "method") == "ping") {
    reply["result"] = Json::object();
  } else {
    reply["error"] = {{"code", -32601}, {"message", "Method not found"}};
  }
  return reply;
}

absl::Status TooLong() {
  return OverLimit("a message is over the limit of ", kMessageBytes, " bytes");
}

class StdioTransport final : public McpTransport {
 public:
  StdioTransport(Process process, Fd input, Fd output, Fd errors)
      : process_(std::move(process)),
        input_(std::move(input)),
        output_(std::move(output)),
        errors_(std::move(errors)) {
    fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  }

  ~StdioTransport() override {
    input_ = Fd();
    // Its whole group, since a launcher such as npx has the server as its child.
    if (!process_.Wait(kTimeToEnd)) kill(-process_.pid(), SIGKILL);
  }

  absl::StatusOr<Json> Send(const Json& message, absl::Time deadline,
                            const Cancellation& cancellation) override {
    absl::StrAppend(&unsent_, DumpJson(message), "\n");
    while (message.contains("id") || !unsent_.empty()) {
      ABSL_RETURN_IF_ERROR(Pump(deadline, cancellation));
      for (size_t end = unread_.find('\n', scanned_); end != std::string::npos;
           end = unread_.find('\n')) {
        Json received = ParseJson(std::string_view(unread_).substr(0, end)).value_or(Json());
        unread_.erase(0, end + 1);
        scanned_ = 0;
        if (Answers(received, message)) return received;
        if (const Json reply = ReplyTo(received); !reply.is_null())
          absl::StrAppend(&unsent_, DumpJson(reply), "\n");
      }
      scanned_ = unread_.size();
    }
    return Json();
  }

 private:
  absl::Status Pump(absl::Time deadline, const Cancellation& cancellation) {
    std::array<pollfd, 4> events = {{{unsent_.empty() ? -1 : input_.get(), POLLOUT, 0},
                                     {output_.get(), POLLIN, 0},
                                     {errors_.get(), POLLIN, 0},
                                     {cancellation.fd(), POLLIN, 0}}};
    poll(events.data(), events.size(), 250);
    if (events[3].revents != 0) return absl::CancelledError();
    if (absl::Now() > deadline) return absl::DeadlineExceededError("it did not answer in time");
    if (events[2].revents != 0 && !Read(errors_, complaints_)) errors_ = Fd();
    complaints_ = std::string(Tail(complaints_, 500));
    const ssize_t written =
        events[0].revents != 0 ? write(input_.get(), unsent_.data(), unsent_.size()) : 0;
    const bool ended = written < 0 && errno == EPIPE;
    unsent_.erase(0, std::max<ssize_t>(written, 0));
    if (ended || (events[1].revents != 0 && !Read(output_, unread_)))
      return absl::UnavailableError(absl::StrCat("it has ended", complaints_.empty() ? "" : ": ",
                                                 ToUtf8(CleanText(complaints_))));
    return unread_.size() <= kMessageBytes ? absl::OkStatus() : TooLong();
  }

  static bool Read(const Fd& pipe, std::string& text) {
    std::array<char, 64 * limits::kKiB> buffer;
    const ssize_t count = TEMP_FAILURE_RETRY(read(pipe.get(), buffer.data(), buffer.size()));
    text.append(buffer.data(), std::max<ssize_t>(count, 0));
    return count > 0;
  }

  Process process_;
  Fd input_;
  Fd output_;
  Fd errors_;
  std::string unsent_;
  std::string unread_;
  // How much of `unread_` is known to hold no line end.
  size_t scanned_ = 0;
  // The end of its standard error.
  std::string complaints_;
};

class HttpTransport final : public McpTransport {
 public:
  HttpTransport(std::string url, const std::string& token) : url_(std::move(url)) {
    if (!token.empty()) headers_.push_back("Authorization: Bearer " + token);
  }

  absl::StatusOr<Json> Send(const Json& message, absl::Time deadline,
                            const Cancellation& cancellation) override {
    const bool greeting = TextMember(message, "method") == "initialize";
    Json answer;
    EventStream events([&](std::string_view data) {
      Json received = ParseJson(data).value_or(Json());
      if (const Json reply = ReplyTo(received); !reply.is_null())
        Post(reply, deadline, cancellation).IgnoreError();
      if (Answers(received, message)) answer = std::move(received);
      // A server need not close the stream. Only the greeting's headers are worth the wait.
      return answer.is_null() || greeting ? absl::OkStatus() : absl::CancelledError();
    });
    std::string body;
    absl::StatusOr<HttpResponse> posted =
        Post(message, deadline, cancellation, [&](std::string_view bytes) {
          return body.append(bytes).size() <= kMessageBytes ? events.Feed(bytes) : TooLong();
        });
    if (!answer.is_null() && !greeting) return answer;
    ABSL_ASSIGN_OR_RETURN(HttpResponse response, std::move(posted));
    if (response.status / 100 != 2)
      return absl::UnavailableError(
          absl::StrCat("HTTP ", response.status, ": ", FirstLine(ToUtf8(response.body), 200)));
    if (!message.contains("id")) return Json();
    if (answer.is_null()) answer = ParseJson(body).value_or(Json());
    if (!Answers(answer, message)) return absl::UnavailableError("its reply holds no answer");
    if (greeting) {
      headers_.push_back("MCP-Protocol-Version: " +
                         TextMember(Member(answer, "result"), "protocolVersion"));
      if (response.headers.contains("mcp-session-id"))
        headers_.push_back("Mcp-Session-Id: " + response.headers["mcp-session-id"]);
    }
    return answer;
  }

 private:
  absl::StatusOr<HttpResponse> Post(
      const Json& message, absl::Time deadline, const Cancellation& cancellation,
      const ByteSink& sink = [](std::string_view) { return absl::OkStatus(); }) const {
    return HttpStream({.url = url_,
                       .headers = headers_,
                       .body = DumpJson(message),
                       .silence = absl::InfiniteDuration(),
                       .deadline = deadline},
                      cancellation, sink);
  }

  const std::string url_;
  std::vector<std::string> headers_ = {"Content-Type: application/json",
                                       "Accept: application/json, text/event-stream"};
};

// Not the project's unless it is asked for: `python -m` and `npx` run what they find there.
absl::StatusOr<Path> FolderOf(const McpServer& server, const Path& root) {
  if (server.cwd.empty()) {
    ABSL_RETURN_IF_ERROR(MakeSnoFolder(SnoHome()));
    return SnoHome();
  }
  Path folder = server.cwd.starts_with("~/") ? Path(GetEnv("HOME")) / server.cwd.substr(2)
                                             : root / server.cwd;
  if (!IsFolder(folder))
    return FailedPrecondition("its `cwd`, ", folder.native(), ", is not a folder");
  return folder;
}

std::vector<std::string> EnvironmentOf(const McpServer& server) {
  std::map<std::string, std::string> variables = server.env;
  std::vector<std::string> names = {"HOME", "LANG", "PATH", "SHELL", "TERM", "TMPDIR", "USER"};
  names.insert(names.end(), server.pass_env.begin(), server.pass_env.end());
  for (const std::string& name : names) {
    if (!GetEnv(name).empty()) variables.emplace(name, GetEnv(name));
  }
  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back(absl::StrCat(name, "=", value));
  return environment;
}

}  // namespace

absl::StatusOr<std::unique_ptr<McpTransport>> McpTransport::Open(const McpServer& server,
                                                                 const Path& root) {
  if (!server.url.empty()) {
    const std::string token = GetEnv(server.token_env);
    if (token.empty() && !server.token_env.empty())
      return FailedPrecondition(server.token_env, " is not set");
    return std::make_unique<HttpTransport>(server.url, token);
  }
  ABSL_ASSIGN_OR_RETURN(const Path folder, FolderOf(server, root));
  ABSL_ASSIGN_OR_RETURN(Pipe input, Pipe::Create());
  ABSL_ASSIGN_OR_RETURN(Pipe output, Pipe::Create());
  ABSL_ASSIGN_OR_RETURN(Pipe errors, Pipe::Create());
  ABSL_ASSIGN_OR_RETURN(
      Process process,
      Process::Start({.argv = server.argv,
                      .environment = EnvironmentOf(server),
                      .directory = folder,
                      .fds = {input.read.get(), output.write.get(), errors.write.get()},
                      .new_session = true,
                      .parent_death_signal = SIGKILL}));
  return std::make_unique<StdioTransport>(std::move(process), std::move(input.write),
                                          std::move(output.read), std::move(errors.read));
}

}  // namespace snodo::code
