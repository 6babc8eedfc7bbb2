# A project that knows no C++.
cmake_minimum_required(VERSION 3.20)
project(host LANGUAGES C)

set(CMAKE_C_STANDARD 99)
find_package(rbfnet 0.1 REQUIRED)
find_package(Threads REQUIRED)
add_executable(host host.c)
target_compile_options(host PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(host PRIVATE rbfnet::rbfnet Threads::Threads m)
