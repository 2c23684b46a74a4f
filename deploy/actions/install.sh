#!/bin/sh
# Installs this Maestro for the later steps of a GitHub Actions job, outside the project's checkout.
set -eu

# Ubuntu's AppArmor forbids the user namespaces that the sandbox needs. A hosted runner is thrown away after its job.
setting=kernel.apparmor_restrict_unprivileged_userns
if [ "$(sysctl -n "$setting" 2>/dev/null)" = 1 ]; then
    if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ]; then
        sudo sysctl -w "$setting=0"
    else
        echo "::warning::This runner restricts user namespaces. Give bwrap an AppArmor profile, or set $setting=0."
    fi
fi

venv="$RUNNER_TEMP/maestro-venv"
"$PYTHON" -I -m venv "$venv"
"$venv/bin/pip" install --quiet "$(dirname "$0")/../.."
# Only the command goes on PATH, so that the project's own `python` stays what it was.
mkdir -p "$RUNNER_TEMP/maestro-bin"
ln -sf "$venv/bin/maestro" "$RUNNER_TEMP/maestro-bin/maestro"
echo "$RUNNER_TEMP/maestro-bin" >>"$GITHUB_PATH"
