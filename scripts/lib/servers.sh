# Finds the servers that the tests start, and installs what is missing. Source it from the repository's root.

conda_prefix="$PWD/target/servers"

has() { command -v "$1" >/dev/null; }

find_redis() {
    command -v redis-server || command -v valkey-server || command -v "$conda_prefix/bin/redis-server"
}

find_postgres() {
    local candidates=() dir
    if has postgres; then candidates+=("$(dirname "$(readlink -f "$(command -v postgres)")")"); fi
    while read -r dir; do candidates+=("$dir"); done < <(printf '%s\n' /usr/lib/postgresql/*/bin | sort -rV)
    if has brew; then candidates+=("$(brew --prefix)"/opt/postgresql*/bin); fi
    for dir in "${candidates[@]}" "$conda_prefix/bin"; do
        if [[ -x $dir/postgres && -x $dir/initdb ]]; then
            echo "$dir"
            return
        fi
    done
    return 1
}

# Debian puts daemons in /usr/sbin, which is on root's PATH only.
find_daemon() {
    command -v "$1" || command -v "/usr/sbin/$1"
}

find_mysql() {
    find_daemon mariadbd || find_daemon mysqld || command -v "$conda_prefix/bin/mysqld"
}

# Takes the packages' Debian names.
install_packages() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    if has apt-get && { ((EUID == 0)) || sudo -n true 2>/dev/null || { has sudo && ! has micromamba; }; }; then
        echo "Installing with apt-get: $*" >&2
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
    elif has brew; then
        set -- "${@/redis-server/redis}"
        set -- "${@/postgresql/postgresql@17}"
        set -- "${@/mariadb-server/mariadb}"
        set -- "${@/default-jdk-headless/openjdk}"
        set -- "${@/python3-venv/python}"
        set -- "${@/promtool/prometheus}"
        echo "Installing with Homebrew: $*" >&2
        brew install "$@"
    elif has micromamba; then
        set -- "${@/mariadb-server/mysql-server}"
        set -- "${@/default-jdk-headless/openjdk}"
        set -- "${@/python3-venv/python}"
        set -- "${@/promtool/prometheus}"
        local verb=create
        [[ ! -d $conda_prefix/conda-meta ]] || verb=install
        echo "Installing with micromamba, from conda-forge into $conda_prefix: $*" >&2
        micromamba "$verb" -y -q -p "$conda_prefix" --override-channels -c conda-forge "$@"
    else
        echo "The tests need $*, and there is no apt-get, Homebrew or micromamba to install with." >&2
        echo "Install the servers yourself, then set the variables that tests/src/lib.rs lists." >&2
        return 1
    fi
}

# For the example clients. What micromamba installs is found at the end of PATH.
provide_languages() {
    local missing=()
    export PATH=$PATH:$conda_prefix/bin
    has javac || missing+=(default-jdk-headless)
    has curl || missing+=(curl)
    has jq || missing+=(jq)
    python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
    ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# For the page's test.
provide_browser() {
    if [[ -n ${TEST_CHROMEDRIVER:-} ]] || has chromedriver; then return; fi
    if ! has apt-get || ! install_packages chromium chromium-driver; then
        echo "The tests need Chromium and its chromedriver. Install them, and put it on PATH or in TEST_CHROMEDRIVER." >&2
        return 1
    fi
}

provide_servers() {
    local missing=()
    [[ -n ${TEST_REDIS_SERVER:-} ]] || find_redis >/dev/null || missing+=(redis-server)
    [[ -n ${TEST_POSTGRES_BIN:-} ]] || find_postgres >/dev/null || missing+=(postgresql)
    [[ -n ${TEST_MYSQL_SERVER:-} ]] || find_mysql >/dev/null || missing+=(mariadb-server)
    [[ -n ${TEST_PGBOUNCER:-} ]] || find_daemon pgbouncer >/dev/null || missing+=(pgbouncer)
    [[ -n ${TEST_NUTCRACKER:-} ]] || find_daemon nutcracker >/dev/null || missing+=(nutcracker)
    ((${#missing[@]} == 0)) || install_packages "${missing[@]}"

    TEST_REDIS_SERVER=${TEST_REDIS_SERVER:-$(find_redis)}
    TEST_POSTGRES_BIN=${TEST_POSTGRES_BIN:-$(find_postgres)}
    TEST_MYSQL_SERVER=${TEST_MYSQL_SERVER:-$(find_mysql)}
    TEST_PGBOUNCER=${TEST_PGBOUNCER:-$(find_daemon pgbouncer)}
    TEST_NUTCRACKER=${TEST_NUTCRACKER:-$(find_daemon nutcracker)}
    export TEST_REDIS_SERVER TEST_POSTGRES_BIN TEST_MYSQL_SERVER TEST_PGBOUNCER TEST_NUTCRACKER
    "$TEST_REDIS_SERVER" --version >&2
    "$TEST_POSTGRES_BIN/postgres" --version >&2
    "$TEST_MYSQL_SERVER" --version >&2
}
