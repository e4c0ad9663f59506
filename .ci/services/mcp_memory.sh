# Installs the reference MCP memory server, which `stillframe mcp` is compared with.

install_mcp_memory() {
    local version=2026.8.31
    local home
    home="$(realpath -m "$CI_CACHE")/mcp-memory-$version"

    command -v npm >/dev/null || apt_install nodejs npm
    if [ ! -f "$home/complete" ]; then
        mkdir -p "$home"
        npm install --prefix "$home" --silent --ignore-scripts --no-audit --no-fund \
            --no-update-notifier "@modelcontextprotocol/server-memory@$version"
        touch "$home/complete"
    fi

    export STILLFRAME_TEST_MCP_MEMORY="$home/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
}

install_mcp_memory
