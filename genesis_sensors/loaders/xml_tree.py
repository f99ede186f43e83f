"""Reading XML with the line of every element, within limits, and without expanding entities."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from ..errors import FileFormatError
from .files import MAX_XML_BYTES, decode_text, find_file, is_xml_text, label, plain_text, read_bytes

MAX_DEPTH = 256

_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*\?>")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)""")


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    source: str
    line: int
    children: list["Element"] = field(default_factory=list)
    text_pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.text_pieces).strip()

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}"

    def find_all(self, path: str) -> list["Element"]:
        """The children with a tag, or the elements at a path of tags such as "axis/limit"."""
        found = [self]
        for tag in path.split("/"):
            found = [child for element in found for child in element.children if child.tag == tag]
        return found

    def find(self, tag: str) -> "Element | None":
        return next((child for child in self.children if child.tag == tag), None)

    def descendants(self) -> list["Element"]:
        """This element and all those inside it, outermost first."""
        found = [self]
        for element in found:
            found += element.children
        return found

    def reject(self, reason: str) -> NoReturn:
        raise FileFormatError(f"{self.place}: {reason}.")


@dataclass(frozen=True)
class Document:
    """`text` has the file's lines, without comments or declaration. Paths in it are relative to `folder`."""

    root: Element
    text: str
    folder: Path


def read_xml(file: str) -> Document:
    """Read a morph's `file`, which is a path or the XML itself."""
    if is_xml_text(file):
        if len(file) > MAX_XML_BYTES:
            raise FileFormatError(f"The XML text has {len(file)} characters; the limit is {MAX_XML_BYTES}.")
        return parse_xml(plain_text(file), label(file), Path.cwd())
    path = find_file(file)
    return parse_xml(decode_xml(read_bytes(path, MAX_XML_BYTES)), label(file), path.parent)


def decode_xml(data: bytes) -> str:
    declared = _DECLARED_ENCODING.match(data)
    return decode_text(data, declared[1].decode() if declared else "utf-8")


def parse_xml(text: str, source: str, folder: Path) -> Document:
    # ROS and MuJoCo accept blank lines before the declaration and "--" inside comments, so real files have both.
    text = _DECLARATION.sub(_line_breaks, _COMMENT.sub(_closed_comment, text))
    return Document(_parse(text, source), text, folder)


def _line_breaks(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _closed_comment(match: re.Match[str]) -> str:
    return _line_breaks(match) if match[1] else match[0]


def _parse(text: str, source: str) -> Element:
    parser = expat.ParserCreate()
    open_elements = [Element("", {}, source, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes, source, parser.CurrentLineNumber)
        if len(open_elements) > MAX_DEPTH:
            element.reject(f"elements are nested more than {MAX_DEPTH} deep, which is the limit")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        place = f"{source}, line {parser.CurrentLineNumber}"
        raise FileFormatError(f"{place}: XML entities such as {name!r} are not expanded; write out its value.")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.buffer_text = True
    parser.CharacterDataHandler = lambda piece: open_elements[-1].text_pieces.append(piece)
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text.encode(errors="replace"), True)
    except expat.ExpatError as error:
        inner = open_elements[-1]
        context = f", inside the <{inner.tag}> of line {inner.line}" if inner.tag else ""
        place = f"{source}, line {error.lineno}, column {error.offset + 1}"
        raise FileFormatError(f"{place}: broken XML ({expat.ErrorString(error.code)}){context}.") from None
    return open_elements[0].children[0]
