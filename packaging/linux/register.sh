#!/bin/sh
# Puts the app in this folder into your applications menu, and lets it open .sflink files.
# `register.sh --remove` takes it out again. Neither needs root.
set -eu

app=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/sflink.desktop
type=$data/mime/packages/sflink.xml
icon=$data/icons/hicolor/scalable/apps/sflink.svg

if [ "${1-}" = --remove ]; then
  rm -f "$entry" "$type" "$icon"
  result="sflink is no longer in the applications menu."
else
  case $app in *[\"\`\$\\%]*)
    echo "A menu entry cannot safely name the folder $app. Move it to one without \" \` \$ \\ or %." >&2
    exit 1
  esac
  install -Dm644 "$app/sflink-mime.xml" "$type"
  install -Dm644 "$app/_internal/sflink_gui/resources/icon.svg" "$icon"
  mkdir -p "$data/applications"
  { grep -v '^Exec=' "$app/sflink.desktop" && printf 'Exec="%s/sflink" open %%f\n' "$app"; } >"$entry"
  result="sflink is in the applications menu. If you move this folder, run this again."
fi

if command -v update-mime-database >/dev/null && [ -d "$data/mime" ]; then
  update-mime-database "$data/mime"
fi
if command -v update-desktop-database >/dev/null && [ -d "$data/applications" ]; then
  update-desktop-database "$data/applications"
fi
echo "$result"
