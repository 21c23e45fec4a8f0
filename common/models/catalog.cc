#include "common/models/catalog.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <set>

#include "common/base/text.h"
#include "common/models/provider_table.h"

namespace snodo {
namespace {

constexpr std::string_view kCredit =
    R"(# Made by `snodo models --import-catalog` from the data of https://models.dev, under this licence:
#
# MIT License. Copyright (c) 2025 models.dev
#
# Permission is hereby granted, free of charge, to any person obtaining a copy of this software and
# associated documentation files (the "Software"), to deal in the Software without restriction,
# including without limitation the rights to use, copy, modify, merge, publish, distribute,
# sublicense, and/or sell copies of the Software, and to permit persons to whom the Software is
# furnished to do so, subject to the following conditions:
#
# The above copyright notice and this permission notice shall be included in all copies or
# substantial portions of the Software.
#
# THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR IMPLIED, INCLUDING BUT
# NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY, FITNESS FOR A PARTICULAR PURPOSE AND
# NONINFRINGEMENT. IN NO EVENT SHALL THE AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM,
# DAMAGES OR OTHER LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM, OUT
# OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE SOFTWARE.
)";

// Empty if any of its numbers is unusable.
std::vector<double> ReadNumbers(std::string_view cell) {
  std::vector<double> numbers;
  for (const std::string_view word : absl::StrSplit(cell, ',')) {
    if (!absl::SimpleAtod(word, &numbers.emplace_back()) ||
        !(numbers.back() >= 0 && numbers.back() < 1e12))
      return {};
  }
  return numbers;
}

v1::ModelFacts ReadFacts(std::string_view line) {
  const std::vector<std::string_view> cells = absl::StrSplit(line, '\t');
  v1::ModelFacts facts;
  int64_t context = 0;
  int64_t output = 0;
  if (cells.size() < 3 || !absl::SimpleAtoi(cells[0], &context) ||
      !absl::SimpleAtoi(cells[1], &output))
    return facts;
  facts.set_context_tokens(context);
  facts.set_output_tokens(output);
  facts.set_refuses_temperature(cells[2] == "fixed");
  for (size_t i = 3; i < cells.size(); ++i) {
    const std::vector<double> numbers = ReadNumbers(cells[i]);
    if (numbers.size() != 5) break;
    v1::Price& price = *facts.add_prices();
    price.set_above_tokens(static_cast<int64_t>(numbers[0]));
    price.set_input(numbers[1]);
    price.set_output(numbers[2]);
    price.set_cache_read(numbers[3]);
    price.set_cache_write(numbers[4]);
  }
  return facts;
}

// Where no price is given for cached tokens, they cost what any other does.
std::string PriceCell(int64_t above, const Json& cost) {
  const Json& input = Member(cost, "input");
  if (!input.is_number() || !Member(cost, "output").is_number()) return "";
  std::string cell = absl::StrCat("\t", above);
  for (const char* name : {"input", "output", "cache_read", "cache_write"}) {
    const Json& price = Member(cost, name);
    absl::StrAppend(&cell, ",", DumpJson(price.is_number() ? price : input));
  }
  return cell;
}

std::string Line(const std::string& provider, const std::string& id, const Json& model) {
  const Json& limit = Member(model, "limit");
  const Json& cost = Member(model, "cost");
  std::string line = absl::StrCat(
      provider, "\t", id, "\t", IntMember(limit, "context"), "\t", IntMember(limit, "output"), "\t",
      Member(model, "temperature") == false ? "fixed" : "-", PriceCell(0, cost));
  std::map<int64_t, std::string> tiers;
  for (const Json& tier : Member(cost, "tiers")) {
    const int64_t above = IntMember(Member(tier, "tier"), "size");
    if (above > 0 && !PriceCell(0, cost).empty()) tiers[above] = PriceCell(above, tier);
  }
  for (const auto& [above, cell] : tiers) line += cell;
  return line + "\n";
}

}  // namespace

v1::ModelFacts Catalog::Find(std::string_view provider, std::string_view model_id) const {
  const std::string start = absl::StrCat("\n", provider, "\t", model_id, "\t");
  for (std::string_view text : {std::string_view(imported_), ModelData().at("catalog")}) {
    const size_t found = text.find(start);
    if (found == std::string_view::npos) continue;
    text.remove_prefix(found + start.size());
    return ReadFacts(text.substr(0, text.find_first_of("\r\n")));
  }
  return {};
}

absl::StatusOr<std::string> ConvertCatalog(const Json& api,
                                           const std::vector<std::string>& providers) {
  std::set<std::string> lines;
  for (const std::string& provider : providers) {
    const Json& models = Member(Member(api, provider), "models");
    if (!models.is_object()) continue;
    for (const auto& [id, model] : models.items()) {
      const Json& outputs = Member(Member(model, "modalities"), "output");
      if (PrintablePath(id) == id && (outputs.is_null() || std::ranges::contains(outputs, "text")))
        lines.insert(Line(provider, id, model));
    }
  }
  if (lines.empty())
    return InvalidArgument("it lists no model of any provider; give the api.json of models.dev");
  std::string text(kCredit);
  for (const std::string& line : lines) text += line;
  return text;
}

}  // namespace snodo
