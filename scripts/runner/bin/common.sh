# shellcheck shell=bash
# What the scripts in this folder share. They read these variables, all optional:
#   JAVA_OPTS       JVM options, separated by spaces; they win over the scripts' own
#   FERROCUDA_JAVA  the java command (default: the bundled runtime)
# An argument of the form -Dferrocuda.NAME=VALUE goes to the JVM too, and wins over JAVA_OPTS.
set -euo pipefail

home=$(dirname "$(readlink -f "$0")")
java=${FERROCUDA_JAVA:-$home/runtime/bin/java}
java_release=$("$java" --version | sed -n '1s/^[a-z]* \([0-9]*\).*/\1/p')
base_path=$home/lib/ferrocuda.jar:$home/classes/runner

user_options=()
if ((java_release >= 24)); then user_options+=(--enable-native-access=ALL-UNNAMED); fi
read -r -a words <<<"${JAVA_OPTS:-}"
user_options+=("${words[@]}")

# The calling script keeps the other arguments as its "$@".
arguments=()
for argument in "$@"; do
  case $argument in
    -Dferrocuda.*) user_options+=("$argument") ;;
    *) arguments+=("$argument") ;;
  esac
done
set -- "${arguments[@]}"

# Ends the script unless there is a device. The emulator counts only when -Dferrocuda.driver names it.
require_device() {
  "$java" "${user_options[@]}" -cp "$base_path" runner.DeviceCheck
}
