// Hosts that share no folder, on a network of the test's own that reaches nothing else.
#pragma once

#include <optional>
#include <string>

#include "tests/support/machine.h"

namespace snodo::test {

// As EnterOwnNetwork, with a switch that each Host is then plugged into.
bool EnterSwitchedNetwork();

// A Machine that, inside such a network, has its own network namespace and sees no other's folder.
// Outside one it is only a Machine.
class Host {
 public:
  Host();

  // The command line that runs `argv` on this host.
  Words On(const Words& argv) const;
  // Packets are dropped, and neither end is told.
  void SetLink(bool up) const;

  const std::string& address() const { return address_; }

 private:
  std::string address_ = "127.0.0.1";
  std::string link_;
  std::optional<Process> holder_;

 public:
  Machine machine;
};

}  // namespace snodo::test
