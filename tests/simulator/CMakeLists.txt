# An OpenCL device for tests: README.md. It switches stacks, so it is built without sanitizers.
find_program(GK_CLANG clang)
if(NOT GK_CLANG)
  return()
endif()
add_library(simulator MODULE api.c compile.c memory.c threads.c)
target_compile_options(simulator PRIVATE -Wall -Wshadow $<$<BOOL:${GK_WERROR}>:-Werror>)
target_compile_definitions(
  simulator PRIVATE _GNU_SOURCE "SIMULATOR_CLANG=\"${GK_CLANG}\"" "SIMULATOR_LIBRARY=\"$<TARGET_FILE:simulator>\""
                    "SIMULATOR_BUILTINS=\"${CMAKE_CURRENT_SOURCE_DIR}/builtins.cl\"")
target_include_directories(simulator SYSTEM PRIVATE "${GK_OPENCL_INCLUDE_DIR}")
target_link_libraries(simulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Kernels link to it by this name, so cached ones use whichever copy is loaded.
target_link_options(simulator PRIVATE LINKER:-soname,libsimulator.so)

set(simulated "${CMAKE_COMMAND}" -E env "OCL_ICD_VENDORS=$<TARGET_FILE:simulator>" GK_DEVICE=opencl)

# Runs a test on the simulator. Further arguments are settings.
function(gk_simulated_test name target)
  add_test(NAME ${name} COMMAND ${simulated} ${ARGN} "$<TARGET_FILE:${target}>")
  set_tests_properties(${name} PROPERTIES TIMEOUT 600) # a generated program may find an endless loop
endfunction()

foreach(name guards found)
  add_test(NAME ${name} COMMAND ${simulated} "$<TARGET_FILE:language_tests>" "${CMAKE_CURRENT_SOURCE_DIR}/${name}.gk")
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()

gk_simulated_test(differential.guarded test_differential GK_DIFFERENTIAL_EMITTED=0 GK_DIFFERENTIAL_SEED=100
                  GK_DIFFERENTIAL_COUNT=24 GK_DIFFERENTIAL_VARIANT=guards)
gk_simulated_test(differential.wide test_differential GK_DIFFERENTIAL_EMITTED=0 GK_DIFFERENTIAL_SEED=200
                  GK_DIFFERENTIAL_COUNT=16 GK_DIFFERENTIAL_VARIANT=wide)

add_executable(test_allocations allocations.c ${support})
gk_own_target(test_allocations)
target_include_directories(test_allocations PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(test_allocations SYSTEM PRIVATE "${GK_CMOCKA_INCLUDE_DIR}")
target_compile_definitions(test_allocations PRIVATE "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
target_link_libraries(test_allocations PRIVATE gk::static "${GK_CMOCKA_LIBRARY}" m)
foreach(name malloc calloc realloc strdup free gki_allocate)
  target_link_options(test_allocations PRIVATE "LINKER:--wrap=${name}")
endforeach()
gk_simulated_test(allocations test_allocations)
