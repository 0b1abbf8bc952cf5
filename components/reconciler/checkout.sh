#!/bin/sh
# Fetches one commit of the fleet's repository into the working folder, and installs the project's packages.
set -eu

git init --quiet repository
cd repository
# shellcheck disable=SC2016 # git's own shell expands these, so the credential is on no command line.
git -c credential.helper='!f() { printf "username=%s\npassword=%s\n" "${GIT_USERNAME:-}" "${GIT_PASSWORD:-}"; }; f' \
  fetch --quiet --depth=1 -- "$REPOSITORY" "$REF"
git checkout --quiet FETCH_HEAD
echo "commit $(git rev-parse HEAD)"

unset GIT_USERNAME GIT_PASSWORD
cd "./$PROJECT"
# No package's script runs: it could change the code that the next container runs with the keys. npm 10 prepares a git
# dependency in spite of ignore-scripts, so it gets a shell that does nothing. Variables beat such a dependency's .npmrc.
npm_config_ignore_scripts=true npm_config_script_shell=true npm_config_git=$(command -v git) \
  npm ci --no-audit --no-fund
