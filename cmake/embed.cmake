# Script: writes OUTPUT, which defines `snodo::NAME()` holding the text of each of FILES.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  cmake_path(GET path STEM name)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"common/base/embedded.h\"
namespace snodo {
const EmbeddedFiles& ${NAME}() {
  static const EmbeddedFiles files = {
${entries}  };
  return files;
}
}  // namespace snodo
")
