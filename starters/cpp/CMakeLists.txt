cmake_minimum_required(VERSION 3.16...3.25)
project(agent CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(nlohmann_json 3.9 QUIET)
if(NOT nlohmann_json_FOUND)
  include(FetchContent)
  FetchContent_Declare(json
    URL https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
    URL_HASH SHA256=d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
  FetchContent_MakeAvailable(json)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(agent ${sources})
target_link_libraries(agent PRIVATE nlohmann_json::nlohmann_json)
# The $<1:...> stops Visual Studio from adding a Release folder to the path.
set_target_properties(agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_SOURCE_DIR}>")

if(WIN32)
  target_link_libraries(agent PRIVATE ws2_32)
  target_compile_definitions(agent PRIVATE _CRT_NONSTDC_NO_WARNINGS _CRT_SECURE_NO_WARNINGS)
else()
  # Puts the functions' names in the trace of a crash.
  set_target_properties(agent PROPERTIES ENABLE_EXPORTS ON)
endif()
if(MINGW)
  # Else agent.exe would start only where MinGW's own DLLs are on the PATH.
  target_link_options(agent PRIVATE -static)
endif()
if(MSVC)
  target_compile_options(agent PRIVATE /utf-8)
endif()
