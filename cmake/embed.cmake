# Writes OUTPUT, a C file whose gki_embedded() returns the text of each of FILES (separated by '|', under ROOT).
string(REPLACE "|" ";" FILES "${FILES}")
set(arrays "")
set(lookups "")
foreach(path IN LISTS FILES)
  string(MAKE_C_IDENTIFIER "${path}" name)
  file(READ "${ROOT}/${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char ${name}[] = {${bytes}0};\n")
  string(APPEND lookups "    if (strcmp(path, \"${path}\") == 0) return (const char *)${name};\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"support/embedded.h\"\n#include <string.h>\n${arrays}"
                       "const char *gki_embedded(const char *path) {\n${lookups}    return NULL;\n}\n")
