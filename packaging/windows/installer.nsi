; Packs the stand-alone app as dist/sflink-setup.exe, on Windows or Linux:
;
;   makensis packaging/windows/installer.nsi
;
; It installs for one user, and deletes only what it installed: a project saved beside the program stays.

; The directory that contains PyInstaller's build/ and dist/.
!define /ifndef BUILT "..\.."
!searchparse /file "..\..\sflink_gui\__init__.py" '__version__ = "' VERSION '"'
!define CLASSES "Software\Classes"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\sflink"

; Debian's NSIS makes 64-bit installers, which Wine needs. The one for Windows makes only 32-bit ones.
!if /FileExists "${NSISDIR}\Stubs\lzma_solid-amd64-unicode"
  Target amd64-unicode
!else
  Target x86-unicode
!endif

Name "sflink"
OutFile "..\..\dist\sflink-setup.exe"
RequestExecutionLevel user
InstallDir "$LOCALAPPDATA\Programs\sflink"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" "InstallLocation"
SetCompressor /SOLID lzma
AllowSkipFiles off
ManifestDPIAware true
BrandingText "sflink ${VERSION}"

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "sflink"
VIAddVersionKey FileDescription "sflink setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright ""

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define MUI_ICON "${BUILT}\build\sflink\sflink.ico"
!define MUI_UNICON "${MUI_ICON}"
!define MUI_WELCOMEPAGE_TEXT "This installs sflink ${VERSION} for your account. It needs no administrator.$\n$\n\
  If you have another version, this one takes its place. Your projects and settings stay as they are."
!define MUI_FINISHPAGE_TEXT "sflink is now in your Start menu."
!define MUI_FINISHPAGE_RUN "$INSTDIR\sflink.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes the program. Your projects, backups and settings stay."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows lets nobody write to a program that is running. A silent run ends here, with exit code 2.
!macro RequireClosed PROGRAM
  ${DoWhile} ${FileExists} "$INSTDIR\${PROGRAM}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
        "sflink is running. Close it, and then choose Retry." /SD IDCANCEL IDRETRY`
      SetErrorLevel 2
      Quit
    ${EndIf}
  ${Loop}
!macroend

!macro RemoveProgram
  !insertmacro RequireClosed "sflink.exe"
  !insertmacro RequireClosed "sflink-cli.exe"
  Delete "$INSTDIR\sflink.exe"
  Delete "$INSTDIR\sflink-cli.exe"
  ; Every PyInstaller app has an _internal, and /D= can name another app's directory.
  ${If} ${FileExists} "$INSTDIR\_internal\sflink_gui\*"
    RMDir /r "$INSTDIR\_internal"
  ${EndIf}
!macroend

Function .onInit
  ${IfNot} ${AtLeastBuild} 17763
    MessageBox MB_ICONSTOP "sflink needs Windows 10 (version 1809 or later) or Windows 11." /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

Section
  ${If} ${FileExists} "$INSTDIR\_internal\*"
  ${AndIfNot} ${FileExists} "$INSTDIR\_internal\sflink_gui\*"
    MessageBox MB_ICONSTOP "$INSTDIR holds another program." /SD IDOK
    SetErrorLevel 2
    Quit
  ${EndIf}
  !insertmacro RemoveProgram
  CreateDirectory "$INSTDIR\_internal\sflink_gui"  ; first, so that a broken installation is recognized as sflink
  SetOutPath "$INSTDIR\_internal"
  File /r "${BUILT}\dist\sflink\_internal\*"
  SetOutPath "$INSTDIR"
  File "${BUILT}\dist\sflink\sflink.exe" "${BUILT}\dist\sflink\sflink-cli.exe"
  WriteUninstaller "$INSTDIR\uninstall.exe"

  SetOutPath "$DOCUMENTS"  ; where the shortcut starts the program
  CreateShortcut "$SMPROGRAMS\sflink.lnk" "$INSTDIR\sflink.exe"

  WriteRegStr HKCU "${CLASSES}\.sflink" "" "sflink.project"
  WriteRegStr HKCU "${CLASSES}\sflink.project" "" "sflink project"
  WriteRegStr HKCU "${CLASSES}\sflink.project\DefaultIcon" "" "$INSTDIR\sflink.exe,0"
  WriteRegStr HKCU "${CLASSES}\sflink.project\shell\open\command" "" '"$INSTDIR\sflink.exe" open "%1"'
  ${RefreshShellIcons}

  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayName" "sflink"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayIcon" "$INSTDIR\sflink.exe,0"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "UninstallString" '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" "QuietUninstallString" '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoModify" 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoRepair" 1
  SectionGetSize 0 $0
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "EstimatedSize" $0
SectionEnd

Section Uninstall
  !insertmacro RemoveProgram
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\sflink.lnk"

  ReadRegStr $0 HKCU "${CLASSES}\.sflink" ""
  ${If} $0 == "sflink.project"
    DeleteRegKey HKCU "${CLASSES}\.sflink"
  ${EndIf}
  DeleteRegKey HKCU "${CLASSES}\sflink.project"
  ${RefreshShellIcons}
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
