"""The flame graph, as a picture and in a real browser."""

import random
import re
from xml.etree import ElementTree

import pytest
from browser import Browser
from synthetic import Library

SVG = "{http://www.w3.org/2000/svg}"
STACKS = {("main", "parse"): 1000, ("main", "parse", "lex"): 2000, ("main", "parse", "lex", "lex"): 3000,
          ("main", "sort"): 2999, ("main", "sort", "rare"): 1, ("main", "emit"): 1000}
HOSTILE = ["</text></metadata><script>window.ran=1</script>", "]]>&amp;\"'", "<img src=x onerror='window.ran=1'/>",
           "operator[]", "日本語", b"bad\xff\x1b\t\n\xef\xbf\xbf"]
SHOWN = [*HOSTILE[:-1], "bad\\xff\\x1b\\x09\\x0a\\xef\\xbf\\xbf"]
FRAMES = """[...document.querySelectorAll('#frames > svg')].map(frame => {
    const box = frame.firstChild.getBoundingClientRect();
    return {name: frame.textContent, share: parseFloat(frame.getAttribute('width')),
            middle: [box.x + box.width / 2, box.y + box.height / 2], fill: frame.firstChild.getAttribute('fill')};
})"""


@pytest.fixture(scope="module")
def library(shared_box):
    return Library(shared_box, ["main", "parse", "lex", "sort", "rare", "emit", *HOSTILE])


@pytest.fixture(scope="module")
def browser(shared_box):
    return Browser(shared_box)


def export(library, name, stacks, *argv, **options):
    library.record("perf.data", stacks, **options)
    library.box.mprof("export", "-o", name, *argv)
    return library.box / name


def frames(browser):
    """By name; of several, the outermost."""
    assert not browser.seen("Runtime.exceptionThrown")
    return {frame["name"]: frame for frame in reversed(browser.evaluate(FRAMES))}


def text(browser, name):
    return browser.evaluate(f"document.getElementById('{name}').textContent")


def tooltip(browser, name):
    browser.point(*frames(browser)[name]["middle"])
    return text(browser, "tip")


def test_it_is_a_picture_without_scripts(library):
    shapes = ElementTree.parse(export(library, "still.svg", STACKS)).findall(f"{SVG}g/{SVG}svg")
    found = [(shape.findtext(f"{SVG}text"), shape.get("x"), shape.get("width")) for shape in shapes]
    assert found[2:] == [("main", "0.000%", "100.000%"), ("parse", "0.000%", "60.000%"), ("lex", "0.000%", "50.000%"),
                         ("lex", "0.000%", "30.000%"), ("sort", "60.000%", "30.000%"), ("emit", "90.000%", "10.000%")]


def test_tooltips_and_zoom(library, browser):
    path = export(library, "zoom.svg", STACKS)
    browser.open(path)
    assert tooltip(browser, "parse") == "parse  in libwork.so\nTotal 6.00 s, 60.00%\nSelf 1.00 s, 10.00%"
    browser.click(*frames(browser)["parse"]["middle"])
    shares = {name: round(frame["share"]) for name, frame in frames(browser).items()}
    assert shares == {"all": 100, "work": 100, "main": 100, "parse": 100, "lex": 83}
    browser.click(*frames(browser)["main"]["middle"])
    assert round(frames(browser)["sort"]["share"]) == 30
    browser.click(*frames(browser)["emit"]["middle"])
    browser.press("Escape")
    assert round(frames(browser)["emit"]["share"]) == 10
    assert [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")] == [path.as_uri()]


@pytest.mark.parametrize("typed, status", [
    ("LEX", "5.00 s, 50.00%"), ("^(lex|emit)$", "6.00 s, 60.00%"), ("rare", "1.0 ms, 0.01%"), ("(", "0.0 ms, 0.00%"),
])
def test_search_counts_each_sample_once(library, browser, typed, status):
    browser.open(export(library, f"search{len(typed)}.svg", STACKS))
    before = frames(browser)
    browser.press("/", *typed)
    assert text(browser, "status") == f"Matched {status}"
    changed = {name for name, frame in frames(browser).items() if frame["fill"] != before[name]["fill"]}
    assert changed == {name for name in ("lex", "emit") if name in typed.lower()}


def test_hostile_names_stay_text(library, browser):
    comm = "<script>x()//&"
    path = export(library, "hostile.svg", {tuple(HOSTILE): 10}, comm=comm, event="</title><a>")
    assert len(list(ElementTree.parse(path).iter(f"{SVG}script"))) == 1
    browser.open(path)
    assert set(frames(browser)) == {"all", comm, *SHOWN}
    for name in SHOWN:
        assert tooltip(browser, name).startswith(f"{name}  in libwork.so\nTotal 10,000,000, ")
    browser.press("/", *"tor[")
    assert text(browser, "status").endswith("100.00%")
    assert ", </title><a>: " in text(browser, "heading")
    assert browser.evaluate("'ran' in window || document.querySelectorAll('img, a').length") == 0


def test_differences_are_coloured_by_call_path(library, browser):
    old = {("main", "parse", "lex"): 100, ("main", "sort", "lex"): 500, ("main", "emit"): 300}
    library.record("old.data", old, period=2 * 10**6, comm="renamed")
    new = {("main", "parse", "lex"): 800, ("main", "sort", "lex"): 200, ("main", "emit"): 610, ("main", "rare"): 200}
    browser.open(export(library, "diff.svg", new, "--base", "old.data"))
    colours = {name: [int(digit, 16) for digit in frame["fill"][1:]] for name, frame in frames(browser).items()}
    assert {name: (red > blue) - (red < blue) for name, (red, _, blue) in colours.items() if name != "lex"} == {
        "all threads": 0, "main": 0, "parse": 1, "sort": -1, "emit": 0, "rare": 1}
    assert tooltip(browser, "parse").endswith("Was 200.0 ms: +300.0%")
    assert tooltip(browser, "rare").endswith("New")
    assert text(browser, "heading").endswith(", cpu-clock: 1.80 s before, 1.81 s now")


def test_a_huge_profile_stays_under_2_MB(box):
    generator = random.Random(1)
    names = [f"space::Kind<{'&' * 100}{n}>::work" for n in range(1000)]
    stacks = {tuple(generator.choices(names, k=30)): 1 for _ in range(5000)} | {(names[0], names[1]): 5000}
    path = export(Library(box, names), "huge.svg", stacks)
    assert path.stat().st_size < 2_000_000
    page = ElementTree.parse(path)
    assert page.find(f"{SVG}metadata[@id='rows']").get("data-partial") == "1"
    assert any(title.text.endswith("5.00 s, 50.00%") for title in page.iter(f"{SVG}title"))


def test_no_samples_make_an_empty_graph(library, browser):
    browser.open(export(library, "empty.svg", {}))
    assert not frames(browser) and "0 samples" in text(browser, "heading")


def test_the_title_has_the_program_and_the_date_and_no_more(box):
    program = box.compile("chain.c", output="a-rather-long-program-name")
    box.record("--args", "env", "TOKEN=hunter2", "sh", "-c", f"/bin/true; exec {program} 5")
    box.mprof("export", "-o", "flame.svg")
    day = re.search(r"captured on : (\S+)", box.mprof("report", "--header-only").stdout)[1]
    title = ElementTree.parse(box / "flame.svg").findtext(f"{SVG}title")
    assert re.fullmatch(rf"a-rather-long-program-name, {day} \d\d:\d\d, [\w:-]+: [\d.,\w ]+ samples", title)
    assert "hunter2" not in (box / "flame.svg").read_text()


def test_the_script_shortens_as_the_terminal_does(box, browser):
    name = "<core::hash::sip::Hasher<S> as core::hash::Hasher>::write"
    browser.open(export(Library(box, ["main", name]), "narrow.svg", {"main": 88, ("main", name): 12}))
    assert tooltip(browser, "Hasher::write").startswith(f"{name}  in libwork.so")
