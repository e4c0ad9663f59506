# Installs Debian's Chromium, which the tests start themselves. Sourced by .ci/run.

command -v chromium >/dev/null || apt_install --no-install-recommends chromium fonts-liberation

STILLFRAME_TEST_CHROMIUM="$(command -v chromium)"
export STILLFRAME_TEST_CHROMIUM
