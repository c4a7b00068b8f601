"""A seeded random walk over a page's controls. After each step its address is opened elsewhere."""

import random
import re
import time
from urllib.parse import urlsplit

_TEXTS = ["", "0", "7", "30", "−6.5", "-8 to -5", "800 to 2000", "efac = .9", "nonsense", "1,5"]
_TOO_SLOW = re.compile(
    "Start|Launch grid|Run (on all|all|beside|the dt|a free|with)|Sample|Check with|Double the ESS"
    "|Download|Upload|Load|Save|Report|Export|Noise dictionary|PNG|SVG|PDF|CSV|LaTeX|Manual|drawer"
)
_CONTROL = re.compile(r"\s*- '?(button|tab|textbox|combobox|switch|checkbox|slider)\b")
_NAMES = """all => all.map(each => each.disabled || each.ariaDisabled == "true" ? ""
  : each.ariaLabel || each.labels?.[0]?.textContent || each.textContent || each.role || "")"""


def appearance(app):
    """Every visible control with its value, what is on show, and the marked fields."""
    lines = app.page.locator("body").aria_snapshot().splitlines()
    controls = [
        line.strip().replace(" [active]", "")
        for line in lines
        if _CONTROL.match(line) and "Dismiss" not in line and "Add to model" not in line
    ]
    texts = app.page.locator(".about .name, .run-state .chip, .MuiFormHelperText-root, .no-data")
    theme = app.page.evaluate("getComputedStyle(document.body).backgroundColor")
    return [*controls, *texts.locator("visible=true").all_text_contents(), theme]


def _choose(app, rng, selector):
    controls = app.page.locator(selector).locator("visible=true")
    names = controls.evaluate_all(_NAMES)
    usable = [n for n, name in enumerate(names) if name and not _TOO_SLOW.search(name)]
    if not usable:
        return None, ""
    return controls.nth(number := rng.choice(usable)), names[number]


def _answer(app, rng):
    """Take an entry of a list or menu that has opened, or an answer of a dialog."""
    app.settle(0.25)
    entry, name = _choose(app, rng, "[role=option], [role=menuitem], [role=dialog] button")
    if entry is not None:
        entry.click()
        name += f", {_answer(app, rng)}" if name.startswith("mine/") else ""
    app.page.keyboard.press("Escape")
    return name


def step(app, rng, depth):
    """Says what it did. Back needs a `depth` of history."""
    kind = rng.choices(
        ["click", "double click", "tab", "type", "choose", "reload", "back"], [7, 3, 3, 4, 3, 1, 3]
    )[0]
    if kind == "reload" or (kind == "back" and depth > 0):
        app.reload() if kind == "reload" else app.back()
        return kind
    selectors = {
        "tab": "[role=tab], .navigation button",
        "type": "input[type=text]:not([role=combobox]), textarea:not([aria-hidden])",
        "choose": "[role=combobox]",
    }
    buttons = "button:not([role=tab]), input[type=checkbox], tbody tr[tabindex]"
    control, name = _choose(app, rng, selectors.get(kind, buttons))
    if control is None:
        return step(app, rng, depth)
    if kind == "type":
        control.fill(text := rng.choice(_TEXTS))
        control.blur()
        return f"type {text!r} into {name}"
    control.dblclick() if kind == "double click" else control.click()
    return f"{kind} {name}: {_answer(app, rng)}"


def walk(app, mirror, seed, steps, tell=lambda line: None):
    rng, done = random.Random(seed), []
    first = app.page.evaluate("navigation.currentEntry.index")
    for _ in range(steps):
        done.append(step(app, rng, app.page.evaluate("navigation.currentEntry.index") - first))
        tell(done[-1])
        app.settle()
        # Either page may still be computing, and a run that was started may yet converge.
        deadline, address = time.monotonic() + 60, None
        while address != app.page.url or appearance(app) != appearance(mirror):
            if time.monotonic() > deadline:
                ours, theirs = appearance(app), appearance(mirror)
                differing = (
                    [a for a in ours if a not in theirs],
                    [b for b in theirs if b not in ours],
                )
                raise AssertionError((done, app.page.url, differing))
            if address != app.page.url:
                mirror.visit(f"?{urlsplit(address := app.page.url).query}")
            else:
                app.page.wait_for_timeout(300)
        assert mirror.page.url == address, done
        assert app.faults == mirror.faults == [], done
