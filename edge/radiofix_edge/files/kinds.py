"""Telling the kinds of file apart by their first bytes."""

import codecs
import re
from enum import Enum, auto

from radiofix_edge.errors import InputError
from radiofix_edge.files.pieces import TOPIC_LINE
from radiofix_edge.files.recording import is_recording
from radiofix_edge.files.tables import wigle

HEAD_SIZE = 1 << 16  # bytes

_JSON_START = re.compile(rb"\{|\[\s*[{\[\]]")
_OBJECT_LINE = re.compile(rb'^\{\s*".*\}[ \t,]*\r?\n', re.MULTILINE)
_SERIAL = re.compile(
    rb"^(?i:at)(\+[A-Za-z]{2,}|&[A-Za-z]|[Ii]\r?$)"  # a command's echo
    rb"|^[^,;\n]{0,40}\[(INFO|DEBUG|TRACE|WARNING|ERROR)\] "  # the debug port
    rb"|^JSON up: "  # a packet forwarder's log, which is read in the same way
    rb"|^ID,Status,Lock,|^\t?[LS][0-9]+,[SF],[0-9]+,",  # the Box's survey file
    re.MULTILINE,
)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_PROTOBUF_STARTS = (b"\x0a", b"\x12", b"\x1a")  # the tags of the first three fields
_EXAMINED_LINES = 50


class Kind(Enum):
    EMPTY = auto()
    TABLE = auto()
    WORKBOOK = auto()
    WIGLE = auto()
    RECORDING = auto()
    JSON = auto()
    MESSAGE_LINES = auto()
    BINARY_MESSAGE = auto()
    SERIAL_LOG = auto()


def kind_of(head: bytes) -> Kind:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("the text is not UTF-8 but UTF-16; save it as UTF-8")
    if head[4:8] == b"TFL3" and _CONTROL.search(head[:4]):  # a flatbuffer's binary offset, then its mark
        raise InputError("this is a model file; give a survey table, frames or a recording here")
    if head.startswith(b"PK\x03\x04"):
        return Kind.WORKBOOK
    if head.startswith(_PROTOBUF_STARTS) and _CONTROL.search(head[:64]) and not _SERIAL.search(head):
        return Kind.BINARY_MESSAGE
    text = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if not text:
        return Kind.EMPTY
    if is_recording(head):
        return Kind.RECORDING
    if text.startswith(wigle.SIGNATURE):
        return Kind.WIGLE
    if _JSON_START.match(text):
        is_laid_out = text.startswith(b"[") or text.partition(b"\n")[0].rstrip().endswith((b"{", b"["))
        return Kind.MESSAGE_LINES if not is_laid_out and _OBJECT_LINE.search(text) else Kind.JSON
    if _SERIAL.search(text):
        return Kind.SERIAL_LOG
    lines = text.splitlines()[:_EXAMINED_LINES]
    if any(_is_topic_line(line.strip()) for line in lines):
        return Kind.MESSAGE_LINES
    if _OBJECT_LINE.search(text):  # below a comment, or among a device's start-up messages
        return Kind.MESSAGE_LINES if text.startswith((b"#", b"//")) else Kind.SERIAL_LOG
    return Kind.TABLE


def _is_topic_line(line: bytes) -> bool:
    match = TOPIC_LINE.fullmatch(line)
    return match is not None and match[2].startswith((b'{"', b'{ "', b'[{"', b"(null)"))
