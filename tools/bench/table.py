"""Tables in Markdown."""


def markdown_table(rows: list[dict[str, str]]) -> list[str]:
    headings = list(rows[0])
    lines = [headings, ["---"] * len(headings), *(list(row.values()) for row in rows)]
    return [f"| {' | '.join(cells)} |" for cells in lines]
