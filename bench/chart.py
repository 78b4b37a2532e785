"""The README's chart. It has no background, and its colours can be read on white and on near-black."""

from measure import CORES, Timing

WIDTH, LABELS, LONGEST, PITCH, TOP = 720, 150, 480, 34, 62
TEXT, OURS, THEIRS = "#737d87", "#1f9254", "#9aa4ae"
SAFETY = "Only restow also takes a snapshot, verifies, and commits all or nothing."


def draw(timings: dict[str, Timing]) -> str:
    slowest = max(timing.seconds for timing in timings.values())
    title = "Rename a front matter key in 100,000 notes"
    height = TOP + PITCH * len(timings)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"',
        f' font-family="system-ui, Helvetica, Arial, sans-serif" font-size="15" fill="{TEXT}" role="img">',
        f"<title>{title}</title>",
        f'<text y="18" font-size="17" font-weight="600">{title}</text>',
        f'<text y="40" font-size="13">On disk, each on {CORES} cores. {SAFETY}</text>',
    ]
    for at, (name, timing) in enumerate(sorted(timings.items(), key=lambda item: item[1])):
        top, length = TOP + PITCH * at, round(LONGEST * timing.seconds / slowest)
        emphasis = f' font-weight="600" fill="{OURS}"' if name == "restow" else ""
        colour = OURS if name == "restow" else THEIRS
        lines += [
            f'<text x="{LABELS - 10}" y="{top + 16}" text-anchor="end"{emphasis}>{name}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{length}" height="22" rx="3" fill="{colour}"/>',
            f'<text x="{LABELS + length + 8}" y="{top + 16}"{emphasis}>{timing.seconds:.1f} s</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])
