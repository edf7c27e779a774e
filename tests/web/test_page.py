"""The page in real Chromium."""

import gzip
import json
import re
import sys

import pytest
from playwright.sync_api import expect

from support.browser import button, download, expect_hits, job_shown, search, visitor
from support.processes import free_port
from support.samples import EXAMPLES, read_fasta
from support.web import HEMOGLOBIN, SEVENLESS, SLOW_QUERY, WebServer


@pytest.fixture
def page(browsers):
    with visitor(browsers("chromium"), permissions=["clipboard-write"]) as page:
        yield page


def paste(page, server, database, text):
    page.goto(f"{server.url}/{database}")
    expect(page.get_by_label("Sequences, an alignment or a profile")).to_be_focused()
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+V")
    expect(page.locator("textarea")).to_have_value(text)


@pytest.mark.parametrize(
    ("text", "database", "verdict", "files"),
    [
        (
            HEMOGLOBIN,
            "globins",
            "1 protein sequence .* phmmer",
            {"TSV": "tsv", "JSON": "json", "FASTA": "fasta", "A3M": "a3m"},
        ),
        (
            (EXAMPLES / "globins.hmm").read_text(),
            "globins",
            "1 profile .* hmmsearch",
            {"Stockholm": "stockholm"},
        ),
        (
            (EXAMPLES / "globins.sto").read_text(),
            "globins",
            "1 alignment .* hmmsearch",
            {"Aligned FASTA": "afa"},
        ),
        (SEVENLESS, "domains", "1 protein sequence .* hmmscan", {"Report": "text"}),
    ],
    ids=["sequence", "profile", "alignment", "scan"],
)
def test_from_paste_to_download(page, server, text, database, verdict, files):
    paste(page, server, database, text)
    expect(page.locator("#verdict")).to_have_text(re.compile(verdict))
    job = search(page)
    hits = server.hits(job, wait=60, page_size=50, with_domains=True)
    expect_hits(page, hits)
    expect(page.locator(".figure svg")).to_have_count(2)
    page.locator(".opener").first.click()
    lines = page.locator(".alignments section").first.locator(".block > :nth-child(3)")
    expect(lines.first).to_be_visible()
    parts = [line.split() for line in lines.all_text_contents()]
    shown = next(d for d in hits[0]["domains"] if d["is_reported"])["alignment_display"]
    assert "".join(part[2] for part in parts) == shown["aseq"]
    assert (int(parts[0][1]), int(parts[-1][3])) == (shown["sqfrom"], shown["sqto"])
    model, target = shown["model"].upper(), shown["aseq"].upper()
    equal = sum(a == b for a, b in zip(model, target, strict=True))
    identity = page.locator(".facts div", has_text="Identity").first
    expect(identity).to_have_text(f"Identity{int(100 * equal / len(model) + 0.5)}%")
    for title, format in files.items():
        assert download(page, title)[1] == server.download(job, format)


def test_several_queries_dropped_as_a_compressed_file(page, server):
    page.goto(f"{server.url}/globins")
    expect(page.locator("textarea")).to_be_visible()
    files = page.evaluate_handle(
        """bytes => {
            const files = new DataTransfer();
            files.items.add(new File([new Uint8Array(bytes)], "queries.fa.gz"));
            return files;
        }""",
        list(gzip.compress((HEMOGLOBIN + SEVENLESS).encode())),
    )
    page.dispatch_event("textarea", "drop", {"dataTransfer": files})
    expect(page.locator("#verdict")).to_contain_text("2 protein sequences")
    job = search(page)
    assert download(page, "TSV") == ("HBB_HUMAN_and_1_more.tsv", server.download(job, "tsv"))
    page.get_by_role("link", name="7LESS_DROME").click()
    expect(page.locator("h1")).to_have_text("7LESS_DROME")
    expect_hits(page, server.hits(job_shown(page), page_size=50))
    page.get_by_role("link", name="My jobs").click()
    expect(page.locator("tbody a")).to_have_text(["HBB_HUMAN and 1 more"])


def test_rounds_with_chosen_hits(page, server, samples):
    paste(page, server, "proteins", ">{}\n{}".format(*read_fasta(samples.queries)[0]))
    page.get_by_label("Rounds").select_option("1")
    page.get_by_text("Thresholds and options").click()
    page.get_by_label("Include hits up to").fill("1e-30")
    job = search(page)
    page.get_by_role("checkbox").first.uncheck()
    page.locator(".below").get_by_role("checkbox").first.check()
    hits = server.hits(server.get(f"/result/{job}")[0]["id"])
    page.get_by_role("button", name="Run round 2").click()
    expect(page.get_by_role("button", name="Run round 3")).to_be_visible()
    second = server.get(f"/search/{job_shown(page)}")
    below = next(hit for hit in hits if not hit["is_included"])
    assert (second["exclude"], second["include"]) == ([hits[0]["seqidx"]], [below["seqidx"]])
    gained = server.hits(second["id"], only="newly_included")
    expect(page.locator(".round[aria-current]")).to_contain_text(f"+{len(gained)} gained")
    page.get_by_label("Hits to show").select_option("gained")
    expect_hits(page, gained)
    name, text = download(page, "Stockholm")
    assert name.endswith("-round2-selection.sto")
    assert text == server.download(job, "stockholm", only="newly_included")


def test_a_bad_paste_is_explained_and_kept(page, server):
    paste(page, server, "globins", ">mine\nMKV?LL")
    page.get_by_role("button", name="Search", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Line 2")
    expect(page.locator("textarea")).to_have_value(">mine\nMKV?LL")
    page.goto(f"{server.url}/results/00000000-0000-4000-8000-000000000000")
    expect(page.get_by_role("alert")).to_contain_text("may have expired")


def test_cancel_edit_and_delete(page, server):
    job = server.submit_slow(incE=1e-30)
    page.goto(f"{server.url}/results/{job}")
    expect(page.get_by_role("status")).to_contain_text("Searching")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("This job was cancelled.")).to_be_visible()
    assert server.status(job) == "REVOKED"
    page.get_by_role("link", name="Edit search").click()
    expect(page.locator("textarea")).to_have_value(SLOW_QUERY)
    page.locator("textarea").fill(HEMOGLOBIN)
    page.get_by_label("Database").select_option("globins")
    again = search(page)
    expect(page.locator(".threshold")).to_contain_text("E-value ≤ 1e-30")
    included = len(server.hits(again, only="included"))
    expect(page.locator("tbody tr").nth(included)).to_have_class("threshold")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("no jobs here yet")).to_be_visible()
    assert server.http.get(f"/search/{again}").status_code == 404


def test_the_finished_queries_of_a_cancelled_job_can_be_downloaded(page, server):
    job = server.submit("phmmer", f">empty\n{SLOW_QUERY}", "db20k", max=True)
    page.goto(f"{server.url}/results/{job}")
    expect(page.get_by_role("row", name="empty")).to_contain_text("Done")
    server.http.post(f"/search/{server.get(f'/result/{job}')[1]['id']}/cancel")
    name, text = download(page, "JSON", "Download finished")
    assert name.endswith("-incomplete.json")
    assert [result["query"] for result in json.loads(text)] == ["empty"]


def test_signing_in_and_reopening_after_a_restart(page, processes):
    token, database = "a-token-for-this-test", EXAMPLES / "proteins.fa"
    first = WebServer(processes, database, "--wport", free_port(), token=token)
    page.goto(f"{first.url}/status")
    page.get_by_label("Access token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No worker has joined yet.")).to_be_visible()
    paste(page, first, "proteins", HEMOGLOBIN)
    job = search(page)
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    first.process.kill()
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    second = WebServer(processes, database, port=first.port, token=token)
    hits = second.hits(job, wait=60, page_size=50)
    expect_hits(page, hits)
    second.process.kill()
    WebServer(processes, database, port=first.port, token=token)
    page.reload()
    expect_hits(page, hits)


def test_markup_stays_text(page, server):
    paste(page, server, "odd", f"><i>me</i> <u>too</u>\n{HEMOGLOBIN.split()[-1]}")
    expect(page.locator("#verdict")).to_contain_text("<i>me</i>")
    search(page)
    page.get_by_role("button", name="<img/src=x/onerror=alert(1)>").click()
    expect(page.locator(".block").first).to_be_visible()
    description = '<script>window.ran=1</script> & "<b>bold</b>"'
    expect(page.locator(".description").get_by_text(description)).to_be_visible()
    expect(page.locator("h1")).to_have_text("<i>me</i>")
    assert page.locator("main :is(script, img, b, i, u)").count() == 0


def test_another_site_cannot_drive_it(page, server, processes, tmp_path):
    (tmp_path / "index.html").write_text("<title>Another site</title>")
    port = free_port()
    processes.start(
        [sys.executable, "-m", "http.server", port, "-b", "127.0.0.1", "-d", tmp_path]
    ).wait_for_port(port)
    job = server.submit_slow()
    page.goto(f"http://127.0.0.1:{port}/")
    cancel = f"{server.url}/api/v1/search/{job}/cancel"
    with page.expect_response(cancel) as reply:
        page.evaluate(
            "action => document.body.appendChild("
            "Object.assign(document.createElement('form'), {action, method: 'post'})).submit()",
            cancel,
        )
    assert reply.value.status == 403
    assert server.status(job) != "REVOKED"
    server.http.delete(f"/search/{job}")


def test_50000_hits_are_paged_sorted_and_filtered(page, server):
    job = server.run("phmmer", HEMOGLOBIN, "many")
    page.goto(f"{server.url}/results/{job}")
    page.get_by_role("button", name="Last page").click()
    expect_hits(page, server.hits(job, page=1000, page_size=50))
    page.get_by_role("button", name="Target").click()
    expect(page.locator(".opener").first).to_have_text("copy0")
    page.get_by_role("searchbox").fill("copy4999")
    expect(page.get_by_text("1\N{EN DASH}11 of 11")).to_be_visible()


def test_by_keyboard_at_the_width_of_a_phone(page, server):
    def tab_to(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(30):
            page.keyboard.press(key)
            if target.evaluate("element => element === document.activeElement"):
                return page.keyboard.press("Enter")
        raise AssertionError(f"the keyboard does not reach {target}")

    def assert_fits():
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{server.url}/domains")
    tab_to(page.get_by_role("button", name="Example"), "Shift+Tab")
    expect(page.locator("#verdict")).to_contain_text("hmmscan")
    assert_fits()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".legend button")).to_have_text(["fn3", "Pkinase", "RRM_1"])
    tab_to(page.locator(".legend button").first)
    expect(page.locator(".block").first).to_be_visible()
    tab_to(page.locator(".menu summary"), "Shift+Tab")
    expect(page.locator(".menu a").first).to_be_visible()
    assert_fits()
    tab_to(page.get_by_role("link", name="Status"), "Shift+Tab")
    expect(page.get_by_role("cell", name="50,000")).to_be_visible()
    assert_fits()


def test_edit_search_keeps_unseen_settings_and_never_switches_the_database(page, processes):
    first = WebServer(processes, EXAMPLES / "proteins.fa")
    job = first.run("phmmer", HEMOGLOBIN, "proteins", nobias=True)
    first.process.terminate()
    second = WebServer(processes, EXAMPLES / "queries.fa")
    page.goto(f"{second.url}/?edit={job}")
    expect(page.get_by_text("proteins, which is no longer served")).to_be_visible()
    button(page, "Search").click()
    expect(page.get_by_role("alert")).to_have_text("Choose a database.")
    page.get_by_label("Database").select_option("queries")
    assert second.finish(search(page))["nobias"] is True
