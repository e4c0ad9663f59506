# Provides a C compiler and a native debug adapter. Sourced by .ci/run.

if ! command -v lldb-dap-19 >/dev/null || ! command -v gcc >/dev/null; then
    lldb_as_root=()
    [ "$(id -u)" = 0 ] || lldb_as_root=(sudo)
    "${lldb_as_root[@]}" apt-get update -qq
    "${lldb_as_root[@]}" apt-get install -y -qq lldb-19 gcc libc6-dev >/dev/null
fi

STILLFRAME_TEST_LLDB_DAP="$(command -v lldb-dap-19)"
export STILLFRAME_TEST_LLDB_DAP
