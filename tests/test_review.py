import re
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from erstwhile import Register
from erstwhile.register.review import make_review_server

MARKUP = "</td><script>document.title='broken'</script><img src=x>"
fetch = build_opener(ProxyHandler({})).open


@pytest.fixture
def serving():
    servers = []

    def serve(server):
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def reviewing(tmp_path, serving):
    with Register(tmp_path / "people.db") as register:

        def review(source):
            register.add(source)
            server, address = make_review_server(register._store, 0)
            serving(server)
            return register, address

        yield review


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


def shown(page):
    return [page.locator(f"[name={side}]").input_value() for side in ("left", "right")]


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_the_keys_answer_the_most_doubtful_pairs_first(reviewing, page, voters):
    register, address = reviewing(voters)
    pairs = register.result().pairs.sort((pl.col("score") - 0.5).abs())
    page.goto(address)
    first = shown(page)
    assert first == list(pairs.row(0)[:2])
    press(page, "k")
    second = shown(page)
    press(page, "s")
    third = shown(page)
    press(page, "d")
    decided = [({a, b}, answer) for a, b, answer, _ in register.decisions.rows()]
    assert decided == [(set(second), "same"), (set(third), "different")]
    for earlier in (third, second, first):
        press(page, "u")
        assert shown(page) == earlier
    assert register.decisions.is_empty()


def test_a_sample_is_seeded_and_blind_and_gives_an_interval(reviewing, page, voters):
    register, address = reviewing(voters)
    firsts = []
    for seed in (7, 8, 7):
        page.goto(f"{address}sample?seed={seed}")
        firsts.append(shown(page))
    assert firsts[0] == firsts[2] != firsts[1]
    assert not re.search(r"score|Linked|P\d{12}", page.inner_text("body"))
    for key in "sdsssssssd":
        press(page, key)
    # Wilson's interval for 2 of 10, as tables give it.
    assert "2 of 10 wrong: 20.0% (95% interval 5.7% to 51.0%)" in page.inner_text("#estimate")
    assert len(register.decisions) == 10


def test_every_link_is_offered_once(reviewing, page, voters):
    register, address = reviewing(voters.sort("last_name").head(30))
    table, seen = register.result().table, []
    page.goto(address + "links")
    while "Nothing is left" not in page.inner_text("h1"):
        seen.append(tuple(shown(page)))
        press(page, "s")
    assert len(set(seen)) == len(seen) == len(table) - table["person_id"].n_unique() > 1


def test_markup_stays_text_from_search_to_timeline_to_pair(reviewing, page, voters, linked):
    marked = voters.with_columns(pl.col("record_id", "last_name") + MARKUP).rename({"zip": MARKUP})
    _, address = reviewing(marked)
    who = linked.table.filter(pl.len().over("person_id") > 2).row(0, named=True)

    def is_plain():
        expect(page.locator("body")).to_contain_text(who["last_name"] + MARKUP)
        return page.locator("img").count() == 0 and page.locator("script").count() == 1

    page.goto(address)
    page.keyboard.press("/")
    page.keyboard.type(f'{who["first_name"]} street="{who["street"]}"')
    press(page, "Enter")
    assert is_plain()
    page.locator("td a").first.click()
    assert is_plain()
    page.locator("p a").first.click()
    assert is_plain()
    press(page, "d")
    expect(page.get_by_role("status")).to_contain_text("two people")
    assert page.title() == "Review of people.db"


def test_a_mention_comes_with_its_passage_and_relatives(reviewing, page):
    _, address = reviewing(Path(__file__).parents[1] / "examples" / "family_book.txt")
    page.goto(address + "links")
    expect(page.locator("blockquote mark")).to_have_count(2)
    expect(page.locator(".side").first).to_contain_text(re.compile("parent|spouse|child"))


def test_another_site_can_neither_read_nor_post_even_with_the_address(
    reviewing, serving, page, voters, tmp_path
):
    register, address = reviewing(voters.head(200))
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "index.html").write_text(
        f'<iframe src="{address}search?q=r1"></iframe><form method="post" action="{address}links">'
        '<input name="left" value="r1"><input name="right" value="r2">'
        '<button name="answer" value="same">Go</button></form>'
    )
    site = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    )
    serving(site)
    page.goto(f"http://127.0.0.1:{site.server_port}/")
    read = "url => fetch(url).then(answer => answer.text(), () => 'refused')"
    assert page.evaluate(read, address + "search?q=r1") == "refused"
    assert "NAJEE" not in page.frames[1].content()
    with page.expect_navigation() as answer:
        page.click("button")
    assert answer.value.status == 403
    assert register.decisions.is_empty()


def test_a_request_needs_the_secret_and_the_right_host(reviewing, voters):
    _, address = reviewing(voters.head(200))
    assert b"NAJEE" in fetch(address + "search?q=r1").read()
    for request, status in (
        (Request(address.rsplit("/", 2)[0] + "/search?q=r1"), 404),
        (Request(address, headers={"Host": "rebound.example"}), 400),
        (Request(address + "links", b"answer=undo", {"Origin": "null"}), 403),
        (Request(address + "links?left=r1&right=nobody"), 400),
    ):
        with pytest.raises(HTTPError) as refusal:
            fetch(request)
        assert refusal.value.code == status
