cmake_minimum_required(VERSION 3.20)
project(hmmhive LANGUAGES CXX)

option(HMMHIVE_WERROR "Treat warnings as errors" OFF)
option(HMMHIVE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Threads REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import nanobind, pyhmmer, pathlib; print(nanobind.cmake_dir(), pathlib.Path(pyhmmer.__file__).parents[1], sep=';', end='')"
  OUTPUT_VARIABLE package_folders COMMAND_ERROR_IS_FATAL ANY)
list(GET package_folders 0 nanobind_ROOT)
list(GET package_folders 1 site_packages)
find_package(nanobind CONFIG REQUIRED)
find_package(PyHMMER CONFIG REQUIRED PATHS "${site_packages}/pyhmmer.libs/cmake/PyHMMER" NO_DEFAULT_PATH)

# A fused multiply-add rounds once where HMMER rounds twice, so contraction is off.
add_library(flags INTERFACE)
target_include_directories(flags INTERFACE native)
target_compile_options(flags INTERFACE -Wall -Wextra -ffp-contract=off $<$<BOOL:${HMMHIVE_WERROR}>:-Werror>)
if(HMMHIVE_SANITIZE)
  target_compile_options(flags INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  target_link_options(flags INTERFACE -fsanitize=address,undefined)
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp native/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "kernels/kernels.cpp$")
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_core SYSTEM PRIVATE ${PyHMMER_INCLUDE_DIRS})
target_link_libraries(_core PRIVATE flags Threads::Threads ${PyHMMER_LIBRARIES})
file(GLOB library_users native/hmmer/*.cpp)
set_source_files_properties(${library_users} PROPERTIES COMPILE_OPTIONS "${PyHMMER_IMPL_FLAGS}")

function(add_kernels name width)
  add_library(${name} OBJECT native/kernels/kernels.cpp)
  target_compile_definitions(${name} PRIVATE HIVE_ISA=${name} HIVE_WIDTH=${width})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE flags)
  target_link_libraries(_core PRIVATE ${name})
endfunction()
if(PyHMMER_HMMER_IMPL STREQUAL "NEON")
  add_kernels(neon 16)
elseif(PyHMMER_HMMER_IMPL STREQUAL "SSE")
  add_kernels(sse 16 -msse4.1)
  add_kernels(avx2 32 -mavx2)
  add_kernels(avx512 64 -mavx512bw -mavx512vl -mavx512dq)
else()
  message(FATAL_ERROR "hmmhive needs an x86-64 or 64-bit Arm processor")
endif()

# PyHMMER's libraries are found beside the installed package, not in the build environment.
set_target_properties(_core PROPERTIES
  INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/../pyhmmer.libs")
install(TARGETS _core LIBRARY DESTINATION hmmhive)
