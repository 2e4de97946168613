@echo off
rem Builds agent.exe if a source has changed, then runs it.
setlocal
set "out=%~dp0build"

rem With no Visual Studio, CMake would look for nmake. MinGW has a make of its own, or Ninja.
if defined CMAKE_GENERATOR goto chosen
for %%p in (g++.exe) do if "%%~$PATH:p"=="" goto chosen
if exist "%out%\agent.sln" goto chosen
for %%p in (make.exe) do if not "%%~$PATH:p"=="" set "CMAKE_GENERATOR=Unix Makefiles"
for %%p in (mingw32-make.exe) do if not "%%~$PATH:p"=="" set "CMAKE_GENERATOR=MinGW Makefiles"
for %%p in (ninja.exe) do if not "%%~$PATH:p"=="" set "CMAKE_GENERATOR=Ninja"
if defined CMAKE_GENERATOR set "out=%~dp0build\mingw"
:chosen
if not exist "%out%" mkdir "%out%"

rem A batch file cannot compare dates, so this compares the sources with those last built.
pushd "%~dp0"
type CMakeLists.txt >"%out%\sources.now"
for /r %%f in (*.c *.cc *.cpp *.cxx *.h *.hh *.hpp *.hxx) do type "%%f" >>"%out%\sources.now"
popd
fc /b "%out%\sources.now" "%out%\sources.built" >nul 2>nul
if errorlevel 1 (
    rem Standard input and output may be carrying a match, so the build gets neither.
    cmake -S "%~dp0." -B "%out%" <nul 1>&2
    if errorlevel 1 exit /b 1
    cmake --build "%out%" --config Release <nul 1>&2
    if errorlevel 1 exit /b 1
    copy /y "%out%\sources.now" "%out%\sources.built" >nul
)
"%~dp0agent.exe" %*
