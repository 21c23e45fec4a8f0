// Turns a model's name into where to call it, with which key, and what is known of it.
#pragma once

#include <string>
#include <string_view>

#include "common/config/provider_block.h"
#include "common/models/catalog.h"

namespace snodo {

// Also puts the provider's key, if it takes one, in `credentials`. A missing key is an error.
absl::StatusOr<v1::ModelEndpoint> ResolveModel(const Config& config, std::string_view model,
                                               v1::Credentials& credentials);

// The same, with the settings under `llm.<role>`.
absl::StatusOr<v1::ModelSettings> ResolveForRole(const Config& config, std::string_view model,
                                                 const std::string& role,
                                                 v1::Credentials& credentials);

// Needs no key.
absl::StatusOr<std::string> ProviderOf(const Config& config, std::string_view model);

// Each setting that names a model, and that model. The default comes first.
std::vector<std::pair<std::string, std::string>> ConfiguredModels(const Config& config);

// For every role that names no other.
std::string DefaultModel(const Config& config);

// The shortest name by which ResolveModel finds that model.
std::string ModelName(const ProviderBlock& provider, std::string_view model_id);

// Where `snodo models --import-catalog` keeps its work.
Path ImportedCatalogPath();
absl::StatusOr<Catalog> LoadCatalog();

// The catalogue's entry, under what the configuration says.
v1::ModelFacts FactsOf(const Config& config, const Catalog& catalog, const ProviderBlock& provider,
                       std::string_view model_id);

}  // namespace snodo
