# Provides a C compiler and a native debug adapter. Sourced by .ci/run.

if ! command -v lldb-dap-19 >/dev/null || ! command -v gcc >/dev/null; then
    apt_install lldb-19 gcc libc6-dev
fi

STILLFRAME_TEST_LLDB_DAP="$(command -v lldb-dap-19)"
export STILLFRAME_TEST_LLDB_DAP
