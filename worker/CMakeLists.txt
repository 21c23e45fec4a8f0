snodo_library(snodo_context context snodo_task snodo_models)
snodo_library(snodo_sandbox sandbox snodo_net snodo_proto re2::re2)

# Only workers and runners speak runner.proto, so it is no part of the API in proto/.
set(generated link/runner.pb.cc link/runner.pb.h link/runner.grpc.pb.cc link/runner.grpc.pb.h)
list(TRANSFORM generated PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto -I ${PROJECT_SOURCE_DIR}
          --cpp_out=${PROJECT_BINARY_DIR} --grpc_out=${PROJECT_BINARY_DIR}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> worker/link/runner.proto
  DEPENDS link/runner.proto
  VERBATIM)
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS -w)
add_custom_target(snodo_link_generated DEPENDS ${generated})
snodo_library(snodo_link link snodo_sandbox gRPC::grpc++)
target_sources(snodo_link PRIVATE ${generated})
add_dependencies(snodo_link snodo_link_generated)
target_include_directories(snodo_link SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
snodo_library(snodo_remote remote snodo_sandbox snodo_link snodo_tls snodo_container)
add_subdirectory(runner)

snodo_library(snodo_workspace workspace snodo_context snodo_sandbox snodo_git)
snodo_library(snodo_llm llm snodo_context snodo_net)
snodo_library(snodo_prompts prompts snodo_task)
snodo_embed(snodo_prompts PromptFiles prompts/*.md)
snodo_library(snodo_agent agent snodo_llm snodo_prompts snodo_workspace)
snodo_library(snodo_judges judges snodo_agent)
snodo_library(snodo_recon recon snodo_agent)
snodo_library(snodo_coders coders snodo_agent)
snodo_library(snodo_council council snodo_judges snodo_coders snodo_recon)
snodo_library(snodo_steps steps snodo_council snodo_client)
snodo_library(snodo_worker service snodo_steps snodo_remote snodo_config snodo_telemetry prometheus-cpp::core)
snodo_program(snodo-worker snodo_worker snodo_daemon)
