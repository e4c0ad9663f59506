# Installs LightRAG in an environment of its own. Sourced by .ci/run.

install_lightrag() {
    local packages=(lightrag-hku==1.5.7 nano-vectordb==0.0.4.3 networkx==3.6.1 numpy==2.4.6)
    local home
    home="$(realpath -m "$CI_CACHE")/lightrag-$(cksum <<<"${packages[*]}" | cut -d' ' -f1)"

    if [ ! -f "$home/complete" ]; then
        if command -v uv >/dev/null; then
            uv venv -q --clear --python '>=3.11' "$home"
            uv pip install -q --python "$home" "${packages[@]}"
        else
            python3 -m venv --clear "$home"
            "$home/bin/pip" install -q "${packages[@]}"
        fi
        touch "$home/complete"
    fi

    export STILLFRAME_TEST_LIGHTRAG_PYTHON="$home/bin/python"
}

install_lightrag
