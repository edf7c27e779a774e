"""Ordinary tasks on the page, in Chromium and in Firefox."""

import bz2
import gzip
import re

import pytest
from Bio import bgzf
from playwright.sync_api import expect

from support.browser import (
    assert_fits_a_phone,
    behind_nginx,
    button,
    download,
    expect_hits,
    job_shown,
    search,
    visitor,
)
from support.samples import read_fasta
from support.web import HEMOGLOBIN, SEVENLESS, SLOW_QUERY, names

RESIDUES = HEMOGLOBIN.split()[-1]
DASH = "\N{EN DASH}"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, browsers):
    return browsers(request.param)


@pytest.fixture
def page(browser):
    with visitor(browser) as page:
        yield page


def open_job(page, server, job):
    """By the id that a script gets, and so with its powers."""
    page.goto(f"{server.url}/results/{job}")
    page.wait_for_url(lambda url: job not in url)


def tick(page, hit):
    return page.get_by_label(f"Tick {hit['metadata']['identifier']}", exact=True)


def targets(tsv):
    return list(dict.fromkeys(line.split("\t")[1] for line in tsv.decode().splitlines()[1:]))


def test_the_form_says_what_it_understood(page, server, tmp_path):
    page.goto(f"{server.url}/globins")
    box, verdict = page.locator("textarea"), page.locator("#verdict")
    for text, words in [
        ("please find my protein", "looks like words"),
        ("HBB_CALAR", "HBB_CALAR, 146 residues"),
        (">only_a_header", "There is a header, but no sequence"),
        (f"beta globin\nORIGIN\n  1 {RESIDUES.lower()}\n//", "beta, 146 residues"),
        (f"{RESIDUES}\n\n{RESIDUES[:99]}", "2 protein sequences"),
    ]:
        box.fill(text)
        expect(verdict).to_contain_text(words)

    with bgzf.BgzfWriter(tmp_path / "blocks.gz") as file:
        file.write(HEMOGLOBIN.encode())
    files = {
        "blocks.gz": (tmp_path / "blocks.gz").read_bytes(),
        "joined.gz": gzip.compress(SEVENLESS.encode()) * 2,
        "three.bz2": bz2.compress(HEMOGLOBIN.encode() * 3),
        "cut.gz": gzip.compress(SEVENLESS.encode())[:99],
    }
    verdicts = ["1 protein sequence", "2 protein", "3 protein", "cut.gz: cannot be read to its end"]
    for (name, data), words in zip(files.items(), verdicts, strict=True):
        upload = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        page.locator("[type=file]").set_input_files(upload)
        expect(verdict).to_contain_text(words)

    box.fill(HEMOGLOBIN)
    page.get_by_text("Thresholds and options").click()
    for typed, words in [("-1", "“Include hits up to” must be above 0"), ("1,000", "could mean")]:
        page.get_by_label("Include hits up to").fill(typed)
        button(page, "Search").click()
        expect(page.get_by_role("alert")).to_contain_text(words)
        expect(page.get_by_label("Include hits up to")).to_be_focused()
    page.get_by_label("Include hits up to").fill("0,001")
    assert server.get(f"/search/{search(page)}")["incE"] == 0.001
    page.goto(f"{server.url}/results/00000000-0000-8000-8000-000000000000")
    expect(page.get_by_role("alert")).to_contain_text("There is no such job. It may")


@pytest.mark.parametrize("width", [1280, 360])
def test_no_verdict_moves_a_control_from_under_the_pointer(page, server, width):
    def tops():
        controls = page.locator("form :is(select, summary, .primary):visible")
        return controls.evaluate_all("all => all.map(c => c.getBoundingClientRect().top + scrollY)")

    page.set_viewport_size({"width": width, "height": 900})
    page.goto(f"{server.url}/globins")
    expect(button(page, "Search")).to_be_visible()
    before = tops()
    assert len(before) == 4
    for text, words in [
        (HEMOGLOBIN, "1 protein sequence"),
        (HEMOGLOBIN * 9, "is repeated"),
        ("please find my protein", "looks like words"),
    ]:
        page.locator("textarea").fill(text)
        expect(page.locator("#verdict").get_by_text(words)).to_be_in_viewport(ratio=0.99)
        assert tops() == pytest.approx(before, abs=0.1)


def test_the_address_holds_the_view(page, browser, server):
    page.goto(f"{server.url}/")
    page.locator("textarea").fill(HEMOGLOBIN)
    page.get_by_label("Database").select_option("many")
    page.get_by_text("Thresholds and options").click()
    page.get_by_label("Most hits").fill("2,000")
    page.reload()
    expect(page.locator("textarea")).to_have_value(HEMOGLOBIN)
    job = search(page)
    view = {"filter": '"group 3", "group 5"', "sort": "name", "page_size": 50}
    first, third = (server.hits(job, wait=60, page=number, **view) for number in (1, 3))
    page.get_by_role("searchbox").fill(view["filter"])
    page.wait_for_url(re.compile("filter="))
    button(page, "Target").click()
    expect_hits(page, first)
    page.get_by_label("Page number").fill("3")
    page.keyboard.press("Enter")
    expect_hits(page, third)
    button(page, names(third)[7]).click()
    tick(page, third[2]).check()
    with visitor(browser) as colleague:
        colleague.goto(page.url)
        expect_hits(colleague, third)
        expect(colleague.get_by_role("searchbox")).to_have_value(view["filter"])
        expect(colleague.locator(".block").first).to_be_visible()
        expect(button(colleague, names(third)[7])).to_be_focused()
        expect(tick(colleague, third[2])).to_be_checked()
    page.evaluate("history.back()")
    expect_hits(page, first)
    page.reload()
    expect_hits(page, first)
    expect(page.locator(".choice")).to_contain_text("1 hit ticked")
    page.get_by_role("link", name="Edit search").click()
    expect(page.get_by_label("Most hits")).to_be_visible()
    expect(page.get_by_label("Most hits")).to_have_value("2000")
    expect(page.get_by_label("Database")).to_have_value("many")


def test_what_is_shown_can_be_taken_away(page, server):
    job = server.run("phmmer", HEMOGLOBIN, "globins", incE=1e-40)
    open_job(page, server, job)
    page.get_by_role("searchbox").fill("myg")
    shown = server.hits(job, filter="myg")
    expect_hits(page, shown)
    name, text = download(page, "TSV")
    assert (name, targets(text)) == ("HBB_HUMAN-selection.tsv", names(shown))
    expect(page.locator(".menu summary")).to_be_focused()
    page.keyboard.press("Enter")
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    expect(page.locator(".menu a").nth(1)).to_be_focused()
    page.locator(".menu").get_by_text("Stockholm").click()
    expect(page.get_by_role("alert")).to_contain_text("the file would be empty")
    button(page, "Tick shown").click()
    expect(tick(page, shown[0])).to_be_checked()
    tick(page, shown[0]).uncheck()
    _, text = download(page, "Full-length FASTA")
    assert re.findall(r">(\S+)", text.decode()) == names(shown[1:])


def test_a_scan_lists_its_domains_and_opens_the_right_copy(page, server):
    job = server.run("hmmscan", SEVENLESS, "domains", incdomE=1e-6)
    domains = server.get(f"/result/{job}/overview")["domains"]
    open_job(page, server, job)
    rows = page.locator(".domains tbody tr")
    expect(rows).to_have_count(len(domains))
    weak = [domain for domain in domains if not domain["included"]]
    expect(rows.filter(has_text="not included")).to_have_count(len(weak))
    expect(rows.last).to_contain_text(f"{weak[-1]['start']}{DASH}{weak[-1]['end']}")
    expect(rows.last).to_contain_text(weak[-1]["accession"])
    expect(page.locator(".domain .others")).to_have_count(len(weak))
    expect(page.locator(".track .others")).to_have_count(len(weak))
    copy = [domain for domain in domains if domain["name"] == "fn3" and domain["included"]][-1]
    envelope = f"{copy['start']}{DASH}{copy['end']}"
    page.locator(".domain", has_text=envelope).click()
    expect(page.locator(".wanted")).to_contain_text(f"Envelope{envelope}")
    expect(page.locator(".wanted")).to_be_in_viewport()
    assert_fits_a_phone(page)

    open_job(page, server, server.run("hmmscan", HEMOGLOBIN + SEVENLESS, "domains", E=1e-3))
    page.get_by_label("Domain that queries have").select_option("Pkinase")
    expect(page.locator("tbody a")).to_have_text(["7LESS_DROME"])
    page.get_by_label("Domain that queries have").select_option("")
    page.get_by_label("Queries to show").select_option("no_hits")
    expect(page.locator("tbody a")).to_have_text(["HBB_HUMAN"])
    (row,) = download(page, "Table of queries")[1].decode().splitlines()[1:]
    assert row.split("\t")[:5] == ["HBB_HUMAN", "1", "146", "done", "0"]


def test_rounds_remember_choices_and_show_branches(page, server):
    job = server.run("jackhmmer", HEMOGLOBIN, "globins", incE=1e-40)
    before = server.hits(server.get(f"/result/{job}")[0]["id"], only="included")
    open_job(page, server, job)
    tick(page, before[0]).uncheck()
    button(page, "Run round 2").click()
    expect(button(page, "Run round 3")).to_be_visible()
    gained = [h for h in server.hits(job_shown(page), only="included") if h["name"] not in
              {hit["name"] for hit in before}]  # fmt: skip
    current = page.locator(".round[aria-current]")
    expect(current).to_contain_text(f"+{len(gained)} gained")
    expect(current).to_contain_text(f"built from {len(before) - 1} (1 left out)")
    expect(tick(page, before[0])).not_to_be_checked()
    expect(page.locator(".hit", has=tick(page, before[0]))).to_contain_text("left out before")
    assert download(page, "Profile")[1].startswith(b"HMMER3/f")

    page.get_by_role("link", name="Round 1").click()
    expect(button(page, "Run round 2 as a new branch")).to_be_visible()
    expect(tick(page, before[0])).not_to_be_checked()
    tick(page, before[1]).uncheck()
    button(page, "Run until it converges").click()
    expect(current).to_contain_text("Converged")
    expect(page.locator(".branch").last).to_have_text("Branch 2, from round 1 of branch 1")
    expect(tick(page, before[1])).not_to_be_checked()
    rounds, asked = server.get(f"/result/{job}/rounds", branches=True), []
    expect(page.locator(".round")).to_have_count(len(rounds))
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    button(page, "Delete all rounds").click()
    expect(page.locator("h1")).to_have_text("My jobs")
    assert f"all {len(rounds)} of its rounds" in asked[0]


def test_jobs_and_links_through_nginx_with_tls_under_a_prefix(page, browser, server, processes):
    url = behind_nginx(processes, server, "/lab/hive")
    page.goto(f"{url}/globins")
    button(page, "Example").click()
    expect(page.locator("#verdict")).to_contain_text("phmmer")
    shared = search(page)
    assert page.url == f"{url}/results/{shared}"
    expect(page.locator(".about").first).to_contain_text("Included hits are")
    assert download(page, "TSV")[1] == server.download(shared, "tsv")
    offers = page.evaluate("async u => (await fetch(u)).json()", f"{url}/api/v1/download/{shared}")
    assert offers[0]["url"] == f"{url}/api/v1/download/{shared}/tsv"
    expect(button(page, "Delete")).to_be_visible()
    with visitor(browser) as colleague:
        colleague.goto(page.url)
        expect_hits(colleague, server.hits(shared, page_size=50))
        expect(button(colleague, "Delete")).to_have_count(0)

    body = {"input": SLOW_QUERY * 2, "database": "db20k", "max": True}
    slow = page.evaluate(
        """async ([url, body]) => {
            const headers = {"Content-Type": "application/json"};
            return (await fetch(url, {method: "POST", headers, body: JSON.stringify(body)})).json();
        }""",
        [f"{url}/api/v1/search/phmmer", body],
    )["id"]
    server.slow_jobs.append(slow)
    page.get_by_role("link", name="My jobs").click()
    button(page, "Cancel long and 1 more").click()
    expect(page.locator("tbody tr").first).to_contain_text("Cancelled")
    expect(button(page, "Delete long and 1 more")).to_be_focused()
    server.http.delete(f"/search/{slow}")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("no jobs here yet")).to_be_visible()


def test_taxa_and_architectures(page, server, samples):
    page.goto(f"{server.url}/species")
    page.locator("textarea").fill(">{}\n{}".format(*read_fasta(samples.queries)[0]))
    page.get_by_label("Not these taxa").fill("house m")
    expect(page.get_by_role("option", name="Mus musculus")).to_be_visible()
    page.keyboard.press("Enter")
    job = search(page)
    assert server.finish(job)["exclude_taxonomy"] == [10090]
    expect(page.locator(".lead")).to_contain_text("without Mus musculus")
    expect(page.locator(".own .region")).to_have_text(["ABC_tran"])

    page.get_by_role("tab", name="Taxonomy").click()
    bacteria = server.hits(job, taxonomy_ids=2)
    page.get_by_role("button", name=re.compile(f"^Bacteria .*{len(bacteria)}$")).click()
    expect_hits(page, bacteria)
    assert_fits_a_phone(page)
    page.get_by_role("tab", name="Architectures").click()
    groups = server.get(f"/architecture/{job}", wait=60, all_hits=True, taxonomy_ids=2)
    counts = [str(group["count"]) for group in groups["architectures"]]
    expect(page.locator(".groups strong")).to_have_text(counts)
    page.locator(".groups .choose").nth(1).click()
    key = groups["architectures"][1]["architecture"]["accessions"]
    both = server.hits(job, taxonomy_ids=2, architecture=key)
    page.reload()
    expect_hits(page, both)
    assert targets(download(page, "TSV")[1]) == names(both)
    assert_fits_a_phone(page)
    page.get_by_role("link", name="Edit search").click()
    expect(button(page, "Remove Mus musculus")).to_be_visible()
