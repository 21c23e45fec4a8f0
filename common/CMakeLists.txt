snodo_library(snodo_base base absl::check absl::log absl::status_macros absl::statusor absl::strings
              absl::str_format absl::time absl::cleanup OpenSSL::Crypto utf8_range::utf8_range)
set_source_files_properties(base/installation.cc PROPERTIES
                            COMPILE_DEFINITIONS SNODO_VERSION="${PROJECT_VERSION}")

snodo_library(snodo_net net snodo_base CURL::libcurl)
snodo_library(snodo_yaml yaml snodo_base yaml-cpp::yaml-cpp re2::re2)
snodo_library(snodo_audit audit snodo_base)
snodo_library(snodo_evidence evidence snodo_audit)
snodo_library(snodo_project project snodo_base)
snodo_library(snodo_protocol protocol snodo_yaml snodo_project snodo_proto re2::re2)
snodo_library(snodo_task task snodo_protocol)
snodo_library(snodo_git git snodo_project snodo_proto libgit2::libgit2package iconv)
snodo_library(snodo_models models snodo_base snodo_grpc)
snodo_embed(snodo_models ModelData models/data/*.txt)
snodo_library(snodo_config config snodo_protocol snodo_models)
snodo_embed(snodo_config CoderFiles config/coders.yml)
snodo_library(snodo_client client snodo_base snodo_grpc re2::re2)
snodo_library(snodo_daemon daemon snodo_base absl::flags absl::flags_parse absl::log_initialize)
snodo_library(snodo_container container snodo_base re2::re2)
snodo_library(snodo_tls tls snodo_base OpenSSL::SSL re2::re2)
snodo_library(snodo_listener listener snodo_tls)
# For the daemons only: loading these libraries would slow the CLI's start.
snodo_library(snodo_telemetry telemetry snodo_listener)
target_link_libraries(snodo_telemetry PRIVATE opentelemetry-cpp::otlp_http_exporter
                      opentelemetry-cpp::trace)
