#include "common/telemetry/tracing.h"

#include <absl/log/log.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <opentelemetry/exporters/otlp/otlp_http_exporter_factory.h>
#include <opentelemetry/exporters/otlp/otlp_http_exporter_options.h>
#include <opentelemetry/sdk/common/global_log_handler.h>
#include <opentelemetry/sdk/instrumentationscope/instrumentation_scope.h>
#include <opentelemetry/sdk/resource/resource.h>
#include <opentelemetry/sdk/trace/batch_span_processor_factory.h>
#include <opentelemetry/sdk/trace/batch_span_processor_options.h>

#include <atomic>

#include "common/base/digest.h"
#include "common/base/installation.h"
#include "common/base/process.h"

namespace snodo {
namespace {

namespace otel = opentelemetry;
namespace otel_log = otel::sdk::common::internal_log;

constexpr std::chrono::seconds kFlushTime(3);

// The library's own handler writes to standard output, in its own format.
class LogAdapter final : public otel_log::LogHandler {
 public:
  void Handle(otel_log::LogLevel, const char*, int, const char* message,
              const otel::sdk::common::AttributeMap&) noexcept override {
    LOG_EVERY_N_SEC(WARNING, 60) << "tracing: " << (message != nullptr ? message : "");
  }
};

struct Pipeline {
  otel::sdk::resource::Resource resource;
  std::unique_ptr<otel::sdk::instrumentationscope::InstrumentationScope> scope;
  std::unique_ptr<otel::sdk::trace::SpanProcessor> processor;
};

std::atomic<std::shared_ptr<Pipeline>> current;

template <typename Id>
Id IdFrom(std::string_view hex) {
  std::string bytes;
  CHECK(absl::HexStringToBytes(hex.substr(0, 2 * Id::kSize), &bytes));
  return Id(otel::nostd::span<const uint8_t, Id::kSize>(
      reinterpret_cast<const uint8_t*>(bytes.data()), Id::kSize));
}

void Record(std::string_view task_id, bool is_root, std::string_view name, absl::Time start,
            absl::Time end, const SpanAttributes& attributes, const absl::Status& status) {
  using otel::trace::SpanId;
  const std::shared_ptr<Pipeline> pipeline = current.load();
  if (!pipeline) return;
  const auto root = IdFrom<SpanId>(HashFields({"root", task_id}));
  std::unique_ptr<otel::sdk::trace::Recordable> span = pipeline->processor->MakeRecordable();
  span->SetIdentity(
      {IdFrom<otel::trace::TraceId>(TraceId(task_id)),
       is_root ? root : IdFrom<SpanId>(RandomHex(2 * SpanId::kSize)),
       otel::trace::TraceFlags(otel::trace::TraceFlags::kIsSampled), /*is_remote=*/false},
      is_root ? SpanId() : root);
  span->SetResource(pipeline->resource);
  span->SetInstrumentationScope(*pipeline->scope);
  span->SetName(std::string(name));
  span->SetSpanKind(otel::trace::SpanKind::kInternal);
  span->SetStartTime(absl::ToChronoTime(start));
  span->SetDuration(absl::ToChronoNanoseconds(std::max(end - start, absl::ZeroDuration())));
  span->SetAttribute("snodo.task.id", std::string(task_id).c_str());
  for (const auto& [key, value] : attributes) span->SetAttribute(key, value.c_str());
  if (!status.ok())
    span->SetStatus(otel::trace::StatusCode::kError, absl::StatusCodeToString(status.code()));
  pipeline->processor->OnEnd(std::move(span));
}

}  // namespace

Tracing::Tracing(const std::string& service) {
  if ((GetEnv("OTEL_EXPORTER_OTLP_ENDPOINT").empty() &&
       GetEnv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").empty()) ||
      absl::EqualsIgnoreCase(GetEnv("OTEL_SDK_DISABLED"), "true"))
    return;
  otel_log::GlobalLogHandler::SetLogHandler(
      otel::nostd::shared_ptr<otel_log::LogHandler>(new LogAdapter));
  otel::exporter::otlp::OtlpHttpExporterOptions options;
  if (options.ssl_ca_cert_path.empty() && options.ssl_ca_cert_string.empty())
    options.ssl_ca_cert_path = SystemCertificates();
  if (GetEnv("OTEL_EXPORTER_OTLP_PROTOCOL") == "grpc")
    LOG(WARNING) << "traces are sent over HTTP, not gRPC; name the collector's HTTP port";

  const std::string version(Version());
  otel::sdk::resource::ResourceAttributes attributes = {{"service.version", version}};
  if (GetEnv("OTEL_SERVICE_NAME").empty()) attributes.SetAttribute("service.name", service.c_str());
  current = std::make_shared<Pipeline>(
      otel::sdk::resource::Resource::Create(attributes),
      otel::sdk::instrumentationscope::InstrumentationScope::Create("snodo", version),
      otel::sdk::trace::BatchSpanProcessorFactory::Create(
          otel::exporter::otlp::OtlpHttpExporterFactory::Create(options), {}));
}

Tracing::~Tracing() {
  if (const std::shared_ptr<Pipeline> pipeline = current.exchange(nullptr))
    pipeline->processor->Shutdown(kFlushTime);
}

bool IsTracing() { return current.load() != nullptr; }

void RecordSpan(std::string_view task_id, std::string_view name, absl::Time start, absl::Time end,
                const SpanAttributes& attributes, const absl::Status& status) {
  Record(task_id, /*is_root=*/false, name, start, end, attributes, status);
}

void RecordTaskSpan(std::string_view task_id, absl::Time start, absl::Time end,
                    const SpanAttributes& attributes, const absl::Status& status) {
  Record(task_id, /*is_root=*/true, "task", start, end, attributes, status);
}

std::string TraceId(std::string_view task_id) { return Sha256Hex(task_id).substr(0, 32); }

}  // namespace snodo
