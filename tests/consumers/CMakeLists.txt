# Projects that use gk as others will, and the generated launchers against the runtime.
find_library(GK_OPENCL_LIBRARY OpenCL REQUIRED)

# With one profile and guards, both sides have the same kernels, which the device then builds once.
gk_generate(OUTPUT opencl/alone.cl SOURCE plans.gk HOST DEFINES T=float OPTIONS --checked --profile cpu)
add_executable(test_launchers parity.c "${CMAKE_CURRENT_BINARY_DIR}/opencl/alone.c")
gk_add_kernels(test_launchers SOURCES plans.gk PREFIX jit DEFINES T=float OPTIONS --profile cpu)
gk_own_target(test_launchers)
target_include_directories(test_launchers PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/opencl")
target_link_libraries(test_launchers PRIVATE "${GK_OPENCL_LIBRARY}" m Threads::Threads)
add_test(NAME launchers COMMAND test_launchers)
set_tests_properties(launchers PROPERTIES SKIP_RETURN_CODE 77)

set(cases command workloads cuda fetch_content)
set(installing installed subfolder configurations make packages)
if(GK_INSTALL)
  list(APPEND cases ${installing})
endif()
set(sanitize "")
if(GK_SANITIZE)
  set(sanitize "-fsanitize=${GK_SANITIZE}")
endif()
foreach(case IN LISTS cases)
  add_test(NAME consumer_${case}
           COMMAND "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}" "CFLAGS=${sanitize}" "LDFLAGS=${sanitize}"
                   "CMAKE_GENERATOR=${CMAKE_GENERATOR}" "CUDA_BIN=${CUDAToolkit_BIN_DIR}"
                   bash "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${case} "${PROJECT_BINARY_DIR}")
  set_tests_properties(consumer_${case} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
# Installing writes a manifest into the build tree.
if(GK_INSTALL)
  list(TRANSFORM installing PREPEND consumer_)
  set_tests_properties(${installing} PROPERTIES RESOURCE_LOCK install)
endif()
get_property(tests DIRECTORY PROPERTY TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT ${GK_TEST_ENVIRONMENT})
