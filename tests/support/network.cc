#include "tests/support/network.h"

#include <csignal>

#include "tests/support/http_server.h"
#include "tests/support/own_network.h"
#include "tests/support/paths.h"

namespace snodo::test {
namespace {

constexpr const char* kSwitch = "10.99.0.1";

bool IsInOwnNetwork() { return ServerAddressHere() == kSwitch; }

void Shell(const std::string& script) {
  const ProcessOutput ran =
      Must(RunProcess({.argv = {"sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin; " + script}}));
  if (ran.exit_code != 0) throw std::runtime_error(script + ": " + ran.err);
}

}  // namespace

bool EnterSwitchedNetwork() {
  if (!EnterOwnNetwork()) return false;
  Shell(absl::StrCat("ip link add switch address 02:00:00:00:00:01 type bridge; ip address add ",
                     kSwitch, "/24 dev switch; ip link set switch up"));
  setenv("SNODO_TEST_SWITCH", kSwitch, 1);
  return true;
}

Host::Host() {
  if (!IsInOwnNetwork()) return;
  static int count = 1;
  address_ = absl::StrCat("10.99.0.", ++count);
  link_ = absl::StrCat("host", count);
  holder_.emplace(Must(Process::Start(
      {.argv = {"unshare", "--net", "sleep", "infinity"}, .parent_death_signal = SIGKILL})));
  const pid_t pid = holder_->pid();
  WaitUntil("the namespace is there", [&] {
    return std::filesystem::read_symlink(absl::StrCat("/proc/", pid, "/ns/net")) !=
           std::filesystem::read_symlink("/proc/self/ns/net");
  });
  Shell(absl::StrCat("ip link add ", link_, " type veth peer name eth0 netns ", pid,
                     "; ip link set ", link_, " master switch up; nsenter -n -t ", pid,
                     " sh -ec 'ip link set lo up; ip address add ", address_,
                     "/24 dev eth0; ip link set eth0 up'"));
  WriteFiles(machine.root(), {{"hosts", "127.0.0.1 localhost\n"}});
  machine.snodo = On(machine.snodo);
}

Words Host::On(const Words& argv) const {
  if (!holder_) return argv;
  const Path toolchain = canonical(BuildFolder() / "lib/snodo");
  Words words = {"nsenter",
                 "-n",
                 "-t",
                 absl::StrCat(holder_->pid()),
                 toolchain / "bin/bwrap",
                 "--dev-bind",
                 "/",
                 "/",
                 "--die-with-parent",
                 "--tmpfs",
                 machine.root().parent_path(),
                 "--ro-bind",
                 toolchain,
                 toolchain,
                 "--ro-bind",
                 BuildFolder(),
                 BuildFolder(),
                 "--bind",
                 machine.root(),
                 machine.root(),
                 "--ro-bind",
                 machine.root() / "hosts",
                 "/etc/hosts"};
  words.insert(words.end(), argv.begin(), argv.end());
  return words;
}

void Host::SetLink(bool up) const {
  Shell(absl::StrCat("ip link set ", link_, up ? " master switch" : " nomaster"));
}

}  // namespace snodo::test
