@echo off
rem Builds the agent as the server will, if a source has changed. Then runs it.
setlocal
set "out=%~dp0target"
if not exist "%out%" mkdir "%out%"

rem A batch file cannot compare dates, so this compares the sources with those last built.
pushd "%~dp0"
type pom.xml >"%out%\sources.now"
for /r %%f in (*.java) do type "%%f" >>"%out%\sources.now"
for /r %%f in (*.jar) do if /i not "%%~nxf"=="agent.jar" echo "%%f" %%~zf %%~tf >>"%out%\sources.now"
fc /b "%out%\sources.now" "%out%\sources.built" >nul 2>nul
if errorlevel 1 (
    rem Standard input and output may be carrying a match, so the build gets neither.
    java -XX:TieredStopAtLevel=1 client\Build.java <nul 1>&2
    if errorlevel 1 exit /b 1
    copy /y "%out%\sources.now" "%out%\sources.built" >nul
)
popd
java -XX:+UseSerialGC -jar "%out%\agent.jar" %*
