"""Text on its way into a spreadsheet."""


def inert(cell: str) -> str:
    """A CSV cell that a spreadsheet shows as text, and never runs as a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) and not _is_number(cell) else cell


def _is_number(cell: str) -> bool:
    return cell.strip()[1:].replace(".", "", 1).isdecimal() and cell.strip()[0] in "+-"
