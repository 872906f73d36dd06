"""Values as readers see them, on the terminal and in reports alike."""


def readable(value: object) -> str:
    """Truth as yes or no, and numbers with separators and about four digits."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


def count_of(number: int, noun: str) -> str:
    """The number with its noun: `1 link`, `2 links`, `3 switches`."""
    ending = "es" if noun.endswith(("ch", "ss")) else "s"
    return f"{number:,} {noun}{'' if number == 1 else ending}"
