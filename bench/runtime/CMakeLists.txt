# bench_runtime: gk's latencies and copy rates beside the bare drivers'.
find_package(OpenCL REQUIRED)
add_executable(bench_runtime EXCLUDE_FROM_ALL main.c opencl.c)
gk_own_target(bench_runtime)
target_link_libraries(bench_runtime PRIVATE gk::gk OpenCL::OpenCL)
if(CUDAToolkit_FOUND AND GK_WITH_CUDA)
  target_sources(bench_runtime PRIVATE cuda.c)
  target_compile_definitions(bench_runtime PRIVATE WITH_CUDA)
  target_link_libraries(bench_runtime PRIVATE CUDA::cuda_driver CUDA::nvrtc)
endif()

# bench_views: what it costs when arrays start at element 1.
add_executable(bench_views EXCLUDE_FROM_ALL views.c)
gk_own_target(bench_views)
target_link_libraries(bench_views PRIVATE gk::gk)
