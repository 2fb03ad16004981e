# Installs the licences of what the wheel bundles, as the build requirements give them.

# Installs the licence file of the Python distribution `source` as `name`.
function(install_license source name)
  ask_python(path "
from importlib.metadata import files
print(next(file.locate() for file in files('${source}') if 'LICENSE' in file.name))")
  install(FILES "${path}" DESTINATION cxarray/licenses RENAME ${name})
endfunction()

install_license(nanobind nanobind.txt)

# nanobind includes this hash map, whose licence is only in the comment atop each header.
get_target_property(robin_map_dir tsl::robin_map INTERFACE_INCLUDE_DIRECTORIES)
file(READ "${robin_map_dir}/tsl/robin_map.h" header)
string(FIND "${header}" "*/" comment_end)
string(SUBSTRING "${header}" 0 ${comment_end} comment)
string(REGEX REPLACE "(^/\\*\\*)?\n \\*? ?" "\n" notice "${comment}")
file(WRITE "${PROJECT_BINARY_DIR}/robin-map.txt" "${notice}")
install(FILES "${PROJECT_BINARY_DIR}/robin-map.txt" DESTINATION cxarray/licenses)

if(NOT APPLE)
  # It covers LAPACK and GCC's Fortran runtime too.
  install_license(scipy-openblas32 openblas.txt)
endif()
