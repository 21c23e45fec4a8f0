// SHA-256 and random identifiers.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace snodo {

class Sha256 {
 public:
  Sha256();
  void Add(std::string_view bytes);
  // Adds the length too, so that no two lists of fields hash alike.
  void AddField(std::string_view bytes);
  // Lower-case hex. Call once.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string Sha256Hex(std::string_view bytes);
std::string HashFields(std::initializer_list<std::string_view> fields);

// From a cryptographic generator.
std::string RandomBytes(size_t count);
std::string RandomHex(size_t digits);

}  // namespace snodo
