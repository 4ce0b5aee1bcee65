# Built on request: cmake --build build --target bench_compiler
add_executable(bench_compiler EXCLUDE_FROM_ALL compiler.c)
gk_own_target(bench_compiler)
target_link_libraries(bench_compiler PRIVATE gk::gk)
