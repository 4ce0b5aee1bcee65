# A project that uses an installed gk: cmake -B build -DCMAKE_PREFIX_PATH=WHERE_GK_IS && cmake --build build
cmake_minimum_required(VERSION 3.21)
project(heat LANGUAGES C)
find_package(gk REQUIRED)

# Typed functions over libgk. One binary runs on CUDA or OpenCL.
add_executable(embedded embedded.c)
gk_add_kernels(embedded SOURCES heat.gk DEFINES real=double)

# Launchers that need nothing of gk's.
find_package(OpenCL)
find_package(Threads)
if(OpenCL_FOUND)
  gk_generate(OUTPUT opencl/heat.cl SOURCE heat.gk HOST)
  add_executable(with_opencl with_opencl.c "${CMAKE_CURRENT_BINARY_DIR}/opencl/heat.c")
  target_include_directories(with_opencl PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/opencl")
  target_link_libraries(with_opencl PRIVATE OpenCL::OpenCL Threads::Threads m)
endif()

option(WITH_CUDA "Build the example that needs nvcc" OFF)
if(WITH_CUDA)
  enable_language(CUDA)
  gk_generate(OUTPUT cuda/heat.cu SOURCE heat.gk HOST)
  add_executable(with_cuda with_cuda.cu "${CMAKE_CURRENT_BINARY_DIR}/cuda/heat.cu")
  target_include_directories(with_cuda PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/cuda")
endif()
