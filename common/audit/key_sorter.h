// Sorts the keys of a JSON object that is already spelled as Python spells it, as every line that
// snodo writes is. That only moves bytes, which is much quicker than SpellMembers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snodo {

// Not thread-safe. Keeps its buffers from one call to the next.
class KeySorter {
 public:
  struct Member {
    std::string_view key;
    std::string_view value;
  };

  // Returns false for any other spelling, and for a key with an escape. If it returns true,
  // `members` are those that SpellMembers would give, and last until the next call.
  bool Sort(std::string_view json);
  const std::vector<Member>& members() const { return members_; }

 private:
  // Each of these moves `at_` past what it names, or returns false.
  bool Skip(std::string_view word);
  bool Value(size_t depth);
  bool Object(size_t depth);
  bool String();
  bool Escape();
  bool Number();

  std::string text_;
  char* at_ = nullptr;
  // Those of the objects that are open.
  std::vector<Member> members_;
  std::string scratch_;
};

}  // namespace snodo
