# The examples that are C programs. Each checks its own results, so each is a test too.
foreach(name haar custom_pass)
  add_executable(example_${name} ${name}/${name}.c)
  gk_own_target(example_${name})
  target_link_libraries(example_${name} PRIVATE gk::gk m)
  add_test(NAME example.${name} COMMAND example_${name})
endforeach()
add_subdirectory(gallery)
add_subdirectory(tutorial)
