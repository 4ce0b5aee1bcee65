# A project that takes gk::mpi from an installed package.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)
find_package(gk REQUIRED COMPONENTS mpi)
add_executable(heat ../../../examples/interop/mpi_heat.c)
target_link_libraries(heat PRIVATE gk::mpi m)
