"""Relabels a Circle file as TFLite, whose schema it extends. If it uses an extension, a peer refuses it or is wrong."""

import sys
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema
from flatbuffers import Builder


def main(source: Path, target: Path, _case: Path) -> None:
    model = schema.ModelT.InitFromPackedBuf(source.read_bytes())
    model.version = 3
    builder = Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    target.write_bytes(builder.Output())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
