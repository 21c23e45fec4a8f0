// Trees written out as plain files, to lie read-only under workspaces.
#pragma once

#include <absl/synchronization/mutex.h>

#include <list>
#include <memory>
#include <string>

#include "common/git/repository.h"

namespace snodo {

// Where the sandbox sees the repository's objects.
inline constexpr std::string_view kSandboxObjects = "/snodo/objects";

// A folder that holds one tree byte for byte, and a `.git` that lacks only its HEAD.
class Checkout {
 public:
  // `folder` is absent or empty.
  static absl::StatusOr<Checkout> Create(const Path& folder);

  // Touches only the files that differ. After an error the folder is in no known state.
  absl::Status MoveTo(const Repository& repository, const std::string& tree);

 private:
  Path folder_;
  std::string tree_{kEmptyTree};
  GitHandle<git_index> index_;
};

// Steps on one tree share a checkout, and an idle one is moved to the next tree asked for, so the
// cost of a workspace follows the change and not the repository. Thread-safe.
class CheckoutPool {
 public:
  explicit CheckoutPool(Path folder) : folder_(std::move(folder)) {}

  // The folder keeps that tree until the result is destroyed.
  absl::StatusOr<std::shared_ptr<const Path>> Borrow(const Repository& repository,
                                                     const std::string& tree);

 private:
  struct Slot {
    Path repository;
    Path folder;
    std::string tree;
    int borrowers = 0;
    bool ready = false;
    std::optional<Checkout> checkout;
  };
  using Slots = std::list<Slot>;

  std::shared_ptr<const Path> Lend(Slots::iterator slot);
  void Return(Slots::iterator slot);

  const Path folder_;
  absl::Mutex mutex_;
  absl::CondVar changed_;
  // Most recently returned first.
  Slots slots_;
};

}  // namespace snodo
