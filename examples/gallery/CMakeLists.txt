# The gallery's C programs. tests/cli/test_gallery_*.py run them, with the rest of docs/gallery.md.
foreach(name a2 devices elementary)
  add_executable(gallery_${name} ${name}.c)
  gk_own_target(gallery_${name})
  target_link_libraries(gallery_${name} PRIVATE gk::gk)
  set_target_properties(gallery_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()
