# snodo_proto holds the types; snodo_grpc adds the services.
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} snodo/v1/*.proto)
add_library(snodo_proto STATIC)
add_library(snodo_grpc STATIC)

foreach(proto IN LISTS protos)
  cmake_path(REMOVE_EXTENSION proto OUTPUT_VARIABLE stem)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${stem})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(library snodo_proto)
  set(grpc_options "")
  if(proto MATCHES _service.proto$)
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    set(library snodo_grpc)
    set(grpc_options --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
                     --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
            ${grpc_options} ${proto}
    DEPENDS ${proto}
    VERBATIM)
  target_sources(${library} PRIVATE ${outputs})
  list(APPEND generated ${outputs})
endforeach()
add_custom_target(snodo_generated DEPENDS ${generated})
# The services that most files use. The others are left out, so that changing one rebuilds little.
set(api_headers admin code evidence insight model plan project task worker)
list(TRANSFORM api_headers REPLACE .+ <snodo/v1/\\0_service.grpc.pb.h>)
set(SNODO_API_HEADERS ${api_headers} PARENT_SCOPE)

foreach(library snodo_proto snodo_grpc)
  add_dependencies(${library} snodo_generated)
  target_compile_options(${library} PRIVATE ${SNODO_OPTIMIZATION} -w)
  target_precompile_headers(${library} REUSE_FROM ${SNODO_PCH})
endforeach()
target_include_directories(snodo_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(snodo_proto PUBLIC protobuf::libprotobuf Threads::Threads)
target_link_libraries(snodo_grpc PUBLIC snodo_proto gRPC::grpc++)
