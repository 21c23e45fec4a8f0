#include "worker/sandbox/read_watch.h"

#include <sys/inotify.h>

#include <cstring>

namespace snodo {

ReadWatch::ReadWatch(const Path& folder) : events_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  // Listed first, since our own listing would fill the queue of events.
  std::vector<Path> inner = {""};
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path() == folder / ".git") {
      entry.disable_recursion_pending();
    } else if (!entry->is_symlink(error) && entry->is_directory(error)) {
      inner.push_back(entry->path().lexically_relative(folder));
    }
  }
  complete_ = !error;
  for (const Path& path : inner) {
    const int id = inotify_add_watch(events_.get(), (folder / path).c_str(),
                                     IN_OPEN | IN_MOVED_FROM | IN_ONLYDIR);
    folders_[id] = path;
    complete_ &= id >= 0;
  }
}

Inputs ReadWatch::Finish() {
  Inputs inputs;
  // Ends with EAGAIN. Each read gives whole events.
  ReadAll(events_.get(), [&](std::string_view bytes) {
    for (inotify_event event; !bytes.empty(); bytes.remove_prefix(sizeof event + event.len)) {
      std::memcpy(&event, bytes.data(), sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) complete_ = false;
      const bool only_listed = (event.mask & IN_ISDIR) != 0 && (event.mask & IN_OPEN) != 0;
      if (event.len > 0 && !only_listed)
        inputs.insert(folders_[event.wd] / (bytes.data() + sizeof event));
    }
    return absl::OkStatus();
  }).IgnoreError();
  return complete_ ? inputs : Inputs{""};
}

}  // namespace snodo
