// snodo-fuzz: with no arguments, lists the targets after running each on its seeds.
// `snodo-fuzz TARGET FOLDER [FLAGS]` writes its seeds into FOLDER, and hands it to libFuzzer.
#include <absl/strings/str_split.h>

#include <iostream>

#include "common/base/digest.h"
#include "common/base/file.h"
#include "tests/fuzz/target.h"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv,
                                   int (*run)(const uint8_t* data, size_t size));

namespace snodo::fuzz {

Target::Target(const std::string& name, std::vector<std::string> examples, Run body)
    : seeds(std::move(examples)), run(std::move(body)) {
  CHECK(All().emplace(name, this).second) << name;
}

std::map<std::string, const Target*>& Target::All() {
  static std::map<std::string, const Target*> all;
  return all;
}

std::pair<std::string_view, std::string_view> Halves(std::string_view input) {
  return absl::StrSplit(input, absl::MaxSplits("\n--\n", 1));
}

namespace {

const Target* chosen = nullptr;

int Main(int argc, char** argv) {
  if (argc == 1) {
    for (const auto& [name, target] : Target::All()) {
      for (const std::string& seed : target->seeds) target->run(seed);
      std::cout << name << "\n";
    }
    return 0;
  }
  if (argc < 3 || !Target::All().contains(argv[1])) {
    std::cerr
        << "Usage: snodo-fuzz [TARGET FOLDER [FLAGS]]; with no arguments it lists the targets\n";
    return 2;
  }
  chosen = Target::All().at(argv[1]);
  CHECK_OK(MakeFolders(argv[2]));
  for (const std::string& seed : chosen->seeds)
    CHECK_OK(WriteFile(Path(argv[2]) / Sha256Hex(seed), seed));
  argv[1] = argv[0];
  --argc;
  ++argv;
  return LLVMFuzzerRunDriver(&argc, &argv, [](const uint8_t* data, size_t size) {
    chosen->run({reinterpret_cast<const char*>(data), size});
    return 0;
  });
}

}  // namespace
}  // namespace snodo::fuzz

int main(int argc, char** argv) { return snodo::fuzz::Main(argc, argv); }
