find_package(PNG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(gkc ${sources})
add_executable(gk::gkc ALIAS gkc)
gk_own_target(gkc)
# libgk is static, so that gkc runs wherever it is moved.
target_link_libraries(gkc PRIVATE gk::static PNG::PNG m)
set_target_properties(gkc PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
