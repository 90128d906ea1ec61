cmake_minimum_required(VERSION 3.21)
project(consumer C)

find_package(itls REQUIRED)

add_executable(with-static issue.c)
target_link_libraries(with-static PRIVATE itls::itls)

add_executable(with-shared issue.c)
target_link_libraries(with-shared PRIVATE itls::shared)
