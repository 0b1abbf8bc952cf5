#!/bin/sh
# Finds what etcd holds under another encryption key than KEY. Reports one line: their number, and the first of them.
#
# Run with -euo pipefail. Needs ENDPOINT, KEY (a key's name) and REPORT (a file).

get() { etcdctl --endpoints="$ENDPOINT" --command-timeout=2m get "$@"; }

# A page's end is found before its values are read, so that a deletion between the two hides nothing.
scan() {
  from=/registry/
  while [ "$from" != /registry0 ]; do
    page=$(get "$from" /registry0 --limit=200 --keys-only --write-out=json) || return 1
    case $page in
      *'"more":true'*) to=$(printf %s "$page" | sed 's/.*"key":"\([^"]*\)".*/\1/' | base64 -d) || return 1 ;;
      *) to=/registry0 ;;
    esac
    get "$from" "$to" --write-out=fields | cut -c 1-400 || return 1
    from=$to
  done
}

line=$(scan | awk -v kept="\"Value\" : \"k8s:enc:secretbox:v1:$KEY:" '
  /^"Key" : / { key = substr($0, 20, length($0) - 20) }
  /^"Value" : "k8s:enc:/ && index($0, kept) != 1 && ++count <= 8 { keys = keys " " key }
  END { print "leftovers " count + 0 keys }')
printf '%s\n' "$line" | tee "$REPORT"
