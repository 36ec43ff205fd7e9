"""Reports as one HTML file that runs no script and fetches nothing.

Markup is `Html`, which only this module makes. Every other value is text, and is escaped.
"""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import islice
from typing import Literal

from wenmai.text.terminal import is_number, printable, shown

Tone = Literal["good", "bad", "doubt", "plain"]

MOST_ROWS = 1_000
MOST_CHARACTERS = 1_000  # in one piece of text
CONTEXT_CHARACTERS = 24
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
_STYLE = """
:root { color-scheme: light dark; --faint: #6b7280; --line: #8883; --good: #15803d; --bad: #b91c1c;
  --doubt: #a16207; --plain: #1d4ed8 }
@media (prefers-color-scheme: dark) { :root { --faint: #9ca3af; --good: #86efac; --bad: #fca5a5;
  --doubt: #fde047; --plain: #93c5fd } }
body { font: 16px/1.7 system-ui, sans-serif; max-width: 64rem; margin: 2.5rem auto; padding: 0 1rem;
  overflow-wrap: anywhere }
h1 { font-size: 1.6rem; line-height: 1.3 } h2 { font-size: 1.15rem; margin: 2.5rem 0 .4rem }
p { margin: .4rem 0 } .note, dt, th { color: var(--faint); font-size: .85rem; font-weight: 500 }
dl { display: flex; flex-wrap: wrap; gap: .7rem } dd { margin: 0; font-size: 1.5rem; font-weight: 600 }
dl div { border: 1px solid var(--line); border-radius: .5rem; padding: .5rem 1rem; min-width: 6rem }
.table { overflow-x: auto } table { border-collapse: collapse; width: 100% } img { max-width: 100% }
td, th { border-bottom: 1px solid var(--line); padding: .35rem .6rem; text-align: left; vertical-align: top }
td { min-width: 3em } th, .number { overflow-wrap: normal }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
mark, del, ins { color: inherit; border-radius: .2rem; padding: .05rem .15rem; white-space: pre-wrap;
  background: color-mix(in srgb, var(--tone) 16%, transparent); box-shadow: 0 2px 0 var(--tone) }
mark small { color: var(--tone); font-size: .7rem; font-weight: 600; margin-left: .3em }
.good, ins { --tone: var(--good) } .bad, del { --tone: var(--bad) } ins { text-decoration: none }
.doubt { --tone: var(--doubt) } .plain { --tone: var(--plain) }
.shaded { display: block; margin: -.35rem -.6rem; padding: .35rem .6rem; text-align: right;
  white-space: nowrap; background: color-mix(in srgb, var(--tone) var(--share), transparent) }
"""


@dataclass(frozen=True)
class Html:
    markup: str


def _markup(part: object, decimals: int = 1) -> str:
    if isinstance(part, Html):
        return part.markup
    text = shown(part, decimals)
    return escape(printable(text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"))


def _element(tag: str, *parts: object, attributes: str = "") -> Html:
    return Html(f"<{f'{tag} {attributes}'.strip()}>{''.join(map(_markup, parts))}</{tag}>")


def joined(*parts: object) -> Html:
    """Text and marks in a run, such as one cell of a table."""
    return _element("span", *parts, attributes='lang="zh"')


def mark(text: str, tone: Tone, label: str = "") -> Html:
    tag = [_element("small", label)] if label else []
    return _element("mark", text, *tag, attributes=f'class="{escape(tone)}"')


def change(old: str, new: str) -> Html:
    return joined(*(_element(tag, text) for tag, text in (("del", old), ("ins", new)) if text))


def in_context(text: str, start: int, end: int, tone: Tone, label: str = "") -> Html:
    """A marked span, with a little of its text on each side."""
    first, last = max(0, start - CONTEXT_CHARACTERS), end + CONTEXT_CHARACTERS
    before, after = "…" * (first > 0) + text[first:start], text[end:last] + "…" * (last < len(text))
    return joined(before, mark(text[start:end], tone, label), after)


def shaded(value: object, share: float, tone: Tone = "plain") -> Html:
    """A table's cell, as dark as `share`, from 0 to 1, says."""
    style = f"--share: {45 * min(max(share, 0), 1):.0f}%"
    return _element("span", value, attributes=f'class="shaded {escape(tone)}" style="{style}"')


def paragraph(*parts: object) -> Html:
    return _element("p", *parts)


def note(*parts: object) -> Html:
    return _element("p", *parts, attributes='class="note"')


def figures(named: Mapping[str, object]) -> Html:
    """Headline numbers, side by side."""
    return _element("dl", *(_element("div", _element("dt", k), _element("dd", v)) for k, v in named.items()))


def table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    *,
    decimals: int = 1,
    most: int | None = MOST_ROWS,
) -> Html:
    """The first `most` rows, and a count of the rest."""
    rest = iter(rows)
    kept = list(islice(rest, most))
    numeric = {column for row in kept for column, cell in enumerate(row) if is_number(cell)}

    def line(tag: str, row: Sequence[object]) -> Html:
        cells = (
            _element(tag, Html(_markup(cell, decimals)), attributes='class="number"' * (column in numeric))
            for column, cell in enumerate(row)
        )
        return Html(_element("tr", *cells).markup + "\n")

    head = [_element("thead", line("th", header))] if header else []
    whole = _element("table", *head, _element("tbody", *(line("td", row) for row in kept)))
    left_out = sum(1 for _ in rest)
    more = [note(f"{left_out:,} more not shown.")] if left_out else []
    return _element("div", whole, *more, attributes='class="table"')


def image(picture: bytes, description: str, *, kind: Literal["png", "svg+xml"] = "png") -> Html:
    source = f"data:image/{kind};base64,{b64encode(picture).decode()}"
    return Html(f'<img src="{source}" alt="{_markup(description)}">')


def section(title: str, *parts: Html) -> Html:
    return _element("section", _element("h2", title), *parts)


def page(title: str, *parts: Html) -> str:
    """The whole file. Save it as UTF-8."""
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width">',
        _element("title", title).markup,
        f"<style>{_STYLE}</style>",
        *map(_markup, (_element("h1", title), *parts)),
        "</html>\n",
    ]
    return "\n".join(lines)
