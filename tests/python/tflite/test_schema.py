"""The numbers in our model.fbs against those in LiteRT's generated schema."""

import re
from pathlib import Path
from unittest.mock import Mock

import pytest
from ai_edge_litert import schema_py_generated as schema

SOURCE = Path(__file__).parents[3] / "src/formats/tflite/model.fbs"
TEXT = re.sub(r"//.*", "", SOURCE.read_text())
ENUMS = re.findall(r"(enum|union) (\w+)(?: : (\w+))? \{(.*?)\}", TEXT, re.DOTALL)
TABLES = dict(re.findall(r"table (\w+) \{(.*?)\}", TEXT, re.DOTALL))
UNIONS = {name for kind, name, _, _ in ENUMS if kind == "union"}
STORAGE = {name: storage for _, name, storage, _ in ENUMS}
SCALARS = {
    "bool": "Bool",
    "byte": "Int8",
    "int": "Int32",
    "uint": "Uint32",
    "long": "Int64",
    "ulong": "Uint64",
    "float": "Float32",
}


@pytest.mark.parametrize(("kind", "name", "_", "body"), ENUMS, ids=[enum[1] for enum in ENUMS])
def test_enumeration(kind, name, _, body):
    number = 0 if kind == "union" else -1
    for member, given in re.findall(r"(\w+)(?: = (\d+))?", body):
        number = int(given) if given else number + 1
        assert getattr(getattr(schema, name), member) == number
    assert number > 0


@pytest.mark.parametrize("table", TABLES)
def test_table(table):
    assert hasattr(schema, table)
    fields = re.findall(r"(\w+): ([\w\[\]]+)(?: = (\w+))?( \(deprecated\))?;", TABLES[table])
    assert len(fields) == TABLES[table].count(";")
    slot = -1
    for name, kind, default, deprecated in fields:
        slot += 2 if kind in UNIONS else 1
        if deprecated:
            continue
        builder = Mock()
        getattr(schema, f"{table}Add{name.title().replace('_', '')}")(builder, 1)
        ((method, (theirs, _, their_default), _),) = builder.method_calls
        storage = SCALARS.get(STORAGE.get(kind, kind), "UOffsetTRelative")
        assert (method, theirs, their_default) == (f"Prepend{storage}Slot", slot, int(default or 0))
