# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
cmake_minimum_required(VERSION 3.16)
project(transfer C)

add_library(pattern SHARED pattern.c)
add_executable(transfer transfer.c)
target_link_libraries(transfer pattern rdmacm ibverbs)

enable_testing()
find_program(WEFT_LAB weft-lab REQUIRED)
set(ADAPTER arbel CACHE STRING "The adapter that the tests run on")

# One lab serves all the tests. Each build folder has its own.
string(MD5 lab ${CMAKE_BINARY_DIR})
add_test(NAME up COMMAND ${WEFT_LAB} up --name ${lab} --node ${ADAPTER} --node ${ADAPTER}
	--share ${CMAKE_SOURCE_DIR} --share ${CMAKE_BINARY_DIR})
add_test(NAME down COMMAND ${WEFT_LAB} down --name ${lab})
set_tests_properties(up PROPERTIES FIXTURES_SETUP lab TIMEOUT 3600)
set_tests_properties(down PROPERTIES FIXTURES_CLEANUP lab)

add_test(NAME transfer COMMAND ${WEFT_LAB} on --name ${lab} all
	${CMAKE_SOURCE_DIR}/both-ends.sh $<TARGET_FILE:transfer>)
set_tests_properties(transfer PROPERTIES FIXTURES_REQUIRED lab TIMEOUT 60)
