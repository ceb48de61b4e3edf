"""The fastest other way found to check a log: DuckDB reads it on every core, and jsonschema-rs validates.

It does less than driftgate. It takes the schemas from the first line, links no results and names no causes.
"""

import sys

import duckdb
import jsonschema_rs
import orjson

FIELDS = "type VARCHAR, name VARCHAR, status VARCHAR, arguments JSON, content JSON"


def main(path: str) -> None:
    with open(path, "rb") as log:
        head = orjson.loads(log.readline())
    agent = head.get("session", head)["agent"]
    schemas = {tool["name"]: tool["parameters"] for tool in agent["tools"]} | {None: agent["text"]["format"]["schema"]}
    validators = {name: jsonschema_rs.validator_for(schema) for name, schema in schemas.items()}

    columns = dict(field.split() for field in FIELDS.split(", ")) | {"item": f"STRUCT({FIELDS})"}
    name, arguments, content, kind, status = (
        f"coalesce(item.{field}, {field})" for field in ("name", "arguments", "content", "type", "status")
    )
    rows = duckdb.execute(
        f"SELECT {name}, coalesce({arguments}, {content} ->> '$[0].text')"
        " FROM read_json(?, columns = ?, format = 'newline_delimited')"
        f" WHERE {status} = 'completed' AND {kind} IN ('function_call', 'message')",
        [path, columns],
    )
    failed_calls = 0
    while batch := rows.fetchmany(8192):
        for tool, text in batch:
            value, validator = orjson.loads(text), validators[tool]
            if not validator.is_valid(value):
                failed_calls += tool is not None
                for error in validator.iter_errors(value):
                    print(error.instance_path, error.message)
    print(failed_calls)


if __name__ == "__main__":
    main(sys.argv[1])
