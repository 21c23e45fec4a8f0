#include "common/config/coders.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include "common/base/embedded.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/yaml/reader.h"

namespace snodo {

const EmbeddedFiles& CoderFiles();

namespace {

using Texts = google::protobuf::RepeatedPtrField<std::string>;

const Config& BuiltIn() {
  static const Config kCoders = Config::Parse(CoderFiles().at("coders"), "coders.yml").value();
  return kCoders;
}

std::pair<std::string, std::string> SplitPair(std::string_view pair) {
  return absl::StrSplit(pair, absl::MaxSplits('=', 1));
}

bool IsUnderHome(const Path& path) {
  return path.is_relative() && path.has_filename() && path == path.lexically_normal() &&
         *path.begin() != ".." && path != ".";
}

// One coder's settings, over the built-in ones.
class Description {
 public:
  Description(const Config& config, std::string name) : config_(config), name_(std::move(name)) {}

  std::string Key(std::string_view field) const {
    return absl::StrCat("coders.", name_, ".", field);
  }
  std::string Text(std::string_view field) const { return Holder(field).Text(Key(field)); }
  std::vector<std::string> List(std::string_view field) const {
    return Holder(field).List(Key(field));
  }
  void Append(std::string_view field, Texts& to) const {
    for (std::string& item : List(field)) to.Add(std::move(item));
  }

  std::string Prefix() const {
    const std::string prefix = Text("model_prefix");
    return absl::StrCat(absl::StripSuffix(prefix.empty() ? name_ : prefix, "/"), "/");
  }

  // Those that exist.
  std::vector<v1::SignInFile> SignInFiles() const {
    std::vector<v1::SignInFile> files;
    for (const std::string& path : List("credential_paths")) {
      Path source = Path(GetEnv("HOME")) / path;
      for (const std::string& entry : List("folder_variables")) {
        const auto [variable, folder] = SplitPair(entry);
        if (!GetEnv(variable).empty() && (folder == "." || IsWithin(path, folder)))
          source = GetEnv(variable) / Path(path).lexically_relative(folder);
      }
      std::error_code absent;
      source = std::filesystem::canonical(source, absent);
      if (absent || IsFolder(source)) continue;
      files.emplace_back().set_path(path);
      files.back().set_source(source.native());
    }
    return files;
  }

  absl::Status Check() const {
    const auto refuse = [&](std::string_view field, std::string_view why) {
      return InvalidArgument("`", Key(field), "` ", why, "; docs/coders.md describes it");
    };
    if (name_ != absl::AsciiStrToLower(name_))
      return InvalidArgument("write the name of the coder `", name_, "` in lower case");
    if (Text("program").empty()) return refuse("program", "is not set");
    if (const std::string auth = Auth(); !auth.empty() && auth != "subscription" && auth != "key")
      return refuse("auth", "is `subscription` or `key`");
    static const RE2 kVariable(R"((?s)[A-Za-z_]\w*=.*)");
    for (const char* field : {"environment", "key_environment", "folder_variables"}) {
      for (const std::string& entry : List(field)) {
        if (!RE2::FullMatch(entry, kVariable)) return refuse(field, "is a list of NAME=VALUE");
      }
    }
    for (const char* field : {"credential_paths", "files", "key_files"}) {
      for (const std::string& entry : List(field)) {
        if (entry.starts_with('~') || !IsUnderHome(SplitPair(entry).first))
          return refuse(
              field, "takes paths of files relative to the home folder, such as .tool/auth.json");
      }
    }
    for (const std::string& format : List("key_formats")) {
      if (!ParseWord<v1::WireFormat>(format))
        return refuse("key_formats", "takes anthropic, openai, openai_responses and gemini");
    }
    static const RE2 kPointer("(/[^/~]+)+");
    for (const char* field : {"input_tokens", "output_tokens"}) {
      for (const std::string& entry : List(field)) {
        if (!RE2::FullMatch(entry, kPointer))
          return refuse(field, "is a list of paths such as /usage/tokens");
      }
    }
    if (!List("server_arguments").empty() && Text("server_ready").empty())
      return refuse("server_ready", "is not set");
    if (!RE2(Text("failure_pattern"), RE2::Quiet).ok())
      return refuse("failure_pattern", "is not a regular expression");
    return absl::OkStatus();
  }

  std::string Auth() const { return absl::AsciiStrToLower(Text("auth")); }

  // All that is the same on a sign-in and on a key.
  v1::ExternalCoder Common() const {
    v1::ExternalCoder coder;
    coder.set_name(name_);
    coder.set_program(Text("program"));
    Append("arguments", *coder.mutable_arguments());
    Append("environment", *coder.mutable_environment());
    Append("files", *coder.mutable_files());
    Append("version_arguments", *coder.mutable_version_arguments());
    Append("server_arguments", *coder.mutable_server_arguments());
    coder.set_server_ready(Text("server_ready"));
    Append("closing_arguments", *coder.mutable_closing_arguments());
    coder.set_install_hint(Text("install_hint"));
    coder.set_usage_event(Text("usage_event"));
    Append("input_tokens", *coder.mutable_input_tokens());
    Append("output_tokens", *coder.mutable_output_tokens());
    coder.set_failure_pattern(Text("failure_pattern"));
    if (ParseYamlBool(Text("prints_progress")).value_or(true))
      coder.set_silence_seconds(config_.Int("llm.coder.silence_timeout_seconds"));
    return coder;
  }

 private:
  const Config& Holder(std::string_view field) const {
    return config_.Has(Key(field)) ? config_ : BuiltIn();
  }

  const Config& config_;
  const std::string name_;
};

// False if the user has none.
bool AddSignIn(const Description& description, v1::ExternalCoder& coder,
               v1::Credentials& credentials) {
  for (v1::SignInFile& file : description.SignInFiles())
    *coder.add_sign_in_files() = std::move(file);
  for (const std::string& variable : description.List("credential_variables")) {
    const std::string value(absl::StripAsciiWhitespace(GetEnv(variable)));
    if (value.empty()) continue;
    coder.add_sign_in_variables(variable);
    (*credentials.mutable_api_keys())[variable] = value;
  }
  return !coder.sign_in_files().empty() || !coder.sign_in_variables().empty();
}

absl::StatusOr<v1::ModelSettings> ResolveFor(const Description& description,
                                             const CoderRequest& request, const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(v1::ModelSettings model, request.resolve(name));
  const v1::WireFormat format = model.endpoints(0).wire_format();
  const std::vector<std::string> formats = description.List("key_formats");
  if (std::ranges::any_of(formats, [&](const std::string& word) {
        return ParseWord<v1::WireFormat>(word) == format;
      }))
    return model;
  return FailedPrecondition("the model `", name, "` has the `", Word(format),
                            "` wire format, and the coder speaks ", absl::StrJoin(formats, ", "));
}

absl::StatusOr<v1::ModelSettings> ModelOnKey(const Description& description,
                                             const CoderRequest& request,
                                             const std::string& named) {
  if (!named.empty()) return ResolveFor(description, request, named);
  absl::StatusOr<v1::ModelSettings> usual = ResolveFor(description, request, request.usual_model);
  const std::string own = description.Text("key_model");
  return usual.ok() || own.empty() ? usual : ResolveFor(description, request, own);
}

std::string HowToSignIn(const Description& description, const CoderRequest& request) {
  if (request.on_server) return "a team server has no sign-in to it";
  std::vector<std::string> places = description.List("credential_variables");
  for (const std::string& path : description.List("credential_paths"))
    places.push_back("~/" + path);
  const std::string hint = description.Text("install_hint");
  return absl::StrCat("you are not signed in to it (there is no ", absl::StrJoin(places, " or "),
                      "); run `", description.Text("program"), "` and sign in",
                      hint.empty() ? "" : ". To install it: ", hint);
}

}  // namespace

std::vector<std::string> ExternalCoderNames(const Config& config) {
  std::vector<std::string> names = BuiltIn().BlockNames("coders");
  for (std::string& name : config.BlockNames("coders")) {
    if (!std::ranges::contains(names, name)) names.push_back(std::move(name));
  }
  return names;
}

absl::Status CheckExternalCoder(const Config& config, const std::string& name) {
  return Description(config, name).Check();
}

std::optional<PrefixedModel> SplitCoderModel(const Config& config, std::string_view model) {
  const size_t slash = model.find('/');
  if (slash == std::string_view::npos ||
      std::ranges::contains(config.BlockNames("providers"), model.substr(0, slash)))
    return std::nullopt;
  for (const std::string& name : ExternalCoderNames(config)) {
    if (absl::ConsumePrefix(&model, Description(config, name).Prefix()))
      return PrefixedModel{name, std::string(model)};
  }
  return std::nullopt;
}

absl::Status ChooseExternalCoder(const Config& config, const CoderRequest& request,
                                 v1::RunSettings& settings, v1::Credentials& credentials) {
  const Description description(config, request.name);
  ABSL_RETURN_IF_ERROR(description.Check());
  v1::ExternalCoder& coder = *settings.mutable_external_coder() = description.Common();
  coder.set_model(request.model.empty() ? description.Text("model") : request.model);
  const bool takes_key =
      !description.List("key_formats").empty() && description.Auth() != "subscription";
  const bool signs_in = !description.List("credential_paths").empty() ||
                        !description.List("credential_variables").empty();
  // A sign-in is of no use at an address that only our configuration knows.
  const size_t slash = coder.model().find('/');
  const bool own_address =
      slash != std::string::npos &&
      config.Has(absl::StrCat("providers.", coder.model().substr(0, slash), ".base_url"));
  const bool needs_key = takes_key && (description.Auth() == "key" || !signs_in || own_address);

  if (!needs_key &&
      (!signs_in || (!request.on_server && AddSignIn(description, coder, credentials)))) {
    description.Append("hosts", *coder.mutable_hosts());
    if (!coder.model().empty()) description.Append("model_arguments", *coder.mutable_arguments());
    return absl::OkStatus();
  }
  const std::string cannot = absl::StrCat("the coder `", request.name, "` cannot run: ");
  if (!takes_key) return FailedPrecondition(cannot, HowToSignIn(description, request));
  absl::StatusOr<v1::ModelSettings> model = ModelOnKey(description, request, coder.model());
  if (!model.ok()) {
    return FailedPrecondition(
        cannot, needs_key ? "" : HowToSignIn(description, request) + ". Nor can it use a key: ",
        model.status().message());
  }
  coder.set_model(model->endpoints(0).model_id());
  *settings.mutable_coder_model() = *std::move(model);
  description.Append("key_arguments", *coder.mutable_arguments());
  description.Append("key_environment", *coder.mutable_environment());
  description.Append("key_files", *coder.mutable_files());
  return absl::OkStatus();
}

std::vector<Path> SignInPaths(const Config& config) {
  std::vector<Path> paths;
  for (const std::string& name : ExternalCoderNames(config)) {
    for (const v1::SignInFile& file : Description(config, name).SignInFiles())
      paths.emplace_back(file.source());
  }
  return paths;
}

}  // namespace snodo
