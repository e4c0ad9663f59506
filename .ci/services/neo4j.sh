# Starts Neo4j Community, from its jars on Maven Central. Sourced by .ci/run.

start_neo4j() {
    local files=.ci/services/neo4j
    local home="$CI_SCRATCH/neo4j"
    local jars
    jars="$(realpath -m "$CI_CACHE")/neo4j-$(cksum <"$files/pom.xml" | cut -d' ' -f1)"

    if ! command -v javac >/dev/null || ! command -v mvn >/dev/null; then
        local as_root=()
        [ "$(id -u)" = 0 ] || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -y -qq default-jdk-headless maven >/dev/null
    fi

    if [ ! -d "$jars" ]; then
        mvn -B -q -f "$files/pom.xml" -DoutputDirectory="$jars.part" \
            org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
        mv "$jars.part" "$jars"
    fi

    STILLFRAME_TEST_NEO4J_PASSWORD="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
    export STILLFRAME_TEST_NEO4J_PASSWORD

    mkdir -p "$home"
    javac -proc:none -nowarn -cp "$jars/*" -d "$home/classes" "$files/Server.java"
    java -Xmx1g -XX:+UseParallelGC -cp "$home/classes:$jars/*" Server "$home" \
        >"$home/output.log" 2>&1 &
    local pid=$!
    SERVICE_PIDS+=("$pid")

    local deadline=$((SECONDS + 300))
    until [ -f "$home/port" ]; do
        if ! kill -0 "$pid" 2>/dev/null || [ "$SECONDS" -ge "$deadline" ]; then
            echo "Neo4j did not start:" >&2
            cat "$home/output.log" >&2
            return 1
        fi
        sleep 0.5
    done

    STILLFRAME_TEST_NEO4J_URI="bolt://127.0.0.1:$(cat "$home/port")"
    export STILLFRAME_TEST_NEO4J_URI
}

start_neo4j
