# gk beside other code. Each example checks itself and is a test, which shows as skipped where it cannot run.
# They read their kernels from this folder, so run them in it.
find_package(OpenGL QUIET COMPONENTS OpenGL EGL)

# example(NAME NEEDS targets... [ARGUMENTS words...] [RANKS n]) builds NAME.c if the targets exist, and links it with them.
function(example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RANKS" "NEEDS;ARGUMENTS")
  foreach(target IN LISTS arg_NEEDS)
    if(NOT TARGET ${target})
      gk_skipped_test(example.${name} "this build has no ${target}")
      return()
    endif()
  endforeach()
  add_executable(example_${name} ${name}.c)
  gk_own_target(example_${name})
  target_link_libraries(example_${name} PRIVATE gk::gk m ${arg_NEEDS})
  if(arg_RANKS)
    gk_mpi_test(example.${name} ${GK_MPIRUN} ${arg_RANKS} $<TARGET_FILE:example_${name}>)
  else()
    add_test(NAME example.${name} COMMAND example_${name} ${arg_ARGUMENTS} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  # A program that links CUDA's driver cannot even start without one.
  set_tests_properties(example.${name} PROPERTIES SKIP_RETURN_CODE 77 SKIP_REGULAR_EXPRESSION "libcuda.so.1: cannot open")
endfunction()

example(cublas_sgemm NEEDS CUDA::cublas)
example(cublas_inverse NEEDS CUDA::cublas)
example(cufft NEEDS CUDA::cufft)
example(curand NEEDS CUDA::curand)
example(cusparse_cg NEEDS CUDA::cusparse)
example(mixed_calls NEEDS CUDA::cudart CUDA::cuda_driver)
example(templated NEEDS CUDA::toolkit)
example(row_pointers NEEDS CUDA::toolkit)

set(ptx "${CMAKE_CURRENT_BINARY_DIR}/ptx_add.ptx")
example(ptx_add NEEDS CUDA::toolkit ARGUMENTS "${ptx}")
if(TARGET example_ptx_add)
  add_custom_command(OUTPUT "${ptx}" DEPENDS ptx_add.cu VERBATIM
                     COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" --ptx "${CMAKE_CURRENT_SOURCE_DIR}/ptx_add.cu" -o "${ptx}")
  target_sources(example_ptx_add PRIVATE "${ptx}")
endif()

example(sine_wave NEEDS OpenGL::OpenGL OpenGL::EGL)

set(raw "${CMAKE_CURRENT_BINARY_DIR}/phantom.raw")
add_test(NAME example.volume_file COMMAND gkc run volume.gk phantom d=40 h=48 w=56 -o "density=${raw}"
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
example(volume NEEDS OpenGL::OpenGL OpenGL::EGL ARGUMENTS "${raw}" 40 48 56)
set_tests_properties(example.volume_file PROPERTIES FIXTURES_SETUP phantom)
set_tests_properties(example.volume PROPERTIES FIXTURES_REQUIRED phantom)

example(mpi_heat NEEDS gk::mpi RANKS 2)
