# Starts Debian's PostgreSQL on a new cluster. Sourced by .ci/run.

start_postgres() {
    local home="$CI_SCRATCH/postgres" as_owner=() programs port password
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql
    programs="$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -1 | xargs dirname)"
    port="$(free_port)"
    password="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"

    mkdir -p "$home"
    echo "$password" >"$home/password"
    if [ "$(id -u)" = 0 ]; then
        # The server refuses to run as root. setpriv leaves no process between us and it.
        chown -R postgres: "$home"
        as_owner=(setpriv --reuid postgres --regid postgres --init-groups)
    fi

    env -C "$home" "${as_owner[@]}" "$programs/initdb" -D data --no-sync --username stillframe \
        --pwfile password --auth scram-sha-256 --encoding UTF8 --locale C.UTF-8 >/dev/null
    env -C "$home" "${as_owner[@]}" "$programs/postgres" -D data -p "$port" \
        -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=200 \
        >"$home/output.log" 2>&1 &
    local pid=$!
    SERVICE_PIDS+=("$pid")

    local deadline=$((SECONDS + 60))
    until "$programs/pg_isready" -q -h 127.0.0.1 -p "$port"; do
        if ! kill -0 "$pid" 2>/dev/null || [ "$SECONDS" -ge "$deadline" ]; then
            echo "PostgreSQL did not start:" >&2
            cat "$home/output.log" >&2
            return 1
        fi
        sleep 0.2
    done

    export STILLFRAME_TEST_POSTGRES="postgresql://stillframe:$password@127.0.0.1:$port/postgres"
}

start_postgres
