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
# pip builds each time in other folders. Through a link, the paths that ccache sees stay the same.
if(SKBUILD AND CMAKE_CXX_COMPILER_LAUNCHER STREQUAL "ccache")
  file(CREATE_LINK "${site_packages}" "${PROJECT_BINARY_DIR}/packages" SYMBOLIC)
  set(site_packages "${PROJECT_BINARY_DIR}/packages")
  set(NB_DIR "${site_packages}/nanobind")
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}"
      CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime ccache)
endif()
find_package(PyHMMER CONFIG REQUIRED PATHS "${site_packages}/pyhmmer.libs/cmake/PyHMMER" NO_DEFAULT_PATH)

# A fused multiply-add rounds once where HMMER rounds twice, so contraction is off.
add_library(flags INTERFACE)
target_include_directories(flags INTERFACE native)
target_compile_options(flags INTERFACE -Wall -Wextra -ffp-contract=off $<$<BOOL:${HMMHIVE_WERROR}>:-Werror>)
if(HMMHIVE_SANITIZE)
  target_compile_options(flags INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  target_link_options(flags INTERFACE -fsanitize=address,undefined)
endif()

# The core is compiled once, for Python's module and for the program that starts linked commands.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp native/*/*.cpp)
file(GLOB bindings CONFIGURE_DEPENDS native/bindings.cpp native/*/bindings.cpp)
file(GLOB start_sources CONFIGURE_DEPENDS native/cli/*.cpp)
file(GLOB writer_sources CONFIGURE_DEPENDS native/output/*.cpp)
list(REMOVE_ITEM writer_sources ${bindings})
list(REMOVE_ITEM sources ${bindings} ${start_sources} ${writer_sources}
     "${PROJECT_SOURCE_DIR}/native/kernels/kernels.cpp")
file(STRINGS src/hmmhive/__init__.py version REGEX "^__version__")
string(REGEX MATCH "\".*\"" version "${version}")
set_source_files_properties(native/run/cards.cpp native/run/text.cpp
  PROPERTIES COMPILE_DEFINITIONS "HMMHIVE_VERSION=${version}")
add_library(core STATIC ${sources})
target_include_directories(core SYSTEM PRIVATE ${PyHMMER_INCLUDE_DIRS})
target_link_libraries(core PUBLIC flags Threads::Threads ${PyHMMER_LIBRARIES})

# Nothing calls into a format's file, so a static library would leave it out.
add_library(writers OBJECT ${writer_sources})
target_link_libraries(writers PUBLIC core)

add_custom_command(OUTPUT flag_table.inc
  COMMAND "${Python_EXECUTABLE}" -B "${PROJECT_SOURCE_DIR}/native/cli/flag_table.py" flag_table.inc
  DEPENDS native/cli/flag_table.py src/hmmhive/cli/compat/hmmer_flags.py
          src/hmmhive/engine/getopts.py src/hmmhive/engine/options.py)
list(FILTER start_sources EXCLUDE REGEX "/(loader|main).cpp$")
add_library(small_calls STATIC ${start_sources} flag_table.inc)
target_include_directories(small_calls PRIVATE "${PROJECT_BINARY_DIR}")
target_link_libraries(small_calls PUBLIC core)

nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${bindings})
target_link_libraries(_core PRIVATE small_calls writers)

add_library(_linked MODULE native/cli/main.cpp)
set_target_properties(_linked PROPERTIES PREFIX "")
target_link_libraries(_linked PRIVATE small_calls writers)
file(STRINGS src/hmmhive/native.py pyhmmer_version REGEX "^PYHMMER_VERSION")
string(REGEX MATCH "\".*\"" pyhmmer_version "${pyhmmer_version}")
add_executable(_start native/cli/loader.cpp)
target_compile_definitions(_start PRIVATE "PYHMMER_VERSION=${pyhmmer_version}")
target_link_libraries(_start PRIVATE flags ${CMAKE_DL_LIBS})
# Loading the shared C++ library would take longer than the rest of a start.
include(CheckLinkerFlag)
set(static_runtime -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,--as-needed)
check_linker_flag(CXX "${static_runtime}" has_static_runtime)
if(has_static_runtime AND NOT HMMHIVE_SANITIZE)
  target_link_options(_linked PRIVATE ${static_runtime})
  target_link_options(_start PRIVATE ${static_runtime})
endif()

file(GLOB library_users native/hmmer/*.cpp)
set_source_files_properties(${library_users} PROPERTIES COMPILE_OPTIONS "${PyHMMER_IMPL_FLAGS}")

function(add_kernels name width)
  add_library(${name} OBJECT native/kernels/kernels.cpp)
  target_compile_definitions(${name} PRIVATE HIVE_ISA=${name} HIVE_WIDTH=${width})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE flags)
  target_sources(core PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()
if(PyHMMER_HMMER_IMPL STREQUAL "NEON")
  add_kernels(neon 16)
elseif(PyHMMER_HMMER_IMPL STREQUAL "SSE")
  add_kernels(sse 16 -msse4.1)
  add_kernels(avx2 32 -mavx2 -mfma)
  add_kernels(avx512 64 -mavx512bw -mavx512vl -mavx512dq)
else()
  message(FATAL_ERROR "hmmhive needs an x86-64 or 64-bit Arm processor")
endif()

# PyHMMER's libraries are found beside the installed package, not in the build environment.
set_target_properties(_core _linked PROPERTIES
  INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/../pyhmmer.libs")
install(TARGETS _core _linked _start LIBRARY DESTINATION hmmhive RUNTIME DESTINATION hmmhive)
