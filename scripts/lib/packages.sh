# What the package checks share. Source it from the repository's root.

published=(sequence-core sequence-redis sequence-snowflake sequence-sql sequence-config sequence-cli)
published_flags=("${published[@]/#/--package=}")

# One directory for every check, so that a dependency is built once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
# Outside the workspace, its profile does not apply.
export CARGO_PROFILE_DEV_DEBUG=false

fail() {
    echo "error: $*" >&2
    exit 1
}
