# Installs the newest supported Python, from conda-forge. Sourced by .ci/run.

install_newest_python() {
    # The newest for which every package in requirements.lock has a wheel.
    local version=3.14
    local home="$CI_CACHE/python-$version"

    if [ ! -f "$home/complete" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "Python $version comes from conda-forge. Install micromamba to get it." >&2
            return 1
        fi
        rm -rf "$home"
        micromamba create -q -y -p "$home" -c conda-forge "python=$version" python-gil >/dev/null
        touch "$home/complete"
    fi

    export STILLFRAME_TEST_NEWEST_PYTHON="$home/bin/python"
}

install_newest_python
