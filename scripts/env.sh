# Sourced by ./brake and scripts/*, which set $root. Builds .venv on first use and when a pin changes.
venv="$root/.venv"
oldest_python=3.11
newest_python=3.15

find_python() {
    for candidate in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "brake: Python $oldest_python or newer is needed, and none is on PATH." >&2
    return 1
}

# ensure_env NAME installs the pins in requirements/NAME.txt, and Brake itself as a link to this checkout.
ensure_env() {
    pins="$root/requirements/$1.txt"
    stamp="$venv/.installed-$1"
    wanted="$root $(cat "$pins" "$root/pyproject.toml" | cksum)"
    if [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$wanted" ]; then
        return
    fi
    echo "brake: installing into .venv (once)..." >&2
    if [ ! -x "$venv/bin/pip" ]; then
        python=$(find_python) || exit 1
        "$python" -m venv "$venv" >&2 || exit 1
    fi
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$pins" -e "$root" >&2 || exit 1
    echo "$wanted" >"$stamp"
}

# ensure_aws installs the extra that signs calls to Bedrock, once there is an AWS login to sign with.
# If that fails, Brake runs all the same, and only a call that needs the extra is refused.
ensure_aws() {
    logins="${AWS_ACCESS_KEY_ID-}${AWS_PROFILE-}${AWS_REGION-}${AWS_DEFAULT_REGION-}${AWS_CONFIG_FILE-}"
    [ -n "$logins${AWS_SHARED_CREDENTIALS_FILE-}" ] || [ -d "${HOME-}/.aws" ] || return 0
    for installed in "$venv"/lib/*/site-packages/botocore; do
        [ ! -d "$installed" ] || return 0
    done
    echo "brake: installing botocore, for Amazon Bedrock (once)..." >&2
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --retries 1 \
        -c "$root/requirements/dev.txt" botocore >&2 || true
}
