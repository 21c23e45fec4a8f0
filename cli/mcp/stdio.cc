#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "cli/mcp/methods.h"
#include "cli/mcp/transports.h"
#include "common/base/text.h"

namespace snodo::mcp {
namespace {

// For a client that sends its requests and closes the pipe.
constexpr absl::Duration kGrace = absl::Seconds(1);

// Returns what `standard` was, and makes it `replacement`.
absl::StatusOr<Fd> TakeOver(int standard, int replacement) {
  Fd own(fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!own.is_open() || dup2(replacement, standard) < 0)
    return absl::ErrnoToStatus(errno, "cannot take over standard input and output");
  return own;
}

// Splits what arrives into lines, and refuses those that are too long without keeping them.
class LineReader {
 public:
  LineReader(Server& server, const Peer& peer) : server_(server), peer_(peer) {}

  void Add(std::string_view bytes) {
    for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
         bytes.remove_prefix(end + 1)) {
      Keep(bytes.substr(0, end));
      EndLine();
    }
    Keep(bytes);
  }

  void EndLine() {
    if (line_.size() > kMessageBytes) {
      server_.Take(OverLimit("the message is over the limit of ", kMessageBytes, " bytes"), peer_);
    } else if (!absl::StripAsciiWhitespace(line_).empty()) {
      server_.Take(ParseJson(line_), peer_);
    }
    line_.clear();
  }

 private:
  void Keep(std::string_view bytes) {
    line_.append(bytes.substr(0, kMessageBytes + 1 - line_.size()));
  }

  Server& server_;
  const Peer& peer_;
  std::string line_;
};

}  // namespace

absl::Status ServeStdio(Server& server) {
  ABSL_ASSIGN_OR_RETURN(const Fd nothing, OpenFile("/dev/null", O_RDONLY));
  ABSL_ASSIGN_OR_RETURN(const Fd input, TakeOver(STDIN_FILENO, nothing.get()));
  ABSL_ASSIGN_OR_RETURN(const Fd output, TakeOver(STDOUT_FILENO, STDERR_FILENO));
  absl::Mutex writing;
  const auto send = [&](const Json& message) {
    if (message.is_null()) return;
    const std::string line = DumpJson(message) + "\n";
    const absl::MutexLock lock(writing);
    // A client that has stopped reading has closed our input too.
    WriteAll(output.get(), line).IgnoreError();
  };
  const Peer peer{.notify = send, .finish = send};

  LineReader reader(server, peer);
  std::array<pollfd, 2> events = {{{input.get(), POLLIN, 0}, {OnTermination().fd(), POLLIN, 0}}};
  std::array<char, 64 * limits::kKiB> buffer;
  while (TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)) > 0 && events[1].revents == 0) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(input.get(), buffer.data(), buffer.size()));
    if (count <= 0) break;
    reader.Add({buffer.data(), static_cast<size_t>(count)});
  }
  reader.EndLine();
  server.Drain(events[1].revents == 0 ? kGrace : absl::ZeroDuration());
  return absl::OkStatus();
}

}  // namespace snodo::mcp
