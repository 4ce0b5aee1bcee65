cmake_minimum_required(VERSION 3.21)
project(gk VERSION 0.1.0 DESCRIPTION "A source-to-source GPU compiler and runtime" LANGUAGES C)

option(GK_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(GK_WERROR "Treat warnings as errors" OFF)
option(GK_WITH_CUDA "Run on CUDA, if the toolkit's headers are found" ON)
set(GK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/settings.cmake)
include(cmake/library.cmake)
add_subdirectory(cli)

if(GK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
