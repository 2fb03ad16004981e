# Writes the text of some files as C++ initialisers, `{"name", "text"},` for each.
#
#   cmake -DOUTPUT=<path> -DFILES=<names, relative to the working directory> -P embed.cmake

set(entries "")
foreach(name IN LISTS FILES)
  file(READ "${name}" text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${entries}")
