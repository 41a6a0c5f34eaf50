"""The output of `models list`."""

import msgspec

from radiofix_gateway.models.folder import ModelFolder, Version
from radiofix_gateway.wording import printable

_HEADER = ["version", "id", "state", "published (UTC)", "method", "mean", "median", "p95", "held out", "note"]


def versions_json(folder: ModelFolder) -> str:
    index = folder.index()
    versions = [
        msgspec.to_builtins(version)
        | {"active": version == index.active, "intact": folder.is_intact(version)}
        for version in index.versions
    ]
    return msgspec.json.encode({"versions": versions, "history": index.history}).decode()


def versions_table(folder: ModelFolder) -> str:
    index = folder.index()
    rows = [_HEADER, *(_row(each, each == index.active, folder.is_intact(each)) for each in index.versions)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _row(version: Version, is_active: bool, is_intact: bool) -> list[str]:
    scores = ["-"] * 4
    if validation := version.validation:
        errors = validation.errors
        scores = [*(f"{error:.2f} m" for error in (errors.mean, errors.median, errors.p95)), validation.split]
    state = ", ".join(["active"] * is_active + ["damaged"] * (not is_intact))
    published = version.published[:16].replace("T", " ")
    cells = [str(version.number), version.id, state, published, version.method, *scores, version.note]
    return [printable(cell) for cell in cells]
