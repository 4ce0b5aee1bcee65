# For the tests and examples that need something optional.

# Stands in for a test that cannot be built, so that it shows as skipped.
function(gk_skipped_test name reason)
  add_test(NAME ${name} COMMAND sh -c "echo 'skipped: ${reason}'; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

set(GK_MPIRUN "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG})

# Adds a test whose command starts ranks on this machine. The settings are Open MPI's: more ranks than cores, a container's
# root user, and shared memory alone. PoCL offers two devices, so that the ranks have some to choose from.
# Open MPI leaks from plug-ins that it unloads, so leaks are looked for before it ends, by tests/mpi/ranks.c.
function(gk_mpi_test name)
  add_test(NAME ${name} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
  set_property(TEST ${name} PROPERTY ENVIRONMENT
               OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
               OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
               OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
               OMPI_MCA_oob_tcp_if_include=lo "POCL_DEVICES=pthread pthread" POCL_WORK_GROUP_SPECIALIZATION=0
               "LSAN_OPTIONS=leak_check_at_exit=0:print_suppressions=0:suppressions='${PROJECT_SOURCE_DIR}/tests/leaks.txt'")
endfunction()
