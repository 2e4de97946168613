@echo off
rem Builds the agent if a source has changed, then runs it.
setlocal
set "out=%~dp0target"
if not exist "%out%" mkdir "%out%"

rem A batch file cannot compare dates, so this compares the sources with those last built.
pushd "%~dp0"
type pom.xml >"%out%\sources.now"
for /r %%f in (*.java) do type "%%f" >>"%out%\sources.now"
popd
fc /b "%out%\sources.now" "%out%\sources.built" >nul 2>nul
if errorlevel 1 (
    rem Standard input and output may be carrying a match, so the build gets neither.
    call mvn --quiet --batch-mode --file "%~dp0pom.xml" package <nul 1>&2
    if errorlevel 1 exit /b 1
    copy /y "%out%\sources.now" "%out%\sources.built" >nul
)
java -jar "%out%\agent.jar" %*
