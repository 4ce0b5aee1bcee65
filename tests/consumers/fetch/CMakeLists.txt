# A project with only C++ that builds gk from GK_URL, in a folder of its own.
cmake_minimum_required(VERSION 3.21)
project(fetch LANGUAGES CXX)
include(FetchContent)
FetchContent_Declare(gk GIT_REPOSITORY "${GK_URL}" GIT_TAG main)
FetchContent_MakeAvailable(gk)

add_executable(app app.cpp)
target_link_libraries(app m)
gk_add_kernels(app SOURCES particles.gk INCLUDE_DIRS imports DEFINES STEPS=2)
gk_add_kernels(app SOURCES particles.gk PREFIX longer INCLUDE_DIRS imports DEFINES STEPS=10)
