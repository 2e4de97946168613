"""Reads the lines of a bracket, for tests in a browser."""

LINE_ENDS = """(paths) => paths.map((path) => [0, path.getTotalLength()].map((length, end) => {
    const { x, y } = path.getPointAtLength(length).matrixTransform(path.getScreenCTM());
    return document.elementFromPoint(end ? x + 4 : x - 4, y).closest("li").dataset.name;
}))"""


def joined_names(page):
    """For each solid line, the names in the rows at its two ends."""
    page.evaluate("document.getAnimations().forEach(animation => animation.finish())")
    return page.locator(".lines path:not(.undecided)").evaluate_all(LINE_ENDS)
