#!/bin/sh
# Makes Temporal's two databases, or brings them up to this version's schema. Each step is safe to repeat.
set -eu
for pair in temporal:temporal temporal_visibility:visibility; do
  set -- temporal-sql-tool --plugin postgres12 --endpoint postgres --port 5432 --user temporal --database "${pair%:*}"
  "$@" create-database
  "$@" setup-schema --version 0.0
  "$@" update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/${pair#*:}/versioned"
done
